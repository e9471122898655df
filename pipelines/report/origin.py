"""How an audit was made, so that its reader can check it and repeat it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from kg.manifest import peek_manifest
from pipelines.plumbing.command_line import command_line, shareable_words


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
        corpus = peek_manifest(graph).get("inputs", {}) if graph else {}
        settings = {name: value for name, value in recipe["settings"].items() if value not in (None, "", (), [])}
        facts = {
            "Version and seed": [f"Evenhand {recipe['version']}, seed {options.seed}"],
            "Models, with their revisions": _digests(recipe["models"]),
            "Inputs, with their SHA-256": _digests(recipe["inputs"]),
            "Posts behind the graph": _digests(corpus),
            "Settings": [", ".join(f"{name} = {' '.join(shareable_words(value))}" for name, value in settings.items())],
        }
        page = graph and Path(os.path.relpath(graph.resolve() / "index.html", out.expanduser().resolve()))
        return cls(
            command_line(command, options, without=("out", "fail_if")), facts, quote(page.as_posix()) if page else None
        )


def _digests(by_name: dict[str, str]) -> list[str]:
    return [f"{shareable_words(name)[0]}: {digest}" for name, digest in by_name.items()]
