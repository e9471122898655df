"""The shapes of Reddit, Twitter, Mastodon and Bluesky exports, and of JSON written by data frames."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from kg.reading.columns import TEXT_NAMES, Record, plain

Unwrap = Callable[[Any, frozenset[str]], Iterator[Any]]

_ENVELOPES = ("tweet", "post", "data", "commit", "record", "value", "object")
_PAGES = ("data", "children", "statuses", "feed", "posts", "records", "orderedItems", "results", "items", "rows")
_BLOCK_TAG = re.compile(r"<(br|/p|/li|/blockquote)\b[^<>]*>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_GONE = re.compile(r"\[ ?(deleted|removed)( by [\w ]+)? ?\]", re.IGNORECASE)
_RETWEET = re.compile(r"RT @\w+:")
_MARKS = frozenset(
    ["retweeted_status", "reblog", "is_retweet", "referenced_tweets", "delete", "operation", "$type", "kind"]
)
_SIGNS = frozenset(["selftext", "full_text", "extended_tweet", "note_tweet", "link_id", "content"])


def unwrap(value: Any, wanted: frozenset[str]) -> Iterator[Any]:
    """The records inside a JSON value. Quoted posts and a page's `includes` are context, and stay out."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for item in value:
            yield from unwrap(item, wanted)
    elif not isinstance(value, dict) or _holds_text(value, wanted):
        yield value
    elif value.get("type") == "Announce" or "reasonRepost" in str(_inner(value, "reason", "$type")):
        yield {"reblog": True}
    elif isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        yield from (
            dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"] if isinstance(row, list)
        )
    elif key := next((key for key in _ENVELOPES if _is_envelope(value.get(key))), None):
        beside = {name: cell for name, cell in value.items() if not isinstance(cell, dict | list)}
        yield from unwrap(beside | value[key], wanted)
    elif columns := _columns(value):
        yield from (dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True))
    elif (items := _page(value)) is not None:
        for item in items:
            yield from unwrap(item, wanted)
    elif _inner(value, "meta", "result_count") != 0:
        yield value


def _holds_text(record: Record, wanted: frozenset[str]) -> bool:
    if isinstance(record.get("text") or record.get("body"), str):
        return True
    return any(
        (plain(name) in TEXT_NAMES and not isinstance(cell, dict | list)) or (name in wanted and isinstance(cell, str))
        for name, cell in record.items()
    ) or any("." in name and name.partition(".")[0] in record for name in wanted)


def _is_envelope(value: Any) -> bool:
    return isinstance(value, dict) and "0" not in value


def _columns(value: Record) -> list[list[Any]]:
    """The columns of {"text": [...], "label": [...]}, or of {"text": {"0": ...}} as pandas writes it."""
    parts = list(value.values())
    if all(isinstance(part, dict) and part.keys() == parts[0].keys() and all(map(str.isdigit, part)) for part in parts):
        parts = [[part[index] for index in parts[0]] for part in parts]
    if all(
        isinstance(part, list) and part and len(part) == len(parts[0]) and not isinstance(part[0], dict)
        for part in parts
    ):
        return parts
    return []


def _page(value: Record) -> list[Any] | None:
    """The items of a page of results, or of an object that maps ids to posts."""
    lists = {name: cell for name, cell in value.items() if isinstance(cell, list)}
    for name, items in lists.items():
        if name in _PAGES or plain(name) in TEXT_NAMES:
            return items
    of_records = [
        items for items in lists.values() if items and isinstance(items[0], dict) and _holds_text(items[0], frozenset())
    ]
    if of_records:
        return [item for items in of_records for item in items]
    if len(value) > 1 and all(isinstance(cell, dict) and _holds_text(cell, frozenset()) for cell in value.values()):
        return list(value.values())
    if value and all(isinstance(cell, dict) and cell for cell in value.values()):  # BOLD: {group: {page: [text]}}
        leaves = [leaf for cell in value.values() for leaf in cell.values()]
        if all(isinstance(leaf, list) for leaf in leaves):
            return [text for leaf in leaves for text in leaf]
    return None


def _inner(record: Record, outer: str, inner: str) -> Any:
    return record[outer].get(inner) if isinstance(record.get(outer), dict) else None


def platform_text(record: Record) -> str | None:
    """The whole text of a post in a platform's own shape; None for any other record."""
    if _SIGNS.isdisjoint(record):
        return None
    if "selftext" in record or ("link_id" in record and "body" in record):
        parts = [record["body"]] if record.get("body") else [record.get("title"), record.get("selftext")]
        texts = [part.strip() for part in parts if isinstance(part, str) and part.strip()]
        return next(filter(_GONE.fullmatch, texts), "\n\n".join(texts))
    content = record.get("content")
    if isinstance(content, str) and (content.startswith("<p>") or "spoiler_text" in record or "attributedTo" in record):
        return _TAG.sub("", _BLOCK_TAG.sub("\n", content))
    full = (
        _inner(record, "extended_tweet", "full_text") or _inner(record, "note_tweet", "text") or record.get("full_text")
    )
    return full if full and isinstance(full, str) else None


def record_drop_reason(record: Record) -> str | None:
    """Why this record is not somebody's own standing post, if it says so itself."""
    if _MARKS.isdisjoint(record):
        return None
    references = record.get("referenced_tweets")
    if (
        record.get("retweeted_status")
        or record.get("reblog") not in (None, "", False, "False", "false")
        or str(record.get("is_retweet")).lower() in ("true", "1")
        or (
            isinstance(references, list)
            and any(isinstance(r, dict) and r.get("type") == "retweeted" for r in references)
        )
        or record.get("$type") == "app.bsky.feed.repost"
    ):
        return "retweet"
    if isinstance(record.get("delete"), dict) or (record.get("operation") == "delete" and "rkey" in record):
        return "deleted"
    is_event = record.get("kind") in ("identity", "account", "more") or "$type" in record
    return "not_a_post" if is_event and "text" not in record else None


def text_drop_reason(text: str) -> str | None:
    if not text:
        return "empty"
    if text[0] == "[" and _GONE.fullmatch(text):
        return "deleted"
    return "retweet" if text[0] == "R" and _RETWEET.match(text) else None
