"""An X archive cuts long posts in tweets.js, and keeps their whole text in note-tweet.js beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

from kg.reading.cleaning import clean
from kg.reading.personal import scrub
from kg.reading.platforms import at
from kg.reading.records import Numbered, RecordFile

NOTES = "note-tweet.js"

_CUT = re.compile(r"…( https://t\.co/\w+)*$")


def with_long_tweets(file: RecordFile) -> Numbered:
    """The file's records, with cut texts made whole. A long post whose start is nowhere comes last."""
    notes = file.path.with_name(NOTES) if file.path.name.startswith("tweet") and file.path.suffix == ".js" else None
    unmatched = {_letters(text): text for text in _texts(notes)} if notes and notes.is_file() else {}
    return _made_whole(file, unmatched) if unmatched else iter(file)


def _made_whole(file: RecordFile, unmatched: dict[str, str]) -> Numbered:
    number = 0
    for number, record in file:
        text = record.get("full_text") if unmatched else None
        if isinstance(text, str) and _CUT.search(text) and (start := _letters(text)):
            whole = next((key for key in unmatched if key.startswith(start)), None)
            record["full_text"] = unmatched.pop(whole) if whole else text
        yield number, record
    if unmatched and not any(file.path.parent.glob("tweet*-part*.js")):
        yield from ((number, {"full_text": text}) for text in unmatched.values())


def _texts(notes: Path) -> Iterator[str]:
    return filter(None, (at(record, "core", "text") for _, record in RecordFile(notes)))


def _letters(text: str) -> str:
    """The two files share no id, and differ in their leading handles, links and entities."""
    return re.sub(r"\W+", "", scrub(clean(text)))
