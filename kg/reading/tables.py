"""Whole tables in memory, for labelled data, word lists and prompts."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from kg.errors import InputError
from kg.progress import log
from kg.reading.cleaning import clean, encodable
from kg.reading.columns import Record, filled, find_column, is_number, names_in, require_column, text_columns
from kg.reading.platforms import platform_text
from kg.reading.posts import too_long
from kg.reading.records import RecordFile, cell_text, flatten
from kg.reading.settings import MAX_POST, SAMPLE
from kg.reading.sources import display_name, find_files

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    """Columns go by name, whatever its case and spacing, or by 1-based number."""

    source: str
    names: list[str]
    records: list[Record]
    places: list[tuple[RecordFile, int]]

    def __len__(self) -> int:
        return len(self.records)

    @property
    def has_header(self) -> bool:
        return not all(map(str.isdigit, self.names))

    def place(self, row: int) -> str:
        """Where a row is, for messages: "posts.csv, line 7"."""
        file, number = self.places[row]
        return file.faults.at(number)

    def find(self, *aliases: str) -> str | None:
        """The name of the first of these columns that the table has."""
        return find_column(self.names, aliases)

    def column(self, name: str | int) -> list[str]:
        return [cell.strip() for cell in self.verbatim(name)]

    def verbatim(self, name: str | int) -> list[str]:
        found = require_column(self.names, str(name), self.source)
        return [encodable(cell_text(record.get(found))) for record in self.records]

    def numbers(self, name: str | int) -> list[float]:
        """A column of finite numbers, written with decimal points or decimal commas."""
        cells = [cell.replace("−", "-") for cell in self.column(name)]
        commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
        is_decimal = self.places[0][0].delimiter == ";" or not all(map(_MAYBE_THOUSANDS.fullmatch, commas))
        for row, cell in enumerate(cells):
            if not is_number(cell) or ("," in cell and not is_decimal) or math.isinf(float(cell.replace(",", "."))):
                raise InputError(
                    f"{self.place(row)}: {cell[:40]!r} in column {name} is not a plain number like 1234.5."
                )
        return [float(cell.replace(",", ".")) for cell in cells]

    def text(self, column: str | int | None = None) -> list[str]:
        """A column cleaned as posts are, with no row dropped. Default: the one that holds the posts."""
        if column is not None:
            texts = self.verbatim(column)
        elif any(own := [platform_text(record) for record in self.records]):
            texts = [
                text or cell_text(record.get("text") or record.get("content"))
                for text, record in zip(own, self.records, strict=True)
            ]
        else:
            columns = map(self.verbatim, text_columns(self.names, self.records[:SAMPLE], self.source))
            texts = [next(filter(None, cells), "") for cells in zip(*columns, strict=True)]
        for row, text in enumerate(texts):
            if len(text) > MAX_POST:
                raise too_long(self.place(row), text)
        return [clean(text) for text in texts]


def _is_total(record: Record) -> bool:
    first, *rest = filled([cell_text(cell) for cell in record.values()]) or [""]
    return bool(_TOTAL.fullmatch(first) and rest and all(is_number(cell.rstrip("%")) for cell in rest))


def read_table(
    path: Path | str, expected: Collection[str | None] = (), *, strict: bool = True, kind: type[RecordFile] = RecordFile
) -> Table:
    """A file, or the files of a folder or glob end to end. `expected` column names help to find the header.

    A malformed line is refused or, unless `strict`, skipped with a warning.
    """
    names: list[str] = []
    records, places = [], []
    for source in find_files([path]):
        file = kind(source, [name for name in expected if name])
        file.faults.strict = strict
        numbered = [(number, record if file.header else flatten(record)) for number, record in file]
        file.settle(len(numbered))
        if file.header and numbered and _is_total(numbered[-1][1]):
            log.warning("%s is a row of totals, and was left out.", file.faults.at(numbered.pop()[0]))
        own = file.header or names_in(record for _, record in numbered)
        renamed = {name: find_column(names, [name]) or name for name in own}
        is_renamed = any(name != earlier for name, earlier in renamed.items())
        names += [name for name in own if name not in set(names) and renamed[name] == name] if names else own
        for number, record in numbered:
            records.append({renamed[name]: cell for name, cell in record.items()} if is_renamed else record)
            places.append((file, number))
    if not records or not names:
        raise InputError(f"{display_name(Path(path))} is empty: it has no rows.")
    return Table(display_name(Path(path)), names, records, places)
