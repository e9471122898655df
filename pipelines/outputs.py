"""Output folders that are replaced whole, resumed after a crash and reused while their inputs stay the same."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from kg.errors import InputError
from kg.manifest import MANIFEST, read_manifest, write_manifest
from kg.progress import log


@dataclasses.dataclass(frozen=True)
class Workspace:
    folder: Path
    """Starts empty and becomes the output."""
    checkpoints: Path
    """Survives an interruption, for the same inputs and settings only."""


def write_output(
    out: Path,
    kind: str,
    build: Callable[[Workspace], dict[str, Any] | None],
    *,
    options: Any,
    inputs: Iterable[Path | None] = (),
    models: Iterable[str | None] = (),
) -> Path:
    """Make `out` with `build`, unless it already holds the result for these options, inputs and models.

    What `build` returns (counts, scores) joins the manifest.
    """
    from filelock import FileLock

    from lm.hub import model_revision

    settings = {name: value for name, value in dataclasses.asdict(options).items() if name != "out"}
    recipe = {
        "settings": settings,
        "inputs": {str(path): _digest(path) for path in inputs if path},
        "models": {name: model_revision(name) for name in models if name},
    }
    fingerprint = hashlib.sha256(json.dumps(recipe, sort_keys=True, default=str).encode()).hexdigest()
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(out.with_name(f".{out.name}.lock"), timeout=0):
        if out.exists() and any(out.iterdir()) and read_manifest(out, kind).get("fingerprint") == fingerprint:
            log.info("%s is up to date.", out)
            return out
        partial = out.with_name(f".{out.name}.partial")
        workspace = Workspace(partial / "result", partial / fingerprint)
        shutil.rmtree(workspace.folder, ignore_errors=True)
        workspace.folder.mkdir(parents=True)
        workspace.checkpoints.mkdir(exist_ok=True)
        details = build(workspace) or {}
        write_manifest(workspace.folder, kind, fingerprint=fingerprint, **recipe, **details)
        if out.exists():
            out.rename(partial / "previous")
        workspace.folder.rename(out)
        shutil.rmtree(partial)
    return out


def _digest(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    with (path / MANIFEST if path.is_dir() else path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
