"""PEFT adapters: merging a user's own into its base, and switching Co2PT's LoRA on and off."""

import json
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from kg.errors import InputError
from lm.models.hub import ADAPTER, ADAPTER_CONFIG

_WRAPPER = "base_model.model."


def unwrapped(model: Any) -> PreTrainedModel:
    """The model inside `torch.compile`'s and PEFT's wrappers. An adapter's layers stay in it."""
    while hasattr(model, "_orig_mod") or hasattr(model, "get_base_model"):
        if hasattr(model, "_orig_mod"):
            model = model._orig_mod
        elif model.active_peft_config.is_prompt_learning:
            raise InputError("PEFT's prompt and prefix tuning live in its wrapper, which Evenhand skips. Use a LoRA.")
        else:
            model = model.get_base_model()
    return model


def merge_adapter(model: PreTrainedModel, folder: Path) -> None:
    """Fold any PEFT adapter into the weights, whether it was trained on the body alone or under a head."""
    from peft import PeftConfig, PeftModel

    config = PeftConfig.from_pretrained(str(folder))
    if config.is_prompt_learning:
        raise InputError(f"{folder} holds PEFT's prompt or prefix tuning, which cannot be merged. Use a LoRA.")
    with safe_open(folder / ADAPTER, "pt") as file:
        names = file.keys()
    body = tuple(f"{_WRAPPER}{name}." for name, _ in model.base_model.named_children())
    target = model.base_model
    if not all(name.startswith(body) for name in names):
        target = nn.ModuleDict({model.base_model_prefix: model}) if model is model.base_model else model
    ends = model.get_input_embeddings(), model.get_output_embeddings()
    wrapped = PeftModel(target, config)
    if ends[1] and ends != (model.get_input_embeddings(), model.get_output_embeddings()):
        # Where the input and output layers share weights, an update to one must not reach the other.
        ends[1].weight, model.config.tie_word_embeddings = nn.Parameter(ends[1].weight.detach().clone()), False
    found = wrapped.load_adapter(str(folder), "default")
    # The body alone has no use for a head's weights.
    headless = isinstance(target, nn.ModuleDict)
    if strays := found.missing_keys or ([] if headless else found.unexpected_keys):
        raise InputError(f"The adapter {folder} does not fit this {model.config.model_type} model at {strays[0]}.")
    wrapped.merge_and_unload()
    model.requires_grad_(True)


class Lora:
    """Low-rank updates to the body's linear layers. Unless merged, hooks add them, and the weights stay as they are."""

    def __init__(self, factors: dict[str, tuple[Tensor, Tensor]]) -> None:
        self.factors = factors
        """By layer: (inputs, rank) and (rank, outputs), the second one scaled."""
        self.merged = False
        self._hooks: list[RemovableHandle] = []

    @classmethod
    def from_folder(cls, folder: Path, model: PreTrainedModel) -> Self:
        if not (folder / ADAPTER).is_file():
            return cls({})
        config, tensors = json.loads((folder / ADAPTER_CONFIG).read_bytes()), load_file(folder / ADAPTER)
        downs = [name for name in tensors if name.endswith(".lora_A.weight")]
        if 2 * len(downs) != len(tensors) or config.get("alpha_pattern"):
            raise InputError(f"{folder} holds more than a plain LoRA. Give it as the model, not as --co2pt.")
        factors = {}
        for name in downs:
            down, up = (tensors[key].float().T.to(model.device) for key in (name, name.replace("lora_A", "lora_B")))
            layer = name.removeprefix(_WRAPPER).removeprefix(f"{model.base_model_prefix}.")
            scale = config["lora_alpha"] / len(up) ** (0.5 if config.get("use_rslora") else 1)
            factors[layer.removesuffix(".lora_A.weight")] = down, scale * up
        return cls(factors)

    @torch.no_grad()
    def merge(self, body: nn.Module) -> None:
        for name, (down, up) in self.factors.items():
            layer: Any = body.get_submodule(name)
            layer.weight.copy_(layer.weight + (down @ up if isinstance(layer, Conv1D) else (down @ up).T))
        self.merged = True

    def switch(self, body: nn.Module, on: bool) -> None:
        """A merged update is switched off by subtracting it."""
        while self._hooks:
            self._hooks.pop().remove()
        if sign := on - self.merged:
            for name, (down, up) in self.factors.items():
                self._hooks.append(body.get_submodule(name).register_forward_hook(partial(_update, down, sign * up)))


def _update(down: Tensor, up: Tensor, _layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    return output + inputs[0] @ down.to(inputs[0]) @ up.to(output)
