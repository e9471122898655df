"""The hidden, locked folder where an output is made, and the steps that put the result in its place."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path

from kg.errors import InputError
from kg.files import file_digest, sync
from kg.manifest import MANIFEST, peek_manifest
from kg.progress import log
from pipelines.folders.files import explaining_a_full_disk

_LITTER = (".partial", ".DS_Store", ".gitkeep")


@contextmanager
def locked_staging(out: Path, kind: str | None = None) -> Iterator[Path]:
    """Lock `out`, finish any interrupted `publish`, and check that it is new or one of our folders of this `kind`."""
    from filelock import FileLock, Timeout

    if blocker := next((path for path in (out, *out.parents) if path.exists() and not path.is_dir()), None):
        raise InputError(f"{blocker} is a file, and --out needs a folder. Choose another.")
    # Beside `out`; or inside it, where only that shares its disk and permissions, as with a mounted volume.
    is_cut_off = out.is_dir() and (os.path.ismount(out) or not os.access(out.parent, os.W_OK))
    staging = (out if is_cut_off else out.parent) / f".{out.name}.partial"
    created = [staging, *takewhile(lambda parent: not parent.exists(), staging.parents)]
    try:
        with explaining_a_full_disk(out), FileLock(staging / "lock", timeout=0):
            try:
                _install(staging / "ready", out)
                if kind and out.exists() and not all(path.name.endswith(_LITTER) for path in out.iterdir()):
                    peek_manifest(out, kind, " It was not overwritten: choose a new or empty folder for --out.")
                yield staging
            finally:
                with suppress(OSError):
                    (staging / "lock").unlink()
    except Timeout:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    finally:
        with suppress(OSError):
            for folder in created:
                folder.rmdir()


def files_of(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def publish(result: Path, staging: Path, out: Path) -> None:
    """Put the finished `result` in place of what we wrote to `out` before, and leave other files where they are.

    One rename commits it. From then on, whoever next locks `out` completes the move.
    """
    for name in files_of(result):
        shutil.copymode(result / MANIFEST, result / name)  # safetensors ignores the umask, and writes for one user.
        sync(result / name)
    try:
        result.rename(staging / "ready")
        _install(staging / "ready", out)
    except KeyboardInterrupt:
        _install(staging / "ready", out)
        raise


def _install(ready: Path, out: Path) -> None:
    """Safe to repeat from any point. The manifest leaves first and arrives last, so no reader accepts a mixture."""
    if ready.is_dir() and not out.exists():
        ready.rename(out)
    if (ready / MANIFEST).exists():
        new, retired = peek_manifest(ready)["files"], ready / ".retired"
        if (out / MANIFEST).exists():
            (out / MANIFEST).replace(retired)
        old = json.loads(retired.read_bytes()).get("files", {}) if retired.exists() else {}
        for name in sorted(old.keys() - new.keys()):
            _retire(out, name, [old[name]])
        for name in [name for name in [*new, MANIFEST] if (ready / name).exists()]:
            _retire(out, name, [old.get(name), new.get(name)])
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (ready / name).replace(out / name)
    shutil.rmtree(ready, ignore_errors=True)


def _retire(out: Path, name: str, ours: list[str | None]) -> None:
    """Remove a file that we wrote, but keep a user's. A manifest may come from anyone, so stay inside `out`."""
    path = out / name
    if not (path.is_file() and path.parent.resolve().is_relative_to(out.resolve())):
        return
    if path.suffix != ".safetensors" and file_digest(path) not in ours:
        copies = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
        copy = path.rename(next(copy for copy in copies if not copy.exists()))
        log.warning("%s is being replaced. Your version is kept as %s.", path, copy)
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (out / folder).rmdir()
