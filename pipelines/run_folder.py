"""Where `run` puts each stage."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kg.errors import InputError
from kg.manifest import read_manifest

KIND = "run"


@dataclass(frozen=True)
class RunFolder:
    path: Path
    model: str

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """A run whose stages all finished, and all belong together."""
        manifest = read_manifest(path, KIND)
        if not manifest.get("complete"):
            raise InputError(f"The run in {path} has not finished. Repeat its command to resume it.")
        return cls(Path(path), manifest["settings"]["model"])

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
