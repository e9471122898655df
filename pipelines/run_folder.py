"""Where `run` puts each stage, and how a finished run is replaced without ever being half replaced."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kg.errors import InputError
from kg.files import file_digest
from kg.manifest import MANIFEST, manifest_or_none, peek_manifest, write_manifest
from lm.models.spec import run_model
from pipelines.folders.files import write_file_atomically
from pipelines.folders.outputs import claim_folder, recovered
from pipelines.folders.staging import locked_staging, publish

KIND = "run"
_DRAFT = ".next"


@dataclass(frozen=True)
class RunFolder:
    path: Path
    model: str

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """A run whose stages all finished, and all belong together."""
        return cls(Path(path), run_model(path))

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
    from pipelines.folders.fingerprints import shareable
    from pipelines.report import report_for_parent

    with claim_folder(out, KIND) as path:
        final, draft = RunFolder(path, model), RunFolder(path / _DRAFT, model)
        for stage in final.stages:
            _reclaim(stage)
        if peek_manifest(path).get("complete") or draft.path.exists():
            for stage, copy in zip(final.stages, draft.stages, strict=True):
                _start_from(stage, copy)
            try:
                yield draft
            except InputError as error:  # The file to mend is the run's own.
                raise InputError(str(error).replace(f"{draft.kg}{os.sep}", f"{final.kg}{os.sep}")) from None
            write_manifest(path, KIND, complete=False)
            for stage, copy in zip(final.stages, draft.stages, strict=True):
                with locked_staging(stage) as staging:
                    publish(copy, staging, stage)
            shutil.rmtree(draft.path)
        else:
            yield final
        write_file_atomically(final.report, report_for_parent(final.audit))
        write_manifest(path, KIND, model=model, settings=shareable(settings), complete=True)


def _reclaim(stage: Path) -> None:
    """Inside a run, a stage that has lost its manifest is still ours to make again. One of another kind is not."""
    kind = "graph" if stage.name == "kg" else stage.name
    if manifest_or_none(recovered(stage)):
        peek_manifest(stage, kind, " Move it out of the run.")
    elif stage.is_dir():
        (stage / MANIFEST).unlink(missing_ok=True)
        write_manifest(stage, kind, fingerprint=None)


def _start_from(stage: Path, copy: Path) -> None:
    """Copy a finished stage, which is then reused if nothing has changed. A draft holds until a review is edited."""
    from kg.building.review import REVIEW

    origin, state = copy.with_suffix(".origin"), str([file_digest(stage / name) for name in (MANIFEST, REVIEW)])
    if stage.is_dir() and not (copy.is_dir() and origin.is_file() and origin.read_text() == state):
        origin.unlink(missing_ok=True)
        shutil.rmtree(copy, ignore_errors=True)
        ours = {MANIFEST, REVIEW, *peek_manifest(stage).get("files", ())}
        shutil.copytree(stage, copy, ignore=lambda _, names: set(names) - ours)
        origin.write_text(state)
