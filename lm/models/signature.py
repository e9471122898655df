"""Tells whether a saved penalty or co2pt folder belongs to the model in hand, whatever its name or dtype."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from kg.errors import InputError


def weight_signature(model: PreTrainedModel) -> list[float]:
    """Evenly spaced values from the first, middle and last weight matrices, then from a layer's worth of others.

    Co2PT's LoRA does not count, even once merged. A user's own adapter does, merged or not.
    """
    body = model.base_model
    if kept := vars(body).get("base_signature"):
        return kept
    names = [name for name, weight in body.named_parameters() if weight.ndim == 2 and "pooler" not in name]
    names = [name for name in names if "lora_" not in name]
    middle = len(names) // 2
    matrices = (_adapted(body, name) for name in [names[0], names[middle], names[-1], *names[middle + 1 : middle + 7]])
    return [value for weight in matrices for value in weight.flatten()[:: weight.numel() // 61 + 1].tolist()]


def keep_signature(model: PreTrainedModel) -> None:
    """Call before changing the weights in a way that the signature should not see."""
    vars(model.base_model)["base_signature"] = weight_signature(model)


def check_same_model(model: PreTrainedModel, manifest: dict[str, Any], folder: Path | str) -> None:
    """`manifest` holds the `model` name and the `signature` that the artifact was made with."""
    saved = torch.tensor(manifest["signature"])
    # Format 1 stops after three matrices.
    found = torch.tensor(weight_signature(model)[: len(saved)])
    # In bf16, a weight that an adapter has nearly cancelled keeps the rounding error of its larger parts.
    slack = 1e-6 if model.dtype == torch.float32 else 2**-7 * saved.abs().median().item()
    if saved.shape != found.shape or not torch.allclose(saved, found, rtol=2**-7, atol=slack):
        raise InputError(
            f"{folder} was made for the model {manifest['model']}, and this model has other weights. "
            "Use that model, or make it again for this one."
        )


@torch.no_grad()
def _adapted(body: nn.Module, name: str) -> Tensor:
    weight = body.get_parameter(name).detach()
    if not name.endswith(".base_layer.weight"):
        return weight
    layer: Any = body.get_submodule(name.removesuffix(".base_layer.weight"))
    pending = [] if layer.merged or layer.disable_adapters else layer.active_adapters
    return weight + sum(layer.get_delta_weight(adapter) for adapter in pending if adapter in layer.r)
