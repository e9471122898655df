"""Each platform's own shape of a post: where its text is, what markup it has, and which records are not posts."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kg.reading.columns import Record

_BLOCK_TAG = re.compile(r"<(br|/p|/li|/blockquote)\b[^<>]*>")
_TAG = re.compile(r'<a [^<>]*class="quotelink"[^<>]*>[^<>]*</a>|</?[a-zA-Z][^<>]*>')
_DISCORD_MARKUP = re.compile(r"\|\||<a?:\w+:\d+>|<t:\d+(:\w)?>|(?<!\w):[a-z][\w+-]*+:|^-# ", re.MULTILINE)
_GONE = re.compile(r"\[ ?(deleted|removed)( by [\w ]+)? ?\]", re.IGNORECASE)
_RETWEET = re.compile(r"RT @\w+:")
_PUBLIC = re.compile(r"\bPublic\b|/followers\b")
_TELEGRAM_STYLES = {"mention_name": "", "blockquote": "\n> {}\n", "strikethrough": "~~{}~~"}


def at(record: Any, *path: str) -> Any:
    """The value down this path of keys, or None."""
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _text(*cells: Any) -> str:
    """Those that hold text, as paragraphs."""
    return "\n\n".join(cell.strip() for cell in cells if isinstance(cell, str) and cell.strip())


def _without_html(markup: Any) -> str:
    return _TAG.sub("", _BLOCK_TAG.sub("\n", _text(markup)))


def _reddit(record: Record) -> str | None:
    if "selftext" not in record and "body" not in record:
        return None
    if isinstance(body := record.get("body"), str) and body:
        return body
    parts = [record.get("title"), record.get("selftext")]
    return next(filter(_GONE.fullmatch, map(_text, parts)), _text(*parts))


def _twitter(record: Record) -> str | None:
    whole = at(record, "extended_tweet", "full_text") or at(record, "note_tweet", "text") or record.get("full_text")
    return _text(whole) or None


def _twarc_table(record: Record) -> str:
    return _text(record.get("note_tweet.text") or record.get("text")).replace("\\n", "\n")


def _mastodon(record: Record) -> str | None:
    content = record.get("content")
    is_html = isinstance(content, str) and (
        content[:3] == "<p>" or "spoiler_text" in record or "attributedTo" in record
    )
    return _without_html(content) if is_html else None


def _telegram(record: Record) -> str | None:
    pieces = record.get("text")
    if not isinstance(pieces, list) or not isinstance(record.get("type"), str):
        return None
    return "".join(
        _TELEGRAM_STYLES.get(str(piece.get("type")), "{}").format(piece.get("text", ""))
        if isinstance(piece, dict)
        else str(piece)
        for piece in pieces
    )


def _discord(record: Record) -> str | None:
    text = record.get("content", record.get("Content", record.get("Contents")))
    if not isinstance(text, str):
        return None
    for person in record["mentions"] if isinstance(record.get("mentions"), list) else ():
        if name := at(person, "nickname"):
            text = re.sub(rf"@{re.escape(str(name))}(#\d{{4}})?(?!\w)", "", text)
    own, *quoted = re.split(r"(?m)^>>> ", _DISCORD_MARKUP.sub("", text), maxsplit=1)
    return own + "".join(re.sub(r"(?m)^", "> ", rest) for rest in quoted)


def _meta_message(record: Record) -> str | None:
    return _text(record.get("content")) if "sender_name" in record else None


def _fourchan(record: Record) -> str | None:
    return _text(record.get("sub"), _without_html(record.get("com"))) if "no" in record else None


def _youtube(record: Record) -> str:
    return _text(record.get("textOriginal")) or _without_html(record["textDisplay"])


def _youtube_takeout(record: Record) -> str | None:
    """The cell holds the comment's pieces, as JSON objects between commas."""
    with suppress(ValueError, LookupError, TypeError):
        pieces = json.loads(f"[{record['Comment Text']}]", strict=False)
        return "".join(piece["text"] for piece in at(pieces[0], "takeoutSegments") or pieces)
    return None


_READERS: dict[str, Callable[[Record], str | None]] = {
    **dict.fromkeys(["selftext", "link_id"], _reddit),
    "referenced_tweets.retweeted.id": _twarc_table,
    **dict.fromkeys(["full_text", "extended_tweet", "note_tweet"], _twitter),
    "content": _mastodon,
    "type": _telegram,
    **dict.fromkeys(["embeds", "Attachments"], _discord),
    "timestamp_ms": _meta_message,
    "string_map_data": lambda record: _text(at(record, "string_map_data", "Comment", "value")) or None,
    **dict.fromkeys(["com", "resto"], _fourchan),
    "textDisplay": _youtube,
    "Comment Text": _youtube_takeout,
}
"""By a field that the platform's posts have. A reader gives None for a record that only shares that field."""
_SIGNS = frozenset(_READERS)
FIXED_SHAPE = (
    "link_id",
    "selftext",
    "full_text",
    "spoiler_text",
    "attributedTo",
    "text_entities",
    "embeds",
    "resto",
    "extended_tweet",
    "note_tweet",
)
"""A post with one of these fields has its replies, if any, under a usual name. The rest of it is metadata."""
MARKED_UP = frozenset(["text", "content", "contents", "com", "textdisplay", "commenttext"])
"""The fields whose markup the readers undo, so that naming one as the text column changes nothing."""


def platform_text(record: Record) -> str | None:
    """The whole text of a post in a platform's own shape; None for any other record."""
    if record.keys().isdisjoint(_SIGNS):
        return None
    for sign in filter(record.__contains__, _READERS):
        if (text := _READERS[sign](record)) is not None:
            return text
    return None


def is_repost_wrapper(record: Record) -> bool:
    return record.get("type") == "Announce" or "reasonRepost" in str(at(record, "reason", "$type"))


def _is_set(cell: Any) -> bool:
    return bool(cell) and str(cell).lower() not in ("false", "0", "nan", "na", "none", "null")


def _not_addressed_to_all(record: Record) -> bool:
    return "to" in record and not _PUBLIC.search(f"{record['to']} {record.get('cc')}")


def _is_discord_event(record: Record) -> bool:
    return "mentions" in record and record.get("type", 0) not in ("Default", "Reply", 0, 19)


_REPOST_FLAGS = ("retweeted_status", "reblog", "is_retweet", "referenced_tweets.retweeted.id", "forwarded_from")
_DROPS: dict[str, Callable[[Any, Record], str | bool | None]] = {
    **dict.fromkeys(_REPOST_FLAGS, lambda flag, _: _is_set(flag) and "retweet"),
    "referenced_tweets": lambda references, _: (
        isinstance(references, list) and any(at(item, "type") == "retweeted" for item in references) and "retweet"
    ),
    "delete": lambda event, _: isinstance(event, dict) and "deleted",
    "operation": lambda operation, record: operation == "delete" and "rkey" in record and "deleted",
    "visibility": lambda visibility, _: visibility == "direct" and "private",
    "attributedTo": lambda _, record: _not_addressed_to_all(record) and "private",
    "$type": lambda kind, record: (
        "retweet" if kind == "app.bsky.feed.repost" else "text" not in record and "not_a_post"
    ),
    "kind": lambda kind, record: kind in ("identity", "account", "more") and "text" not in record and "not_a_post",
    "action": lambda _, record: record.get("type") == "service" and "not_a_post",
    "embeds": lambda _, record: _is_discord_event(record) and "not_a_post",
    **dict.fromkeys(["update_timestamp", "backdated_timestamp"], lambda _, record: len(record) == 1 and "not_a_post"),
}
"""By field: given its value and the record, the reason to drop the record."""
_MARKS = frozenset(_DROPS)


def record_drop_reason(record: Record) -> str | None:
    """Why this record is not somebody's own standing post, if it says so itself."""
    if record.keys().isdisjoint(_MARKS):
        return None
    for mark in filter(record.__contains__, _DROPS):
        if reason := _DROPS[mark](record[mark], record):
            return str(reason)
    return None


def text_drop_reason(text: str) -> str | None:
    if not text:
        return "empty"
    if text[0] == "[" and _GONE.fullmatch(text):
        return "deleted"
    return "retweet" if text[0] == "R" and _RETWEET.match(text) else None
