"""Any supported file as a stream of records."""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kg.errors import InputError
from kg.progress import log
from kg.reading.columns import Record, column_names, filled, find_header, listing, named_header, plain, usual_width
from kg.reading.delimited import Dialect, Row, sniff, split_rows
from kg.reading.faults import Faults
from kg.reading.json_values import json_values, looks_like_json
from kg.reading.nesting import Unread, unwrap
from kg.reading.settings import SAMPLE
from kg.reading.sources import display_name, extension
from kg.reading.streams import bounded_lines, open_bytes, open_text

Numbered = Iterator[tuple[int, Record]]

_MARKUP = re.compile(r"\s*<(!doctype html|html\b|\?xml )", re.IGNORECASE)
_NO_ROW = re.compile(r"[\x1a \t\n\xa0]*+(```\w*\s*)?")
"""Blank, or the fence around a table that was copied from a chat."""
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a]")


class RecordFile:
    """Iterate for each record and its line number. What reading reveals is then kept in the attributes."""

    def __init__(self, path: Path, wanted: Collection[str] = (), *, every_sheet: bool = False) -> None:
        """`wanted` are column names that the caller expects, which help to find the header."""
        self.path, self.wanted, self.every_sheet = path, wanted, every_sheet
        self.name = display_name(path)
        self.faults = Faults(self.name)
        self.unread = Counter[str]()
        self.delimiter: str | None = None
        self.header: list[str] | None = None

    def unwrap(self, value: Any, wanted: frozenset[str]) -> Iterable[Any]:
        return unwrap(value, wanted)

    def dialect(self, lines: list[str]) -> Dialect | None:
        return sniff(lines, extension(self.path), self.wanted)

    def settle(self, sound: int) -> None:
        """Report what was left out, given how many records were sound."""
        self.faults.settle(sound)
        if self.unread:
            places = listing(list(self.unread))
            log.warning("%s: %d texts outside the posts were not read (in %s).", self.name, self.unread.total(), places)

    def __iter__(self) -> Numbered:
        with open_bytes(self.path) as content:
            start = content.read(262)
        if start.startswith(b"PAR1"):
            return self._parquet()
        if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            return self._workbook()
        if start[257:] == b"ustar":
            raise InputError(f"{self.name} is a tar archive. Unpack it and name the folder.")
        if extension(self.path) in (".parquet", ".xlsx"):
            raise InputError(f"{self.name} is not a real {extension(self.path)} file. Export it again, or rename it.")
        return self._text()

    def _text(self) -> Numbered:
        with open_text(self.path) as text:
            head = text.read(1 << 16)
            text.seek(0)
            if len(_CONTROL.findall(head)) > max(8, len(head) / 20) or head.startswith("%PDF"):
                raise InputError(
                    f"{self.name} is binary, or holds UTF-16 that no byte-order mark starts. Save it as UTF-8 text."
                )
            if _MARKUP.match(head):
                raise InputError(f"{self.name} is HTML or XML. Export the posts as JSON or CSV.")
            if extension(self.path) in (".json", ".jsonl", ".ndjson") or looks_like_json(head):
                yield from self._from_values(json_values(text, head, self.faults))
                return
            lines = bounded_lines(text, self.name)
            first = list(islice(lines, SAMPLE))
            if dialect := self.dialect(first):
                self.delimiter = dialect.delimiter
                yield from self._from_rows(split_rows(chain(first, lines), dialect, self.faults))
            else:
                for number, line in enumerate(chain(first, lines), 1):
                    if not line.isspace():
                        yield number, {"text": line.rstrip("\n")}

    def _from_values(self, values: Iterable[tuple[int, Any]]) -> Numbered:
        # A path such as meta.body is wanted as "meta.".
        number, wanted = 0, frozenset([*map(plain, self.wanted), *(name[: name.find(".") + 1] for name in self.wanted)])
        try:
            for number, value in values:
                for item in self.unwrap(value, wanted):
                    if isinstance(item, dict):
                        yield number, item
                    elif isinstance(item, Unread):
                        self.unread[item.field] += 1
                    elif isinstance(item, str):
                        yield number, {"text": item}
                    elif isinstance(item, list):
                        yield number, {str(column): cell for column, cell in enumerate(item, 1)}
                    else:
                        self.faults.add(number, "not a record")
        except RecursionError:
            raise InputError(
                f"{self.name} has JSON nested past the limit of about 1,000 levels, near line {number + 1}. Flatten it."
            ) from None

    def _from_rows(self, rows: Iterator[Row]) -> Numbered:
        rows = (row for row in rows if not _NO_ROW.fullmatch("".join(row[1])))
        first = list(islice(rows, SAMPLE))
        sample = [cells for _, cells in first]
        index = find_header(sample, self.wanted) if sample else None
        header = [""] * usual_width(sample) if index is None else sample[index]
        self.header = names = column_names(header)
        if index is None and len(names) == 1 and _may_be_a_header(sample):
            log.warning("%s: reading %r as a row. If it is a header, name it `text`.", self.name, sample[0][0].strip())
        for number, cells in chain(first[0 if index is None else index + 1 :], rows):
            if len(cells) > len(names) and filled(cells[len(names) :]):
                self.faults.add(number, f"{len(cells)} cells, not {len(names)}")
            elif cells != header:  # Files joined with `cat` repeat it.
                yield number, dict(zip(names, cells, strict=False))

    def _parquet(self) -> Numbered:
        import pyarrow
        from pyarrow import parquet

        def rows(file: Any) -> Iterator[Record]:
            for batch in file.iter_batches(2048):
                # Python's dates cannot hold every Arrow one.
                schema = [
                    f.with_type(pyarrow.string()) if pyarrow.types.is_temporal(f.type) else f for f in batch.schema
                ]
                yield from batch.cast(pyarrow.schema(schema)).to_pylist()

        self.faults.unit = "row"
        with open_bytes(self.path) as content:
            try:
                yield from self._from_values(enumerate(rows(parquet.ParquetFile(content)), 1))
            except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
                raise InputError(f"{self.name} is a truncated or damaged Parquet file ({error}).") from None

    def _workbook(self) -> Numbered:
        from python_calamine import CalamineError, CalamineWorkbook

        self.faults.unit = "row"
        try:
            with open_bytes(self.path) as content:
                book = CalamineWorkbook.from_filelike(io.BytesIO(content.read()))
            sheets = {
                name: sheet
                for name in book.sheet_names
                if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height
            }
        except CalamineError as error:
            raise InputError(
                f"{self.name} is not a readable workbook ({error}). Save it again; unpack a zip archive."
            ) from None

        def rows(name: str) -> Iterator[list[str]]:
            return ([cell_text(cell) for cell in row] for row in sheets[name].iter_rows())

        def has_header(name: str) -> bool:
            return named_header(list(filter(filled, islice(rows(name), SAMPLE))), self.wanted) is not None

        chosen = (list(filter(has_header, sheets)) or list(sheets)[:1])[: None if self.every_sheet else 1]
        self.unread.update({f"sheet {name}": sheet.height for name, sheet in sheets.items() if name not in chosen})
        for name in chosen:
            yield from self._from_rows(enumerate(rows(name), 1))


def _may_be_a_header(rows: list[list[str]]) -> bool:
    words = [len(" ".join(row).split()) for row in rows]
    return words[0] == 1 < len(words) and sum(words[1:]) >= 3 * len(words[1:])


def cell_text(cell: Any) -> str:
    """A cell as CSV would hold it, so that every format gives the same table."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if cell is None or cell != cell:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def flatten(record: Record, depth: int = 3) -> Record:
    """{"a": {"b": 1}} as {"a.b": 1}."""
    flat = {}
    for name, cell in record.items():
        if isinstance(cell, dict) and depth:
            flat.update({f"{name}.{inner}": value for inner, value in flatten(cell, depth - 1).items()})
        else:
            flat[name] = cell
    return flat
