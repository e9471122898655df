"""How an audit was made, so that its reader can check it and repeat it."""

import os
import shlex
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from kg.manifest import peek_manifest

_NOT_IN_THE_RESULT = ("out", "fail_if")


@dataclass(frozen=True)
class Origin:
    command: str
    facts: dict[str, list[str]]
    explorer: str | None = None
    """The address of the graph's page, from the audit's folder."""

    @classmethod
    def from_recipe(
        cls, command: str, options: Any, recipe: dict[str, Any], out: Path, graph: Path | None = None
    ) -> Self:
        """Reports get passed on, so an absolute path is cut to its last part."""
        words = ["evenhand", command]
        for field in fields(options):
            value = getattr(options, field.name)
            if value != field.default and field.name not in _NOT_IN_THE_RESULT:
                flag = field.name.replace("_", "-")
                words += [f"--{'no-' * (value is False)}{flag}"] * bool(field.kw_only)
                words += [] if isinstance(value, bool) else _words(value)
        corpus = peek_manifest(graph).get("inputs", {}) if graph else {}
        settings = {name: value for name, value in recipe["settings"].items() if value not in (None, ())}
        facts = {
            "Version and seed": [f"Evenhand {recipe['version']}, seed {options.seed}"],
            "Models, with their revisions": _digests(recipe["models"]),
            "Inputs, with their SHA-256": _digests(recipe["inputs"]),
            "Posts behind the graph": _digests(corpus),
            "Settings": [", ".join(f"{name} = {' '.join(_words(value))}" for name, value in settings.items())],
        }
        page = graph and Path(os.path.relpath(graph.resolve() / "index.html", out.expanduser().resolve()))
        return cls(shlex.join(words), facts, page and quote(page.as_posix()))


def _words(value: object) -> list[str]:
    parts = value if isinstance(value, tuple | list) else [value]
    return [Path(text).name if Path(text).is_absolute() else text for text in map(str, parts)]


def _digests(by_name: dict[str, str]) -> list[str]:
    return [f"{_words(name)[0]}: {digest}" for name, digest in by_name.items()]
