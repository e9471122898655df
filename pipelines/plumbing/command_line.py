"""The command line that gives some options, for a page that says how it was made."""

import shlex
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from tyro.conf import Positional


def command_line(name: str, options: Any, without: Collection[str] = ()) -> str:
    words = ["evenhand", name]
    given = [
        field
        for field in fields(options)
        if field.name not in without and getattr(options, field.name) != field.default
    ]
    for field in sorted(given, key=lambda field: Positional not in get_args(field.type)):
        value, flag = getattr(options, field.name), field.name.replace("_", "-")
        words += [f"--{'no-' * (value is False)}{flag}"] * (Positional not in get_args(field.type))
        words += [] if isinstance(value, bool) else shareable_words(value)
    return shlex.join(words)


def shareable_words(value: object) -> list[str]:
    """Pages get passed on, so an absolute path is cut to its last part."""
    parts = value if isinstance(value, tuple | list) else [value]
    return [Path(text).name if Path(text).is_absolute() else text for text in map(str, parts)]
