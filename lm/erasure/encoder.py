"""An encoder whose pooled representations no longer hold a concept."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError
from kg.manifest import read_manifest
from lm.erasure.concepts import Concept
from lm.erasure.probes import probe_rows
from lm.erasure.settings import ErasureSettings
from lm.models.batching import embed
from lm.models.checkpoints import load_model
from lm.models.eraser import Eraser, set_means
from lm.models.loading import load
from lm.models.packing import pack_for_inference
from lm.models.spec import ModelSpec

KIND = "erased"
_HELD_SHARE = 1 / 3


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
    name: str, texts: Sequence[str], concept: Concept, settings: ErasureSettings, checkpoints: Path | None = None
) -> tuple[ErasedEncoder, list[dict[str, Any]]]:
    """The encoder, and how well new probes read the concept before and after, from texts that the eraser never saw."""
    if ModelSpec(name).eraser:
        raise InputError(f"{name} has an eraser already, which a second would replace. Start from its base model.")
    model, tokenizer = load_model(name, "none", settings.device)
    if settings.rank >= model.config.hidden_size:
        raise InputError(f"--rank must be below the model's width, {model.config.hidden_size}.")
    every_set = np.array(concept.sets or range(len(texts)))
    numbers = np.random.default_rng(settings.seed).permutation(np.unique(every_set))
    held = np.isin(every_set, numbers[: round(_HELD_SHARE * len(numbers))])
    parts = [[texts[row] for row in np.flatnonzero(side).tolist()] for side in (~held, held)]
    classes, sets = torch.from_numpy(concept.classes[~held]), torch.from_numpy(every_set[~held])

    def probe(stage: str, vectors: Tensor) -> list[dict[str, Any]]:
        rows = probe_rows(vectors, concept.classes[held], every_set[held], settings.seed)
        if not rows or len(classes.unique()) < 2:
            raise InputError(f"{len(texts)} texts show {concept.name!r}: too few to erase it and then probe for it.")
        return [{"test": stage, "subset": "all"} | row for row in rows]

    is_trained = settings.method not in ("leace", "projection")
    reader = pack_for_inference(copy.deepcopy(model) if is_trained else model, reorder=False)
    states = before = [embed(reader, tokenizer, part) for part in parts]
    results = probe("before", before[1])
    if settings.method == "leace":
        eraser = Eraser.from_leace(before[0], classes)
    elif settings.method == "projection":
        eraser = Eraser.from_projection(before[0], classes, sets, settings.rank)
    else:
        from lm.erasure.reserving import confine

        # Counterfactuals share one target. Without any, the target is what linear erasure would leave.
        paired = len(sets.unique()) < len(sets)
        targets = set_means(before[0], sets) if paired else Eraser.from_leace(before[0], classes)(before[0])
        confine(model, tokenizer, parts[0], classes, targets, settings, checkpoints)
        states = [embed(model, tokenizer, part) for part in parts]
        # Training shrinks the concept outside the reserved dimensions, but a probe needs very little of it.
        dropping = Eraser.from_reserved(model.config.hidden_size, settings.rank)
        eraser = dropping.then_leace(states[0], classes)
        results += probe("dropped", dropping(states[1]))
    return ErasedEncoder(model, tokenizer, eraser), results + probe("after", eraser(states[1]))
