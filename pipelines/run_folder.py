"""Where `run` puts each stage, and how a finished run is replaced without ever being half replaced."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kg.errors import InputError
from kg.manifest import MANIFEST, peek_manifest, write_manifest

KIND = "run"
_DRAFT = ".next"


@dataclass(frozen=True)
class RunFolder:
    path: Path
    model: str

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """A run whose stages all finished, and all belong together."""
        manifest = peek_manifest(path, KIND)
        if not manifest.get("complete"):
            raise InputError(f"The run in {path} has not finished. Repeat its command to resume it.")
        return cls(Path(path), manifest["model"])

    @property
    def kg(self) -> Path:
        return self.path / "kg"

    @property
    def encoder(self) -> Path:
        return self.path / "encoder"

    @property
    def co2pt(self) -> Path:
        return self.path / "co2pt"

    @property
    def penalty(self) -> Path:
        return self.path / "penalty"

    @property
    def audit(self) -> Path:
        return self.path / "audit"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def stages(self) -> list[Path]:
        return [self.kg, self.encoder, self.co2pt, self.penalty, self.audit]


@contextmanager
def writing_run(out: Path, model: str, settings: dict[str, Any]) -> Iterator[RunFolder]:
    """Where to make the stages. Over a finished run that is a draft, so the run stays usable until all are done."""
    from pipelines.folders.files import write_file_atomically
    from pipelines.folders.outputs import claim_folder
    from pipelines.report import report_for_parent

    with claim_folder(out, KIND) as path:
        final, draft = RunFolder(path, model), RunFolder(path / _DRAFT, model)
        if peek_manifest(path).get("complete"):
            for stage, copy in zip(final.stages, draft.stages, strict=True):
                _copy_stage(stage, copy)
            yield draft
            write_manifest(path, KIND, complete=False)
            for stage, copy in zip(final.stages, draft.stages, strict=True):
                _replace_stage(stage, copy)
        else:
            yield final
        shutil.rmtree(draft.path, ignore_errors=True)
        write_file_atomically(final.report, report_for_parent(final.audit))
        write_manifest(path, KIND, model=model, settings=settings, complete=True)


def _copy_stage(stage: Path, copy: Path) -> None:
    """Start the draft from the finished stage, which is then reused if nothing has changed."""
    from kg.building.review import REVIEW

    if (stage / MANIFEST).is_file() and not copy.exists():
        ours = {MANIFEST, *peek_manifest(stage).get("files", ())}
        partial = copy.with_suffix(".copying")
        shutil.copytree(stage, partial, ignore=lambda _, names: set(names) - ours, dirs_exist_ok=True)
        partial.rename(copy)
    if (stage / REVIEW).is_file() and copy.is_dir():
        shutil.copy2(stage / REVIEW, copy / REVIEW)


def _replace_stage(stage: Path, copy: Path) -> None:
    from pipelines.folders.staging import locked_staging, publish

    with locked_staging(stage, peek_manifest(copy)["kind"]) as staging:
        shutil.rmtree(staging / "result", ignore_errors=True)
        publish(copy.rename(staging / "result"), stage, [])
