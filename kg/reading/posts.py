"""Streams the posts of any number of files."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from kg.errors import InputError
from kg.progress import log
from kg.reading.cleaning import clean
from kg.reading.columns import TEXT_NAMES, Record, find_column, names_in, plain, require_column, text_columns
from kg.reading.long_tweets import with_long_tweets
from kg.reading.platforms import MARKED_UP, platform_text, record_drop_reason, text_drop_reason
from kg.reading.records import RecordFile, cell_text, flatten
from kg.reading.settings import MAX_POST, SAMPLE
from kg.reading.sources import display_name, find_files, short_names


class Post(NamedTuple):
    source: str
    """The file, without the folders of an absolute path."""
    row: int
    """0-based among the file's posts, dropped ones included."""
    text: str


def read_posts(
    paths: Sequence[Path | str] | Path | str,
    text_column: str | None = None,
    counts: Counter[str] | None = None,
    *,
    keep_all: bool = False,
) -> Iterator[Post]:
    """The posts in these files, folders and globs; "-" is standard input.

    `counts` gains "posts", and "dropped_REASON" for each reason: deleted, retweet, private, empty, malformed,
    not_a_post and context.
    `keep_all` keeps deleted posts, retweets and empty posts, for output that lines up with its input.
    """
    files = find_files([paths] if isinstance(paths, str | Path) else paths)
    counts, tally = Counter() if counts is None else counts, Counter[str]()
    for path, source in zip(files, short_names([Path(display_name(file)) for file in files]), strict=True):
        file = RecordFile(path, [text_column] if text_column else [], every_sheet=True)
        row = kept = garbled = 0
        for text, reason in _texts(file, text_column):
            if reason is None or (keep_all and reason not in ("not_a_post", "private")):
                kept, garbled = kept + 1, garbled + ("\ufffd" in text)
                yield Post(source, row, text)
            else:
                tally[reason] += 1
            row += reason != "not_a_post"
        file.settle(row)
        if garbled:
            log.warning("%s: %d posts hold undecodable characters, kept as U+FFFD.", file.name, garbled)
        tally.update(posts=kept, malformed=file.faults.count, context=file.unread.total())
    counts.update({name if name == "posts" else f"dropped_{name}": count for name, count in tally.items() if count})
    dropped = ", ".join(
        f"{count:,} {name.replace('_', ' ')}" for name, count in tally.items() if count and name != "posts"
    )
    if not tally["posts"]:
        names = ", ".join(map(display_name, files[:3])) or "the input"
        raise InputError(
            f"There are no posts in {names}" + (f" (dropped: {dropped})." if dropped else ": it is empty.")
        )
    if dropped:
        log.info("Read %s posts. Dropped: %s.", f"{tally['posts']:,}", dropped)


def posts_in_memory(texts: Iterable[str], counts: Counter[str]) -> Iterator[Post]:
    """Cleaned, dropped and counted as the posts of a file are."""
    for row, raw in enumerate(texts):
        if len(raw) > MAX_POST:
            raise too_long(f"texts[{row}]", raw)
        reason = text_drop_reason(text := clean(raw))
        counts[f"dropped_{reason}" if reason else "posts"] += 1
        if not reason:
            yield Post("texts", row, text)


def _texts(file: RecordFile, text_column: str | None) -> Iterator[tuple[str, str | None]]:
    """Each record's text, and the reason to drop it if there is one."""
    records = with_long_tweets(file)
    first = list(islice(records, SAMPLE))
    if file.faults.count > len(first):
        file.faults.settle(len(first))
    sample = [record for _, record in first if not record_drop_reason(record)]
    columns: list[str] = []
    is_marked_up = plain(text_column or "") in MARKED_UP
    for number, record in chain(first, records):
        reason = record_drop_reason(record)
        text = platform_text(record) if not text_column or (text_column in record and is_marked_up) else None
        if text is None:
            if not columns and not reason:
                columns = _choose(file, [*sample, record], text_column)
            text = _cell(record, columns or ["text"])
            if text is None and not text_column:  # Replies may name their text otherwise than the posts before them.
                text = _cell(record, [name for name in record if plain(name) in TEXT_NAMES][:1] or ["text"])
        if text is None and not reason:
            file.faults.add(number, f"no {columns[0]}")
            continue
        if text and len(text) > MAX_POST:
            raise too_long(file.faults.at(number), text)
        text = clean(text or "")
        yield text, reason or text_drop_reason(text)


def _choose(file: RecordFile, sample: list[Record], text_column: str | None) -> list[str]:
    flat = [flatten(record) for record in sample]
    names = list(dict.fromkeys([*(file.header or ()), *names_in(flat)]))
    if text_column:
        return [require_column(names, text_column, file.name)]
    if any(map(platform_text, sample)):
        return ["text", "body", "content"]
    columns = text_columns(names, flat, file.name)
    if (title := find_column(names, ["title"])) and title not in columns:
        log.info("%s: reading the column %s, not %s. --text-column chooses.", file.name, columns[0], title)
    return columns


def _cell(record: Record, columns: list[str]) -> str | None:
    """The first of `columns` that this record fills; None if it has none of them."""
    cell = record.get(columns[0])
    if cell and isinstance(cell, str):
        return cell
    cells = {plain(name): cell for name, cell in flatten(record).items() if not isinstance(cell, list | dict)}
    texts = [cell_text(cells[plain(name)]) for name in columns if plain(name) in cells]
    return next(filter(None, texts), "") if texts else None


def too_long(place: str, text: str) -> InputError:
    return InputError(
        f"{place}: a text of {len(text):,} characters is over the limit of {MAX_POST:,}. Split or remove it."
    )
