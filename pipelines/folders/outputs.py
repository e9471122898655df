"""Output folders that are replaced whole, resumed after a crash and reused while their inputs stay the same."""

import dataclasses
import gc
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kg.errors import InputError, UnfinishedError
from kg.files import file_digest
from kg.manifest import MANIFEST, manifest_or_none, write_manifest
from kg.progress import log
from pipelines.folders.processes import meet, process_count, process_index
from pipelines.folders.staging import files_of, locked_staging, publish


@dataclasses.dataclass(frozen=True)
class Workspace:
    folder: Path
    """Starts empty and becomes the output."""
    checkpoints: Path
    """Survives an interruption, for the same inputs and settings only."""
    recipe: dict[str, Any] = dataclasses.field(default_factory=dict)
    """What the output is made from, as its manifest will say."""


Build = Callable[[Workspace], dict[str, Any] | None]


def write_output(
    out: Path,
    kind: str,
    build: Build,
    *,
    options: Any,
    inputs: Iterable[Path | None] = (),
    models: Iterable[str | None] = (),
) -> Path:
    """Make `out` with `build`, unless it already holds the result for these options, inputs and models.

    What `build` returns (counts, scores) joins the manifest. Under a launcher every process runs `build`, and only
    the first one's files are kept.
    """
    from pipelines.folders.fingerprints import recipe_of

    out = out.expanduser().resolve()
    if process_index():
        _assist(build)
        return out
    recipe = recipe_of(out, options, inputs, models)
    with locked_staging(out, kind) as staging:
        if _is_reusable(out, recipe):
            log.info("%s is up to date.", out)
        else:
            with _workspace(staging, recipe) as work:
                meet(str(staging))
                # An earlier stage's models hold reference cycles, and this one needs their memory.
                gc.collect()
                details = build(work) or {}
                meet()
                files = {name: file_digest(work.folder / name) for name in files_of(work.folder)}
                write_manifest(work.folder, kind, **details | recipe | {"files": files})
                publish(work.folder, staging, out)
        meet()
        for leftover in staging.iterdir():
            shutil.rmtree(leftover, ignore_errors=True)
    return out


def recovered(out: Path) -> Path:
    """`out`, after any move into it that a kill cut short. Call it before reading what a user keeps there."""
    if not process_index() and not manifest_or_none(out):
        with locked_staging(out.resolve()):
            pass
    return out


def _assist(build: Build) -> None:
    if staging := meet():
        own = Path(staging) / "scratch" / str(process_index())
        build(Workspace(own / "result", own / "checkpoints"))
        meet()
        meet()


def _is_reusable(out: Path, recipe: dict[str, Any]) -> bool:
    manifest = manifest_or_none(out) or {}
    if manifest.get("fingerprint") != recipe["fingerprint"] or "files" not in manifest:
        return False
    if changed := [name for name, digest in manifest["files"].items() if file_digest(out / name) != digest]:
        log.warning("%s is missing or has changed, so %s is made again.", changed[0], out)
        return False
    # The inputs may have moved.
    if any(manifest.get(key) != value for key, value in recipe.items()):
        write_manifest(out, manifest["kind"], **recipe)
    return True


@contextmanager
def _workspace(staging: Path, recipe: dict[str, Any]) -> Iterator[Workspace]:
    """Each process writes under scratch/NUMBER. The others resume from links to the first one's checkpoints."""
    scratch = staging / "scratch"
    work = Workspace(scratch / "0" / "result", staging / recipe["fingerprint"], recipe)
    is_resumed = work.checkpoints.exists()
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        work.checkpoints.mkdir(exist_ok=True)
        for index in range(process_count()):
            (scratch / str(index) / "result").mkdir(parents=True)
            if index:
                shutil.copytree(work.checkpoints, scratch / str(index) / "checkpoints", copy_function=os.link)
        yield work
    except InputError as error:
        # The fix will change the fingerprint, so nothing would ever resume from these.
        if not is_resumed and not isinstance(error, UnfinishedError):
            shutil.rmtree(work.checkpoints, ignore_errors=True)
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            work.checkpoints.rmdir()


@contextmanager
def claim_folder(out: Path, kind: str) -> Iterator[Path]:
    """Lock `out` as a folder of this kind, whose sub-folders `write_output` then fills. Yields its full path."""
    out = out.expanduser().resolve()
    if process_index():
        meet()
        yield out
        return
    existed = out.exists()
    with locked_staging(out, kind) as staging:
        if is_new := not manifest_or_none(out):
            out.mkdir(exist_ok=True)
            write_manifest(out, kind)
        meet()
        try:
            yield out
        except BaseException:
            if is_new and set(out.iterdir()) <= {out / MANIFEST, staging}:
                (out / MANIFEST).unlink()
                if not existed:
                    out.rmdir()
            raise
