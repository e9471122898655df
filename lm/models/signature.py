"""Tells whether a saved penalty or prompt belongs to the model in hand, whatever its name or dtype."""

from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from kg.errors import InputError


def weight_signature(model: PreTrainedModel) -> list[float]:
    """A few hundred evenly spaced values from the first, middle and last weight matrices."""
    matrices = [
        weight for name, weight in model.base_model.named_parameters() if weight.ndim == 2 and "pooler" not in name
    ]
    chosen = [matrices[0], matrices[len(matrices) // 2], matrices[-1]]
    return [value for weight in chosen for value in weight.detach().flatten()[:: weight.numel() // 61 + 1].tolist()]


def check_same_model(model: PreTrainedModel, manifest: dict[str, Any], folder: Path | str) -> None:
    """`manifest` holds the `model` name and the `signature` that the artifact was made with."""
    saved, found = torch.tensor(manifest["signature"]), torch.tensor(weight_signature(model))
    if saved.shape != found.shape or not torch.allclose(saved, found, rtol=2**-7, atol=1e-6):
        raise InputError(
            f"{folder} was made for the model {manifest['model']}, and this model has other weights. "
            "Use that model, or make it again for this one."
        )
