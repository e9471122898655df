"""`manifest.json`: how every saved folder describes itself."""

import json
from pathlib import Path
from typing import Any

from kg.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def read_manifest(folder: Path | str, kind: str | None = None) -> dict[str, Any]:
    """The folder's manifest, once it is known to be ours, of this `kind` and in a format we can read."""
    wanted = f"an Evenhand {kind} folder" if kind else "an Evenhand folder"
    if not Path(folder).is_dir():
        raise InputError(f"There is no folder {folder}. Expected {wanted}.")
    try:
        manifest = json.loads((Path(folder) / MANIFEST).read_text(encoding="utf-8"))
        version, found = int(manifest["format_version"]), manifest["kind"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is not {wanted}: its {MANIFEST} is missing or unreadable.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} has format version {version}; this Evenhand reads {FORMAT_VERSION}. Upgrade it.")
    if kind and found != kind:
        raise InputError(f"{folder} is not {wanted}: its kind is {found!r}.")
    return manifest


def write_manifest(folder: Path, kind: str, **details: Any) -> None:
    """Record `details`, keeping those recorded earlier."""
    path = folder / MANIFEST
    earlier = read_manifest(folder, kind) if path.exists() else {}
    manifest = {"format_version": FORMAT_VERSION, "kind": kind} | earlier | details
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(manifest, indent=1, default=str) + "\n", encoding="utf-8")
    draft.replace(path)
