"""The hidden, locked folder where an output is made, and the steps that put the result in its place."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from kg.errors import InputError
from kg.files import file_digest, sync
from kg.manifest import MANIFEST, manifest_or_none, peek_manifest
from kg.progress import log

_READY, _RETIRED = "ready", "retired.json"


def staging_folder(out: Path) -> Path:
    """Beside `out`; or inside it, where only that shares its disk and permissions, as with a mounted volume."""
    is_cut_off = out.is_dir() and (out.is_mount() or not os.access(out.parent, os.W_OK))
    return (out if is_cut_off else out.parent) / f".{out.name}.partial"


@contextmanager
def locked_staging(out: Path, kind: str) -> Iterator[Path]:
    """Lock `out`, finish any interrupted `publish`, and check that it is ours. Empty folders are tidied away after."""
    staging = staging_folder(out)
    if blocker := next((path for path in (out, *out.parents) if path.exists() and not path.is_dir()), None):
        raise InputError(f"{blocker} is a file, and --out needs a folder. Choose another.")
    created = [staging, *takewhile(lambda parent: not parent.exists(), staging.parents)]
    staging.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(staging / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    try:
        with lock:
            try:
                _install(staging, out)
                _check_ours(out, kind)
                yield staging
            finally:
                with suppress(OSError):
                    (staging / "lock").unlink()
    finally:
        with suppress(OSError):
            for folder in created:
                folder.rmdir()


def _check_ours(out: Path, kind: str) -> None:
    if not out.exists() or all(
        path.name in (staging_folder(out).name, ".DS_Store", ".gitkeep") for path in out.iterdir()
    ):
        return
    try:
        peek_manifest(out, kind)
    except InputError as error:
        raise InputError(f"{error} It was not overwritten: choose a new or empty folder for --out.") from None


def files_of(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)


def publish(result: Path, out: Path, inputs: list[Path]) -> None:
    """Put the finished `result` in place of what we wrote to `out` before, and leave other files where they are.

    One rename commits it. From then on, whoever next locks `out` completes the move.
    """
    for path in [*files_of(result), result / MANIFEST]:
        sync(path)
    staging = result.parent
    _back_up(out, result, inputs)
    try:
        result.rename(staging / _READY)
        _install(staging, out)
    except KeyboardInterrupt:
        _install(staging, out)
        raise


def _back_up(out: Path, result: Path, inputs: list[Path]) -> None:
    """Copy what is about to be replaced and cannot be made again: a user's edits, or this very run's input."""
    ours = (manifest_or_none(out) or {}).get("files", {})
    for name in sorted({*ours, *peek_manifest(result)["files"]}):
        path = out / name
        if not path.is_file() or path.suffix == ".safetensors":
            continue
        digest = file_digest(path)
        if digest != file_digest(result / name) and (digest != ours.get(name) or path in inputs):
            copies = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
            copy = shutil.copy2(path, next(copy for copy in copies if not copy.exists()))
            log.warning("%s is being replaced. Your version is kept as %s.", path, copy)


def _install(staging: Path, out: Path) -> None:
    """Safe to repeat from any point. The manifest leaves first and arrives last, so no reader accepts a mixture."""
    ready, retired = staging / _READY, staging / _RETIRED
    if ready.is_dir() and not out.exists():
        ready.rename(out)
    if (ready / MANIFEST).exists():
        if (out / MANIFEST).exists():
            (out / MANIFEST).replace(retired)
        if retired.exists():
            _remove(out, json.loads(retired.read_bytes()).get("files", {}))
            retired.unlink()
        for path in [*files_of(ready), ready / MANIFEST]:
            target = out / path.relative_to(ready)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    shutil.rmtree(ready, ignore_errors=True)


def _remove(out: Path, names: dict[str, str]) -> None:
    """A manifest may come from anyone, so nothing outside `out` is touched."""
    for path in (out / name for name in names):
        if path.parent.resolve().is_relative_to(out) and path.is_file():
            path.unlink()
        with suppress(OSError):
            for folder in takewhile(lambda parent: out in parent.resolve().parents, path.parents):
                folder.rmdir()
