"""Says which model is meant: a base, and what is attached to it. Imports nothing heavy."""

import hashlib
import json
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Self

from kg.errors import InputError
from kg.files import file_digest
from kg.manifest import manifest_or_none, peek_manifest, read_manifest
from lm.models.hub import ADAPTER

PROMPTS, ERASER = "prompts.safetensors", "eraser.safetensors"

Folder = Path | str | None


@dataclass(frozen=True)
class ModelSpec:
    model: str
    """The base: a checkpoint, or a PEFT adapter that names one. By hub name or folder."""
    co2pt: Path | None = None
    """A folder from co2pt: a LoRA, deep prompts or both."""
    penalty: Path | None = None
    _: KW_ONLY
    adapter: Path | None = None
    """A PEFT adapter of the user's own. Merged into `model`, it is part of the base."""

    @classmethod
    def open(
        cls,
        model: Folder = None,
        *,
        run: Folder = None,
        co2pt: Folder = None,
        penalty: Folder = None,
        adapter: Folder = None,
    ) -> Self:
        """`model` is a name or any folder of ours. A part that is given takes the place of the one a folder names."""
        kind = (manifest_or_none(model) or {}).get("kind") if model else None
        if kind == "run" and not run:
            model, run = None, model
        elif kind == "co2pt" and not co2pt:
            model, co2pt = None, model
        elif kind == "penalty" and not penalty:
            model, penalty = None, model
        if run:
            model = model or run_model(run)
            co2pt, penalty = co2pt or Path(run, "co2pt"), penalty or Path(run, "penalty")
        for folder, kind in ((co2pt, "co2pt"), (penalty, "penalty")):
            if folder:
                manifest = read_manifest(folder, kind)
                model = model or manifest["model"]
        return cls(str(model or ""), _path(co2pt), _path(penalty), adapter=_path(adapter))

    @property
    def eraser(self) -> Path | None:
        """Its file, for a base that `erase` or `causalm` made. A co2pt folder keeps a copy of its base's."""
        return next(filter(Path.is_file, (Path(folder, ERASER) for folder in (self.co2pt, self.model) if folder)), None)

    def bare(self) -> Self:
        return replace(self, co2pt=None, penalty=None)

    def check(self) -> None:
        """All that can be checked without loading weights."""
        if self.co2pt:
            read_manifest(self.co2pt, "co2pt")
        if self.penalty:
            _check_fitted_with(self.penalty, self.co2pt)


def run_model(run: Path | str) -> str:
    """The base of a run whose stages all finished, and all belong together."""
    manifest = peek_manifest(run, "run")
    if not manifest.get("complete"):
        raise InputError(f"The run in {run} has not finished. Repeat its command to resume it.")
    return manifest["model"]


def co2pt_digest(folder: Folder) -> str | None:
    """Names a co2pt folder by its weights, wherever it lies."""
    return _digest([file_digest(Path(folder, name)) for name in (ADAPTER, PROMPTS)]) if folder else None


def _check_fitted_with(penalty: Path, co2pt: Path | None) -> None:
    """A penalty reads the model's states, which co2pt changes."""
    manifest = read_manifest(penalty, "penalty")
    wanted, found = manifest.get("co2pt"), co2pt_digest(co2pt)
    if "co2pt" not in manifest:
        # Format 1 has it among the inputs, as a digest of that folder's manifest.
        wanted = manifest.get("inputs", {}).get(manifest.get("settings", {}).get("co2pt"))
        found = _digest([peek_manifest(co2pt).get(field) for field in ("fingerprint", "files")]) if co2pt else None
    if wanted != found:
        if not co2pt:
            raise InputError(f"{penalty} was fitted with a co2pt folder. Give that one as --co2pt, or use --run.")
        fault = f"with another co2pt folder than {co2pt}" if wanted else "without a co2pt folder"
        raise InputError(f"{penalty} was fitted {fault}. Run fit_penalty again with --co2pt {co2pt}.")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _path(folder: Folder) -> Path | None:
    return Path(folder) if folder else None
