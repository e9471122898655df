"""Splits CSV and TSV into rows, and tells them from plain text."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from kg.reading.columns import TEXT_NAMES, filled, is_number, named_header, plain, usual_width
from kg.reading.faults import Faults
from kg.reading.settings import MAX_LINE, MAX_POST

Row = tuple[int, list[str]]
"""A line number and the cells that start on it."""

TABLE_EXTENSIONS = (".csv", ".tsv", ".tab", ".psv")

_WELL_QUOTED = re.compile(r'\s*"([^"]|"")*+"\s*|[^"]*')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int
    quoted: bool = True


def sniff(lines: Sequence[str], extension: str, wanted: Collection[str]) -> Dialect | None:
    """How these first lines divide into cells; None for plain text, however many commas it holds.

    `csv.Sniffer` takes the punctuation of posts for delimiters, so we go by the header and by even widths.
    """
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    declared = extension in TABLE_EXTENSIONS
    ranked: list[tuple[tuple[bool, float, int], Dialect]] = []
    for delimiter in "\t;,|":
        quoted = delimiter != "\t" or not _has_bare_quotes(lines)
        rows = [row for row in _lenient(lines, delimiter, quoted) if filled(row)]
        header = named_header(rows, wanted)
        width = usual_width(rows) if header is None else len(rows[header])
        if width < 2:
            continue
        even = sum(len(row) == width for row in rows) / len(rows)
        # Prose puts a space after its commas; a table seldom does.
        tight = sum(not cell.startswith(" ") for line in lines for cell in line.split(delimiter)[1:2]) > len(rows) / 2
        numbered = len(rows) > 2 and any(all(map(is_number, cells)) for cells in zip(*rows[1:], strict=False))
        if header is not None:
            is_bare = all(len(cell.split()) <= 1 for cell in rows[header])
            is_table = declared or (even >= 0.6 and (tight or is_bare))
        elif declared:
            is_table = even >= 0.6 and (tight or numbered or delimiter == "\t" or '", ' in "".join(lines))
        else:
            is_table = even == 1 and (numbered or (delimiter == "\t" and len(rows) > 2 and all(row[0] for row in rows)))
        if is_table:
            ranked.append(((header is not None, even, -len(ranked)), Dialect(delimiter, width, quoted)))
    best = max(ranked, key=lambda entry: entry[0], default=None)
    first_line = next(filter(str.strip, lines), "")[:200]
    lone_header = plain(first_line) in TEXT_NAMES | {plain(name) for name in ("prompt", *wanted) if not name.isdigit()}
    if best and (best[0][0] or not lone_header):
        return best[1]
    return Dialect("\t" if extension == ".tsv" else ",", 1) if declared or lone_header else None


def _has_bare_quotes(lines: Sequence[str]) -> bool:
    """Many TSV files know no quoting: each line is a row, and a quote is just a character."""
    rows = [line.rstrip("\n").split("\t") for line in lines if line.strip()]
    if len(set(map(len, rows))) > 1:
        return False
    return not all(_WELL_QUOTED.fullmatch(cell) for row in rows for cell in row)


def _lenient(lines: Sequence[str], delimiter: str, quoted: bool = True) -> list[list[str]]:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return list(csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True))  # type: ignore[arg-type]


def split_rows(lines: Iterator[str], dialect: Dialect, faults: Faults) -> Iterator[Row]:
    """Every row with its line number. A stray quote spoils its own line at most, never the lines after it."""
    delimiter, width = dialect.delimiter, dialect.width
    number, line, short_rows = 0, "\n", 0
    cells: list[str] = []
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        while dialect.quoted and '"' in line:
            taken = [line]
            try:
                feed = chain([line], _recorded(numbered, taken))
                cells = next(csv.reader(feed, delimiter=delimiter, strict=True, skipinitialspace=True))
                if len(taken) == 1 or delimiter != "\t" or not _are_whole_rows(taken, dialect):
                    if width == 1 and len(cells) > 1:
                        cells = ["".join(taken)]
                    break
            except csv.Error as error:
                if "end of data" in str(error) and not _are_whole_rows(taken, dialect):
                    raise faults.truncated(number, "a quote opens and never closes") from None
            if len(taken) == 1:
                cells = _alone(line, dialect)
                break
            # The last line taken may well start a sound row of its own, so it is read afresh.
            for offset, stray in enumerate(taken[:-1]):
                yield number + offset, _alone(stray, dialect)
            number, line = number + len(taken) - 1, taken[-1]
        else:
            cells = line.rstrip("\n").split(delimiter) if width > 1 else [line]
        short_rows += len(cells) < width
        yield number, cells
    if short_rows == 1 and len(cells) < width and line.strip() and not line.endswith("\n"):
        raise faults.truncated(number, f"it stops after {len(cells)} of {width} cells")


def _recorded(numbered: Iterator[tuple[int, str]], taken: list[str]) -> Iterator[str]:
    """The lines of a quoted cell, which has no more of them than a post has characters."""
    size = 0
    for _, line in islice(numbered, MAX_POST):
        taken.append(line)
        yield line
        if (size := size + len(line)) > MAX_LINE:
            return


def _are_whole_rows(lines: Sequence[str], dialect: Dialect) -> bool:
    if (len(lines) == 1 and not lines[0].endswith("\n")) or sum(map(str.isspace, lines)) > MAX_POST / 2:
        return False
    return all(len(_alone(line, dialect)) == dialect.width for line in lines if line.strip())


def _alone(line: str, dialect: Dialect) -> list[str]:
    """One line's cells, taking its quotes as text where they make no sense as quoting."""
    if dialect.width == 1:
        return [line]
    literal = line.rstrip("\n").split(dialect.delimiter)
    if len(literal) == dialect.width:
        return [
            cell.strip()[1:-1].replace('""', '"') if '"' in cell and _WELL_QUOTED.fullmatch(cell) else cell
            for cell in literal
        ]
    lenient = _lenient([line], dialect.delimiter)[0]
    return lenient if len(lenient) == dialect.width else literal
