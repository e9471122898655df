"""An encoder whose pooled representations no longer hold a concept."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError
from kg.manifest import read_manifest
from lm.erasure.concepts import Concept
from lm.erasure.probes import probe_accuracy
from lm.erasure.reserving import confine
from lm.erasure.settings import ErasureSettings
from lm.models.batching import embed
from lm.models.checkpoints import load_model
from lm.models.eraser import Eraser, set_means
from lm.models.loading import load
from lm.models.packing import pack_for_inference
from lm.models.spec import ModelSpec

KIND = "erased"


@dataclass
class ErasedEncoder:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    eraser: Eraser

    @classmethod
    def from_folder(cls, folder: Path | str, device: str = "auto") -> Self:
        read_manifest(folder, KIND)
        model, tokenizer, _, eraser = load(ModelSpec(str(folder)), "none", device)
        if eraser is None:
            raise InputError(f"{folder} has lost its eraser. Run erase again.")
        return cls(model, tokenizer, eraser)

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Mean-pooled states with the concept removed, (len(texts), dim)."""
        return self.eraser(embed(self.model, self.tokenizer, texts))


def erase_concept(
    name: str, concept: Concept, settings: ErasureSettings, checkpoints: Path | None = None
) -> tuple[ErasedEncoder, list[dict[str, Any]]]:
    """The encoder, and how well new probes read the concept from held-out texts before and after."""
    model, tokenizer = load_model(name, "none", settings.device)
    if settings.rank >= model.config.hidden_size:
        raise InputError(f"--rank must be below the model's width, {model.config.hidden_size}.")
    fitted, held = concept.split(settings.seed)
    reader = pack_for_inference(copy.deepcopy(model))
    before = [embed(reader, tokenizer, part.texts) for part in (fitted, held)]
    classes, sets = torch.from_numpy(fitted.classes), torch.from_numpy(fitted.sets)
    states, stages = before, {"before": before}
    if settings.method == "leace":
        eraser = Eraser.from_leace(before[0], classes)
    elif settings.method == "projection":
        eraser = Eraser.from_projection(before[0], classes, sets, settings.rank)
    else:
        # Counterfactuals share one target. Without any, the target is what linear erasure would leave.
        paired = len(sets.unique()) < len(sets)
        targets = set_means(before[0], sets) if paired else Eraser.from_leace(before[0], classes)(before[0])
        confine(model, tokenizer, fitted, targets, settings, checkpoints)
        states = [embed(model, tokenizer, part.texts) for part in (fitted, held)]
        # Training shrinks the concept outside the reserved dimensions, but a probe needs very little of it.
        dropping = Eraser.from_reserved(model.config.hidden_size, settings.rank)
        eraser, stages["dropped"] = dropping.then_leace(states[0], classes), [dropping(part) for part in states]
    stages["after"] = [eraser(part) for part in states]
    results = [
        {"test": stage, "subset": "all", "metric": "linear" if linear else "nonlinear"}
        | asdict(probe_accuracy(vectors[0], fitted.classes, vectors[1], held.classes, linear, settings.seed))
        for stage, vectors in stages.items()
        for linear in (True, False)
    ]
    return ErasedEncoder(model, tokenizer, eraser), results
