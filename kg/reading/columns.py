"""Finds the header row among rows, and the text column among columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

from kg.errors import InputError
from kg.resources import data_lines

Record = dict[str, Any]

USUAL = {role: names.split() for role, names in (line.split("\t") for line in data_lines("columns.tsv"))}
"""The names that each kind of column usually has, best first."""

_IDENTIFIER = re.compile(r"[a-zA-Z]+(_[a-zA-Z\d]+)+|[a-z]+([A-Z][a-z]+)+")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")


@lru_cache(4096)
def plain(name: str) -> str:
    """ "Tweet Text", "tweet_text" and "tweetText" are one name."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


TEXT_NAMES = frozenset(map(plain, USUAL["text"]))
_KNOWN = frozenset(plain(name) for role in USUAL.keys() - {"envelope", "page", "context"} for name in USUAL[role])


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def named_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int | None:
    """The index of the first row that holds a familiar or `wanted` column name, below any title."""
    known = _KNOWN | {plain(name) for name in wanted if not name.isdigit()}
    least = min(2, usual_width(map(filled, rows)))
    for index, row in enumerate(rows[:20]):
        names = [cell for cell in filled(row) if len(cell) < 200 and plain(cell) in known]
        if names and len(filled(row)) >= least and not _is_data(rows, index, len(names)):
            return index
    return None


def _is_data(rows: Sequence[Sequence[str]], index: int, familiar: int) -> bool:
    """Weigh a row's `familiar` names against its cells that look like values: a label may well be "gender"."""
    row = rows[index]
    others = [other for other in rows if filled(other) != filled(row)]
    values = 0
    for column, cell in enumerate(row):
        recurs = cell.strip() and sum(other[column : column + 1] == [cell] for other in others) > (familiar > 0)
        is_prose = len(cell.split()) > 4 or (" " in cell.strip() and cell.rstrip().endswith((".", "!")))
        values += 2 * is_prose or bool(recurs or is_number(cell))
    return values > familiar or (index > 0 and 0 < values == familiar)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int | None:
    """The index of the header row, or None if the first full row already looks like data."""
    if (index := named_header(rows, wanted)) is not None:
        return index
    width = usual_width(map(filled, rows))
    if width < 2:
        # "Women" above two sentences may be a prompt, but nobody types "msg_body".
        return 0 if len(rows) > 1 and _IDENTIFIER.fullmatch("".join(rows[0]).strip()) else None
    index = next(index for index, row in enumerate(rows) if len(filled(row)) >= max(2, width - 1))
    return None if index >= 20 or _is_data(rows, index, 0) else index


def column_names(header: Sequence[str]) -> list[str]:
    """Unnamed columns go by their number, and a repeated name gets a suffix."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or str(number)
        name = plain(name) if plain(name) in ("title", "selftext") else name
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def find_column(names: Sequence[str], aliases: Iterable[str]) -> str | None:
    """The column that goes by the first alias that any goes by."""
    for alias in aliases:
        if alias in names:
            return alias
        if found := next((name for name in names if plain(name) == plain(alias)), None):
            return found
    return None


def require_column(names: Sequence[str], wanted: str, source: str) -> str:
    """The column with this name or 1-based number."""
    if found := find_column(names, [wanted]):
        return found
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{source} has no column {wanted!r} (found: {listing(names)}).")


def listing(names: Sequence[str]) -> str:
    return ", ".join(name[:40] for name in names[:30]) + (", ..." if len(names) > 30 else "")


def names_in(records: Iterable[Record]) -> list[str]:
    return list({name: None for record in records for name in record})


def prose_columns(names: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> list[str]:
    """Those of `names` whose cells are, in words, at least half as long as the longest column's."""
    words = {name: sum(_words(record.get(name)) for record in sample) for name in names}
    most = max(words.values(), default=0)
    return [name for name in names if words[name] and words[name] >= most / 2]


def text_columns(names: Sequence[str], sample: Sequence[Record], source: str) -> list[str]:
    """The one column of posts; or several, where each record fills only one of them."""
    candidates = [name for name in names if plain(re.sub(r" \(\d+\)$", "", name)) in TEXT_NAMES]
    candidates = candidates or [name for name in names if plain(name.rpartition(".")[2]) in TEXT_NAMES]
    if len(candidates) > 1:
        longest = {name: max((_words(record.get(name)) for record in sample), default=0) for name in candidates}
        candidates = [name for name in candidates if longest[name] >= min(2, max(longest.values()))]
    elif not candidates and all(map(str.isdigit, names)):
        candidates = prose_columns(names, sample)
    elif not candidates and (fallback := find_column(names, USUAL["fallback"])):
        candidates = [fallback]
    if not candidates and len(names) != 1:
        raise InputError(f"{source} has no text column (found: {listing(names)}). Name it with --text-column.")
    for first, second in combinations(candidates, 2):
        if any(record.get(first) and record.get(second) and record[first] != record[second] for record in sample):
            raise InputError(
                f"{source} has more than one column that could be the text: {listing(candidates)}. "
                "Name one with --text-column."
            )
    return candidates or list(names)


def _words(cell: Any) -> int:
    return len(cell.split()) if isinstance(cell, str) and not is_number(cell) else 0
