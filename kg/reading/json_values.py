"""Streams the values of a JSON file: one per line, the items of an array, or one after another."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import orjson

from kg.errors import InputError
from kg.reading.faults import Faults
from kg.reading.settings import MAX_LINE
from kg.reading.streams import bounded_lines

_CHUNK = 1 << 20
_ARCHIVE_PREFIX = re.compile(r"\s*window\.YTD\.[\w.]+\s*=")
_OPENING = re.compile(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|\[\s*["\d]|"[^\n]*"\s*[,\]]))')
_GAP = re.compile(r"[\s,;\ufeff]*")
# Python's parser takes what scrapers write and orjson refuses: NaN, raw control characters, half an emoji.
_TOLERANT = json.JSONDecoder(strict=False)


def looks_like_json(head: str) -> bool:
    return bool(_OPENING.match(head) or _ARCHIVE_PREFIX.match(head))


def json_values(text: IO[str], head: str, faults: Faults) -> Iterator[tuple[int, Any]]:
    """Each value with the line on which it starts."""
    if head.lstrip().startswith("[") or _ARCHIVE_PREFIX.match(head):
        by_line = bool(re.match(r"\s*\[.*\][ \t]*\n\s*\[", head))
    else:
        has_whole_line = bool(re.search(r"(?m)^\{.*\}\s*$", head))
        by_line = not re.match(r"\s*\{\s*\n", head) and (has_whole_line or "\n " not in head)
    return _line_values(text, faults) if by_line else _streamed_values(text, faults)


def _line_values(text: IO[str], faults: Faults) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(bounded_lines(text, faults.name), 1):
        try:
            yield number, orjson.loads(line)
        except orjson.JSONDecodeError:
            if content := line.strip(" \t\n,\0\x1a\ufeff"):
                try:
                    yield number, _TOLERANT.decode(content)
                except ValueError:
                    if not line.endswith("\n") and content[0] in '{["':
                        raise faults.truncated(number, "the JSON stops midway") from None
                    faults.add(number, "not valid JSON")


def _streamed_values(text: IO[str], faults: Faults) -> Iterator[tuple[int, Any]]:
    buffer = text.read(_CHUNK)
    prefix = _ARCHIVE_PREFIX.match(buffer)
    position, counted, number, in_array = prefix.end() if prefix else 0, 0, 1, False
    while True:
        position = _GAP.match(buffer, position).end()  # type: ignore[union-attr]
        number, counted = number + buffer.count("\n", counted, position), position
        if buffer[position : position + 1] == ("]" if in_array else "["):
            position, in_array = position + 1, not in_array
            continue
        try:
            value, end = _TOLERANT.raw_decode(buffer, position)
        except ValueError as error:
            stop = getattr(error, "pos", position)
            is_cut = len(buffer) - stop < 12 or str(error).startswith("Unterminated")
            if is_cut and len(buffer) - position > MAX_LINE:
                raise InputError(
                    f"{faults.at(number)}: a JSON record is over the limit of {MAX_LINE:,} characters. "
                    "Save one post per line."
                ) from None
            if is_cut and (more := text.read(max(_CHUNK, len(buffer) - position))):
                buffer, position, counted = buffer[position:] + more, 0, 0
                continue
            if position == len(buffer) and not in_array:
                return
            number += buffer.count("\n", position, stop)
            if is_cut:
                raise faults.truncated(number, "the JSON stops midway") from None
            raise InputError(
                f"{faults.at(number)}: not valid JSON ({getattr(error, 'msg', error)}). Mend it."
            ) from None
        yield number, value
        position = end
