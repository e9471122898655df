"""Trains a low-rank update (LoRA, Hu et al. 2022) to a generator's linear layers."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.pytorch_utils import Conv1D

from lm.models.anatomy import transformer_layers
from lm.models.checkpoints import load_config, load_model
from lm.models.devices import pick_device, uses_bf16
from lm.settings import TrainSettings

RANK = 32
_MOMENTUM = 0.85


def load_frozen(name: str, settings: TrainSettings) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A checkpoint that was saved in bf16 stays so on a GPU, which halves its memory."""
    device = pick_device(settings.device)
    half = device.type != "cpu" and uses_bf16(device, settings.precision) and load_config(name).dtype == torch.bfloat16
    model, tokenizer = load_model(name, "causal", settings.device, torch.bfloat16 if half else torch.float32)
    return model.requires_grad_(False), tokenizer


def with_lora(model: PreTrainedModel, seed: int, start: Path | None = None) -> PeftModel:
    """A new update, or the one saved in `start`. The lowest layers, which spell words out, are left alone."""
    if start:
        return PeftModel.from_pretrained(model, start, is_trainable=True)
    layers = transformer_layers(model)
    linear = {part for part in layers[len(layers) // 6 :].modules() if isinstance(part, nn.Linear | Conv1D)}
    # State-space layers hand these two's weights straight to a kernel.
    skipped = tuple(f".{owner}.{name}" for owner in ("mixer", "mamba") for name in ("out_proj", "dt_proj"))
    names = [name for name, part in model.named_modules() if part in linear and not name.endswith(skipped)]
    transposed = all(isinstance(part, Conv1D) for part in linear)
    torch.manual_seed(seed)
    config = LoraConfig(task_type="CAUSAL_LM", r=RANK, lora_alpha=RANK, target_modules=names, fan_in_fan_out=transposed)
    adapted = get_peft_model(model, config)
    # Random inputs would spread every early update over all text.
    for name, weight in adapted.named_parameters():
        if "lora_A" in name:
            weight.data *= 0.03
    return adapted


@contextmanager
def without_lora(model: nn.Module) -> Iterator[None]:
    layers = [layer for layer in model.modules() if isinstance(layer, LoraLayer)]
    for layer in layers:
        layer.enable_adapters(False)
    try:
        yield
    finally:
        for layer in layers:
            layer.enable_adapters(True)


def orthogonalised(updates: Tensor) -> Tensor:
    """Each (rank, width) matrix with its singular values set to 1, but for those near 0."""
    values, vectors = torch.linalg.eigh(updates @ updates.mT)
    scale = (values.clamp(min=0) + 1e-4 * values[:, None, -1] + 1e-30).rsqrt()
    return (vectors * scale[:, None]) @ vectors.mT @ updates


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan et al. 2024), for LoRA's factors. torch's own iterates in bf16: slow on a CPU."""

    def __init__(self, model: nn.Module, rate: float) -> None:
        groups: list[dict[str, Any]] = []
        for layer in model.modules():
            if isinstance(layer, LoraLayer):
                # In proportion to the layer's own weights, so that one rate suits every model.
                size = layer.get_parameter("base_layer.weight").float().std().item()
                groups.append({"params": layer.lora_A.parameters(), "peak": 0.09 * rate})
                groups.append({"params": layer.lora_B.parameters(), "peak": 0.45 * size * rate})
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        by_shape = defaultdict(list)
        for group in self.param_groups:
            (weight,) = group["params"]
            if weight.grad is not None:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                update = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                wide = (weight.T, update.T) if weight.shape[0] > weight.shape[1] else (weight, update)
                by_shape[wide[0].shape].append((*wide, group["lr"]))
        for shape, alike in by_shape.items():
            weights, updates, rates = zip(*alike, strict=True)
            for weight, update, rate in zip(weights, orthogonalised(torch.stack(updates)), rates, strict=True):
                weight.sub_(update, alpha=rate * shape[1] ** 0.5)
