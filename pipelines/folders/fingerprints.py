"""What an output was made from, by content, so that it is reused exactly when nothing has changed."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from kg.building.settings import ExecutorSettings
from kg.errors import InputError
from kg.files import file_digest
from kg.manifest import manifest_or_none
from kg.reading.sources import extension, find_files, short_names
from kg.reading.streams import rereadable
from kg.resources import DATA
from lm.models.hub import model_revision

_EXECUTOR = {field.name for field in dataclasses.fields(ExecutorSettings)}


def recipe_of(out: Path, options: Any, inputs: Iterable[Path | None], models: Iterable[str | None]) -> dict[str, Any]:
    """The settings, input hashes and model revisions for a manifest, and a fingerprint of them all."""
    paths, names = [Path(path) for path in inputs if path], [name for name in models if name]
    if out in [path.resolve() for path in [*paths, *map(Path, names)]]:
        raise InputError(f"{out} is both an input and the output. Choose another --out.")
    settings = {name: value for name, value in dataclasses.asdict(options).items() if name != "out"}
    digests = {str(path): _input_digest(path, out) for path in paths}
    revisions = {name: model_revision(name) for name in names}
    # Outputs may point at someone else's model by its path, so only a model that we made goes by content alone.
    contents = digests | {name: revision for name, revision in revisions.items() if manifest_or_none(name)}
    deciding = {name: _by_content(value, contents) for name, value in settings.items() if name not in _EXECUTOR}
    word_lists = [file_digest(path) for path in sorted(DATA.rglob("[!.]*")) if path.is_file()]
    fingerprint = _digest_of([_version(), word_lists, deciding, list(digests.values()), list(revisions.values())])
    made_from = {"settings": settings, "inputs": digests, "models": revisions}
    return {"fingerprint": fingerprint, "version": _version()} | shareable(made_from)


def shareable(value: Any) -> Any:
    """`value` as JSON holds it, with paths shortened: the folders above a file often name a person or a client."""
    if isinstance(value, dict):
        return dict(zip(shareable(list(value)), map(shareable, value.values()), strict=True))
    if isinstance(value, tuple | list):
        paths = [Path(item) for item in value if _is_path(item)]
        names = iter(short_names(paths))
        return [next(names) if _is_path(item) else shareable(item) for item in value]
    return shareable([value])[0] if _is_path(value) else value


def _is_path(value: Any) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and (Path(value).is_absolute() or value[:3] == "../"))


def _by_content(setting: Any, contents: dict[str, Any]) -> Any:
    if isinstance(setting, tuple | list):
        return [_by_content(item, contents) for item in setting]
    if isinstance(setting, str | Path) and str(setting) in contents:
        return [contents[str(setting)], extension(Path(setting))]
    return setting


def _input_digest(path: Path, out: Path) -> str | None:
    if manifest := manifest_or_none(path):
        if "files" in manifest:
            return _digest_of([manifest["fingerprint"], {name: file_digest(path / name) for name in manifest["files"]}])
        # A run is its stages. Audits only look at it, and may be written inside it.
        stages = [stage for stage in sorted(path.iterdir()) if stage.resolve() != out]
        kinds = {stage: (manifest_or_none(stage) or {}).get("kind") for stage in stages}
        if made := [_input_digest(stage, out) for stage, kind in kinds.items() if kind not in (None, "audit")]:
            return _digest_of(made)
    if manifest_or_none(path) or (path / "config.json").is_file():
        return _digest_of({file.name: file_digest(file) for file in path.iterdir()})
    files = find_files([path])
    if files == [path]:
        return file_digest(rereadable(path))
    return _digest_of([[extension(file), file_digest(rereadable(file))] for file in files])


def _digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _version() -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("evenhand")
    return None
