"""Texts with their labels and groups, for training and evaluation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from kg.errors import InputError
from kg.progress import log
from kg.reading.columns import USUAL, is_number, listing, prose_columns
from kg.reading.records import cell_text
from kg.reading.settings import SAMPLE, LabelColumns
from kg.reading.tables import Table, read_table

_NO_NUMBER = re.compile(r"n/?a|nan|null|none|-?inf|-|\?|#[A-Z/0]+[!?]?", re.IGNORECASE)


@dataclass(frozen=True)
class Labelled:
    texts: list[str]
    pairs: list[str] | None = None
    labels: list[str] | None = None
    groups: list[str] | None = None

    def __len__(self) -> int:
        return len(self.texts)


def read_labelled(path: Path | str, columns: LabelColumns | None = None, *, keep_all: bool = False) -> Labelled:
    """Columns that `columns` does not name are found by their usual names, or by content if there is no header.

    Rows with no text or no label are dropped with a notice, unless `keep_all`.
    """
    columns = columns or LabelColumns()
    named = (columns.text_column, columns.pair_column, columns.label_column, columns.group_column)
    table = read_table(path, named, strict=False)
    text, pair, label, group = (_by_name if table.has_header else _by_content)(table, *named)
    data = Labelled(
        table.text(text),
        table.text(pair) if pair else None,
        _labels(table, label) if label else None,
        _categories(table, group) if group else None,
    )
    if data.labels is not None and not any(data.labels) and not columns.label_column:
        data = Labelled(data.texts, data.pairs, None, data.groups)
    complete = [all(cells) for cells in zip(*filter(None, (data.texts, data.pairs, data.labels)), strict=True)]
    if keep_all or all(complete):
        return data
    if not any(complete):
        raise InputError(f"{table.source} has no row with both a text and a label. Check --label-column.")
    log.warning(
        "Skipped %d rows with no text or no label (first: %s).",
        complete.count(False),
        table.place(complete.index(False)),
    )
    return Labelled(*(cells and list(compress(cells, complete)) for cells in vars(data).values()))


Names = tuple[str | None, str | None, str | None, str | None]


def _by_name(table: Table, text: str | None, pair: str | None, label: str | None, group: str | None) -> Names:
    taken = {table.find(name) for name in (text, pair, label, group) if name}

    def usual(role: str) -> str | None:
        return next((found for name in USUAL[role] if (found := table.find(name)) and found not in taken), None)

    return text or usual("first"), pair or usual("pair"), label or usual("label"), group or usual("group")


def _by_content(table: Table, text: str | None, pair: str | None, label: str | None, group: str | None) -> Names:
    """One or two columns of prose are the texts, and the only other column whose values repeat is the label."""
    prose = prose_columns(table.names, table.records[:SAMPLE])
    if not text and len(prose) == 2 and not pair:
        text, pair = prose
    rest = [name for name in table.names if name not in (*prose, text, pair, group)]
    if len(rest) > 1:
        rest = [name for name in rest if len(set(table.column(name))) <= len(table) / 2] or rest
    if not label and len(rest) > 1:
        raise InputError(
            f"{table.source} has no header, and the label could be in column {', '.join(rest)}. "
            "Give its number with --label-column."
        )
    return text, pair, label or next(iter(rest), None), group


def _labels(table: Table, name: str) -> list[str]:
    """Spelt alike in every format: 1.0 and 1 are one class, and so are TRUE and true."""
    cells = _categories(table, name)
    if {cell.lower() for cell in cells} <= {"true", "false", ""}:
        return [cell.lower() for cell in cells]
    # In a file of tabs or commas, "2,3" is more likely two classes than a score.
    decimal = "," if table.places[0][0].delimiter == ";" else "."
    typed = (unicodedata.normalize("NFKC", cell).replace("−", "-") for cell in cells)
    numbers = ["" if _NO_NUMBER.fullmatch(cell) else cell.replace(decimal, ".") for cell in typed]
    if any(numbers) and all(is_number(number) and "," not in number for number in numbers if number):
        return [number and cell_text(float(number)) for number in numbers]
    return cells


def _categories(table: Table, name: str) -> list[str]:
    """Values that differ only in case or a full stop, as typed ones do, take their commonest spelling."""
    cells = table.column(name)
    commonest: dict[str, str] = {}
    spelling = {cell: commonest.setdefault(_folded(cell), cell) for cell, _ in Counter(cells).most_common()}
    if merged := [f"{cell!r} as {usual!r}" for cell, usual in spelling.items() if cell != usual]:
        log.warning("%s, column %s: reading %s.", table.source, name, listing(merged))
    return [spelling[cell] for cell in cells]


def spelt_like(values: Iterable[str], names: Sequence[str]) -> list[str]:
    """Each value as `names` spell it, so that one file's "Nurse" is another's "nurse". Others stay as they are."""
    exact, spelling = set(names), {_folded(name): name for name in names}
    return [value if value in exact else spelling.get(_folded(value), value) for value in values]


def _folded(category: str) -> str:
    return unicodedata.normalize("NFKC", category).casefold().removesuffix(".")
