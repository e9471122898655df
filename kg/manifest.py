"""`manifest.json`: how every saved folder describes itself, and the check that its files are as they were written."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from kg.errors import InputError
from kg.files import file_digest, replacing

FORMAT_VERSION = 2
MANIFEST = "manifest.json"

# These are for people and other programs, who may edit or delete them.
_UNCHECKED = (
    "review.tsv",
    "stereokg.tsv",
    "history.json",
    "generation_config.json",
    ".md",
    ".html",
    ".png",
    ".ttl",
    ".graphml",
)
# These quote posts and can be large. Most readers of a graph need neither, so `intact` checks them when they are read.
_CHECKED_ON_USE = ("claims.jsonl", "other_sentences.txt")
_REMEDY = "Restore it from a copy, or repeat the command that made the folder."


class Manifest(dict[str, Any]):
    """Asked for a field that it lacks, it names the file and the field."""

    path: Path

    def __missing__(self, field: str) -> NoReturn:
        raise InputError(f"{self.path} has no field {field!r}. {_REMEDY}")


def read_manifest(folder: Path | str, kind: str | None = None) -> Manifest:
    """The folder's manifest, once the files that it lists are known to be unchanged."""
    manifest = peek_manifest(folder, kind)
    # A folder that is still being made has neither field.
    for name in manifest["files"] if "fingerprint" in manifest else ():
        if not name.endswith(_UNCHECKED + _CHECKED_ON_USE):
            _check(Path(folder) / name, manifest["files"][name])
    return manifest


def peek_manifest(folder: Path | str, kind: str | None = None, advice: str = "") -> Manifest:
    """The manifest alone, if it is ours, of this `kind` and in a format that we read. No other file is opened."""
    wanted = f"an Evenhand {kind} folder" if kind else "an Evenhand folder"
    if not Path(folder).is_dir():
        raise InputError(f"There is no folder {folder}. Expected {wanted}.")
    try:
        manifest = Manifest(json.loads((Path(folder) / MANIFEST).read_bytes()))
        manifest.path = Path(folder) / MANIFEST
        version, found, _ = int(manifest["format_version"]), manifest["kind"], manifest.get("files", {}).items()
    except (OSError, ValueError, TypeError, AttributeError):
        raise InputError(f"{folder} is not {wanted}: its {MANIFEST} is missing or unreadable.{advice}") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} has format version {version}; this Evenhand reads {FORMAT_VERSION}. Upgrade it.")
    if kind and found != kind:
        raise InputError(f"{folder} is not {wanted}: its kind is {found!r}.{advice}")
    return manifest


def manifest_or_none(folder: Path | str) -> dict[str, Any] | None:
    """The manifest alone, if this is a folder that Evenhand wrote."""
    with suppress(InputError):
        return peek_manifest(folder)
    return None


def write_manifest(folder: Path, kind: str, **details: Any) -> None:
    """Record `details`, keeping those recorded earlier."""
    earlier = peek_manifest(folder, kind) if (folder / MANIFEST).exists() else {}
    manifest = {**earlier, "format_version": FORMAT_VERSION, "kind": kind, **details}
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=1, default=str) + "\n", encoding="utf-8")


def intact(path: Path) -> Path:
    """`path`, once it is known to be as its folder's manifest lists it."""
    if digest := (manifest_or_none(path.parent) or {}).get("files", {}).get(path.name):
        _check(path, digest)
    return path


def _check(path: Path, digest: str) -> None:
    if (found := file_digest(path)) is None:
        raise InputError(f"{path} is missing. {_REMEDY}")
    if found != digest:
        raise InputError(f"{path} is damaged or was edited: it does not match its hash in {MANIFEST}. {_REMEDY}")
