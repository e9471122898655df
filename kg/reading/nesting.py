"""Finds the records inside a JSON value: in pages, envelopes, threads of replies and data frames."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kg.reading.columns import TEXT_NAMES, USUAL, Record, plain
from kg.reading.platforms import FIXED_SHAPE, is_repost_wrapper, platform_text

_OWN_TEXT = TEXT_NAMES | {plain(name) for name in USUAL["first"]}
_ENVELOPES = USUAL["envelope"]
_REPLIES = frozenset(map(plain, USUAL["page"]))
_PAGES = _REPLIES | TEXT_NAMES
_CONTEXT = frozenset(USUAL["context"])
_CONTAINERS = (dict, list)
_NESTED = frozenset(_CONTAINERS)


class Unread(NamedTuple):
    """A field whose text is neither a post nor known to be context, such as a thread's title."""

    field: str


def unwrap(value: Any, wanted: frozenset[str]) -> Iterable[Any]:
    """Every record in order, each post before its replies. `wanted` are plain names that also mark a record."""
    is_flat = type(value) is dict and _NESTED.isdisjoint(map(type, value.values()))
    return (value,) if is_flat and _holds_text(value, wanted) else _walk(value, wanted)


def _walk(value: Any, wanted: frozenset[str]) -> Iterator[Any]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            pending += reversed(value)
        elif not isinstance(value, dict):
            yield value
        elif _holds_text(value, wanted):
            yield value
            pending += reversed(_replies(value, wanted))
        elif (contents := _contents(value, wanted)) is None:
            yield value
        else:
            pending += reversed(contents)


def _holds_text(record: Record, wanted: frozenset[str]) -> bool:
    if isinstance(record.get("text") or record.get("body"), str) or platform_text(record) is not None:
        return True
    return any(
        f"{name}." in wanted or (plain(name) in (_OWN_TEXT | wanted if wanted else _OWN_TEXT) and _is_cell(name, cell))
        for name, cell in record.items()
    )


def _is_cell(name: str, cell: Any) -> bool:
    """A number under `comments` or `posts` is a count."""
    return isinstance(cell, str) or not (isinstance(cell, _CONTAINERS) or name.endswith("s"))


def _is_prose(cell: Any, words: int = 2) -> bool:
    return isinstance(cell, str) and len(cell.split(maxsplit=words)) >= words


def _has_posts(value: Any, wanted: frozenset[str]) -> bool:
    if isinstance(value, list):
        return any(_has_posts(item, wanted) for item in value)
    return isinstance(value, dict) and (
        _holds_text(value, wanted) or any(_has_posts(cell, wanted) for cell in _branches(value).values())
    )


def _branches(value: Record) -> Record:
    """Quoted posts, link previews and the posts that a Bluesky feed item answers are context, and stay out."""
    return {
        name: cell
        for name, cell in value.items()
        if isinstance(cell, _CONTAINERS) and name not in _CONTEXT and not (name == "reply" and "root" in cell)
    }


def _replies(post: Record, wanted: frozenset[str]) -> list[Any]:
    if any(map(post.__contains__, FIXED_SHAPE)):
        post = {name: post[name] for name in filter(post.__contains__, USUAL["page"])}
    if _NESTED.isdisjoint(map(type, post.values())):
        return []
    found: list[Any] = []
    for name, cell in _branches(post).items():
        items = cell if isinstance(cell, list) else [cell]
        if name == "text":  # A Telegram post in pieces.
            continue
        if plain(name) in _REPLIES:
            # The others are the ids or addresses of replies that the file does not hold.
            found += [item for item in items if _is_prose(item) or _has_posts(item, wanted)]
        elif f"{name}." not in wanted:
            posts = [item for item in items if _has_posts(item, wanted)]
            found += [item if _is_like(item, post) else Unread(name) for item in posts]
    return found


def _is_like(item: Any, post: Record) -> bool:
    return isinstance(item, dict) and len(item.keys() & post.keys()) > max(1, len(item) / 2)


def _contents(value: Record, wanted: frozenset[str]) -> list[Any] | None:
    """What a value without a text of its own wraps; None if it is a record all the same."""
    if is_repost_wrapper(value):
        return [{"reblog": True}]
    if (rows := _frame_rows(value)) is not None:
        return rows
    branches = _branches(value)
    if key := next((key for key in _ENVELOPES if isinstance(value.get(key), dict)), None):
        beside = {name: cell for name, cell in value.items() if not isinstance(cell, _CONTAINERS)}
        others = [cell for name, cell in branches.items() if name != key and _has_posts(cell, wanted)]
        return [beside | value[key], *others]
    if not _is_collection(value, wanted):
        return [] if isinstance(value.get("meta"), dict) and value["meta"].get("result_count") == 0 else None
    found: list[Any] = [Unread(name) for name, cell in value.items() if name not in _CONTEXT and _is_prose(cell, 4)]
    is_by_topic = _is_texts_by_topic(value)
    for name, cell in branches.items():
        if isinstance(cell, list) and (is_by_topic or plain(name) in _PAGES):
            found += cell
        elif _is_texts_by_topic(cell) and _PAGES.isdisjoint(map(plain, cell)):
            found += [text for texts in cell.values() for text in texts]
        elif _has_posts(cell, wanted) or _is_collection(cell, wanted):
            found.append(cell)
        elif isinstance(cell, list):
            found += [Unread(name) for item in cell if _is_prose(item)]
    return found


def _is_collection(value: Any, wanted: frozenset[str]) -> bool:
    """Whether it holds a list of posts, or maps ids or topics to them. A lone inner text is a column: `prompt.text`."""
    if not isinstance(value, dict) or not value or _holds_text(value, wanted):
        return False
    is_by_id = len(value) > 1 and all(isinstance(cell, dict) and _has_posts(cell, wanted) for cell in value.values())
    if is_by_id or _is_texts_by_topic(value):
        return True
    return any(
        plain(name) in _PAGES or _has_posts(cell, wanted) if isinstance(cell, list) else _is_collection(cell, wanted)
        for name, cell in _branches(value).items()
    )


def _is_texts_by_topic(value: Any) -> bool:
    cells = list(value.values()) if isinstance(value, dict) else []
    items = [item for cell in cells for item in (cell if isinstance(cell, list) else [None])]
    return all(isinstance(item, str) for item in items) and any(map(_is_prose, items))


def _frame_rows(value: Record) -> list[Record] | None:
    """The rows of a data frame saved by columns: {"text": [...]}, {"text": {"0": ...}} or {"columns":, "data":}."""
    names, parts = list(value), list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        rows = (row for row in value["data"] if isinstance(row, list))
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows]
    if all(isinstance(part, dict) and part.keys() == parts[0].keys() and all(map(str.isdigit, part)) for part in parts):
        parts = [[part[index] for index in parts[0]] for part in parts]
    is_even = all(isinstance(part, list) and part and len(part) == len(parts[0]) for part in parts)
    if parts and is_even and not any(isinstance(part[0], dict) for part in parts):
        return [dict(zip(names, row, strict=True)) for row in zip(*parts, strict=True)]
    return None
