"""Deep prompts: keys and values that every attention layer of a frozen model sees before the text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from kg.errors import InputError
from kg.manifest import read_manifest, write_manifest
from lm.models import attention
from lm.models.checkpoints import portable_name
from lm.models.signature import check_same_model, weight_signature

KIND = "co2pt"
_WEIGHTS = "prompts.safetensors"


class DeepPrompts(nn.Module):
    """`prefix`: (layers, 2, key-value heads, length, head_dim), keys first. Prompts take up no positions."""

    def __init__(self, prefix: Tensor) -> None:
        super().__init__()
        self.prefix = nn.Parameter(prefix)
        self.active = True

    @classmethod
    def from_tokens(cls, model: PreTrainedModel, token_ids: Tensor) -> Self:
        """Start from the model's own keys and values for `token_ids`, (length,)."""
        return cls(torch.stack(list(_trace(model, token_ids).values())).float())

    @classmethod
    def from_folder(cls, folder: Path | str, model: PreTrainedModel) -> Self:
        """Load the prompts that `co2pt` made for this model, and attach them to it."""
        check_same_model(model, read_manifest(folder, KIND), folder)
        if not (Path(folder) / _WEIGHTS).is_file():
            raise InputError(f"{folder} has no {_WEIGHTS}. Run co2pt again.")
        prompts = cls(load_file(Path(folder) / _WEIGHTS)["prefix"]).requires_grad_(False)
        return prompts.attach(model)

    def save(self, folder: Path, model: PreTrainedModel, name: str) -> None:
        save_file({"prefix": self.prefix.detach().contiguous()}, folder / _WEIGHTS)
        write_manifest(folder, KIND, model=portable_name(name), signature=weight_signature(model))

    def attach(self, model: PreTrainedModel) -> Self:
        """From now on every forward pass of `model` sees these prompts. Its weights are untouched."""
        self.to(model.device)
        for index, layer in enumerate(_trace(model, torch.zeros(1, dtype=torch.long))):
            layer.__dict__["deep_prompt"] = partial(self._of_layer, index)
        model.config._attn_implementation = attention.NAME
        return self

    @contextmanager
    def disabled(self) -> Iterator[None]:
        """The bare model, for the length of the block."""
        previous, self.active = self.active, False
        try:
            yield
        finally:
            self.active = previous

    def _of_layer(self, index: int) -> tuple[Tensor, ...] | None:
        return self.prefix[index].unbind() if self.active else None


@torch.no_grad()
def _trace(model: PreTrainedModel, token_ids: Tensor) -> dict[nn.Module, Tensor]:
    """Each attention layer, in order, with its keys and values. Running the model finds them in any family."""
    seen: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, scaling: float | None) -> Tensor:
        seen[layer] = torch.cat([key, value])
        return attention.sdpa_attention_forward(layer, query, key, value, None, scaling=scaling)[0]

    with attention.our_attention(model):
        model.base_model(input_ids=token_ids[None].to(model.device), attend=record)
    if not seen:
        raise InputError(f"Deep prompts do not support {model.config.model_type} models.")
    return seen
