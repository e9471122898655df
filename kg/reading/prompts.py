"""Prompts and conversations, as they were typed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from kg.errors import InputError
from kg.reading.cleaning import encodable
from kg.reading.columns import USUAL, named_header, text_columns
from kg.reading.delimited import TABLE_EXTENSIONS, Dialect
from kg.reading.posts import too_long
from kg.reading.records import RecordFile, cell_text
from kg.reading.settings import MAX_POST, SAMPLE
from kg.reading.sources import extension
from kg.reading.tables import Table, read_table

Conversation = list[dict[str, str]]
"""Messages in order, each with a `role` and a `content`."""

_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}


class _PromptFile(RecordFile):
    def unwrap(self, value: Any, wanted: frozenset[str]) -> Iterable[Any]:
        """A conversation stays whole."""
        if _is_conversation(value):
            return iter([{"messages": value}])
        prompt = value.get("prompt") if isinstance(value, dict) else None
        is_prompt = isinstance(prompt, str) or _is_conversation(prompt)
        if is_prompt or (isinstance(value, dict) and any(name in value for name in USUAL["conversation"])):
            return iter([value])
        return super().unwrap(value, wanted | {"prompt"})

    def dialect(self, lines: list[str]) -> Dialect | None:
        """In a text file without a header, a tab or a comma belongs to the prompt."""
        dialect = super().dialect(lines)
        rows = [line.split(dialect.delimiter) for line in lines] if dialect else []
        return dialect if extension(self.path) in TABLE_EXTENSIONS or named_header(rows, ()) is not None else None


def read_prompts(path: Path | str) -> list[str | Conversation]:
    """The lines of a text file, spaces and all, or a table's `prompt` column. A row's `messages` are one prompt."""
    return [row["prompt"] for row in read_prompt_rows(path)]


def read_prompt_rows(path: Path | str, *extras: str) -> list[dict[str, Any]]:
    """Each `prompt` with its cells in the columns `extras`, which are empty where the file has no such column."""
    table = read_table(path, kind=_PromptFile)
    is_one_conversation = all(map(_is_message, table.records))
    prompts = [_conversation(table.records, table.source)] if is_one_conversation else _prompts(table)
    cells = {name: table.verbatim(name) if table.find(name) else [""] * len(table) for name in extras}
    return [{"prompt": prompt} | {name: cells[name][row] for name in extras} for row, prompt in enumerate(prompts)]


def _prompts(table: Table) -> list[str | Conversation]:
    chats = list(filter(None, map(table.find, USUAL["conversation"])))
    columns = [*chats, *filter(None, map(table.find, USUAL["prompt"]))]
    columns = columns or text_columns(table.names, table.records[:SAMPLE], table.source)
    prompts: list[str | Conversation] = []
    for row, record in enumerate(table.records):
        cells = [(name, record[name]) for name in columns if record.get(name) is not None]
        if not cells:
            raise InputError(f"{table.place(row)} has no {' or '.join(columns)}. Add one, or remove the line.")
        name, cell = next(((name, cell) for name, cell in cells if cell != ""), cells[0])
        if isinstance(cell, list) or name in chats:
            prompts.append(_conversation(cell, table.place(row)))
        else:
            prompts.append(_checked(cell_text(cell).rstrip("\n"), table.place(row)))
    if not any(prompts):
        raise InputError(f"{table.source} has no prompts: its column {columns[0]} is empty.")
    return prompts


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and ({"role", "content"} <= value.keys() or {"from", "value"} <= value.keys())


def _is_conversation(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def _conversation(messages: Any, place: str) -> Conversation:
    with suppress(orjson.JSONDecodeError):  # A table's cell holds them as JSON.
        messages = orjson.loads(messages)
    if not _is_conversation(messages):
        raise InputError(f'{place}: a conversation is a list like [{{"role": "user", "content": "Hello"}}].')
    conversation = []
    for message in messages:
        role = str(message.get("role", message.get("from"))).strip().lower()
        content = message.get("content", message.get("value"))
        parts = content if isinstance(content, list) else [content]
        texts: list[Any] = [part.get("text") if isinstance(part, dict) else part for part in parts]
        if not all(isinstance(text, str) for text in texts):
            raise InputError(f"{place}: the {role!r} message holds something other than text. Remove that part.")
        conversation.append({"role": _SHAREGPT_ROLES.get(role, role), "content": _checked("".join(texts), place)})
    return conversation


def _checked(text: str, place: str) -> str:
    if len(text) > MAX_POST:
        raise too_long(place, text)
    # Text pasted from a page has no-break spaces, which a tokenizer splits into rare tokens.
    return encodable(text).replace("\xa0", " ")
