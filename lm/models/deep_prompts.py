"""What Co2PT attaches to a frozen model: keys and values that attention sees before the text, a LoRA, or both."""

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
from lm.models.adapters import Lora, unwrapped
from lm.models.hub import ADAPTER, portable_name
from lm.models.signature import check_same_model, keep_signature, weight_signature
from lm.models.spec import PROMPTS

KIND = "co2pt"


class DeepPrompts(nn.Module):
    """`prefix`: (layers, 2, key-value heads, length, head_dim), keys first, or empty. Prompts take up no positions."""

    def __init__(self, prefix: Tensor, lora: Lora | None = None) -> None:
        super().__init__()
        self.prefix, self.lora = nn.Parameter(prefix), lora or Lora({})
        self.active = True
        # In a list, so that torch does not take the model for a part of the prompts.
        self._models: list[PreTrainedModel] = []

    @classmethod
    def from_tokens(cls, model: PreTrainedModel, token_ids: Tensor) -> Self:
        """Start from the model's own keys and values for `token_ids`, (length,)."""
        return cls(torch.stack(list(_trace(model, token_ids).values())).float())

    @classmethod
    def from_folder(cls, folder: Path | str, model: PreTrainedModel, merge: bool = False) -> Self:
        """Attach what `co2pt` made for this model. Its weights are untouched, unless a LoRA is to `merge` into them."""
        folder, model = Path(folder), unwrapped(model)
        check_same_model(model, read_manifest(folder, KIND), folder)
        if not ((folder / PROMPTS).is_file() or (folder / ADAPTER).is_file()):
            raise InputError(f"{folder} has neither {PROMPTS} nor {ADAPTER}. Run co2pt again.")
        prefix = load_file(folder / PROMPTS)["prefix"] if (folder / PROMPTS).is_file() else torch.empty(0)
        lora = Lora.from_folder(folder, model)
        if merge and lora.factors:
            keep_signature(model)
            lora.merge(model.base_model)
        return cls(prefix, lora).requires_grad_(False).attach(model)

    def save(self, folder: Path, model: PreTrainedModel, name: str) -> None:
        save_file({"prefix": self.prefix.detach().contiguous()}, folder / PROMPTS)
        write_manifest(folder, KIND, model=portable_name(name), signature=weight_signature(model))

    def attach(self, model: PreTrainedModel) -> Self:
        """From now on every forward pass of `model` sees these, in place of any that it carried."""
        carry(model, None)
        self.detach()
        self.to(model.device)
        self._models, self._attention = [model], model.config._attn_implementation
        if len(self.prefix):
            for index, layer in enumerate(_trace(model, torch.zeros(1, dtype=torch.long))):
                vars(layer)["deep_prompt"] = partial(self._of_layer, index)
            model.config._attn_implementation = attention.NAME
        vars(model.base_model)[KIND] = self
        self._switch(self.active)
        return self

    def detach(self) -> None:
        """Give the model back as it was."""
        while self._models:
            model = self._models.pop()
            self.lora.switch(model.base_model, False)
            model.config._attn_implementation = self._attention
            del vars(model.base_model)[KIND]
            for layer in model.modules():
                vars(layer).pop("deep_prompt", None)

    @contextmanager
    def disabled(self) -> Iterator[None]:
        """The bare model, for the length of the block."""
        previous = self.active
        self._switch(False)
        try:
            yield
        finally:
            self._switch(previous)

    def _switch(self, on: bool) -> None:
        self.active = on
        for model in self._models:
            self.lora.switch(model.base_model, on)

    def _of_layer(self, index: int) -> tuple[Tensor, ...] | None:
        return self.prefix[index].unbind() if self.active else None


def carried(model: PreTrainedModel) -> DeepPrompts | None:
    return vars(model.base_model).get(KIND)


def carry(model: PreTrainedModel, prompts: DeepPrompts | None) -> None:
    """Have `model` carry these and no others. It costs nothing if that is so already."""
    present = carried(model)
    if prompts and prompts is not present:
        prompts.attach(model)
    elif present and not prompts:
        present.detach()


@torch.no_grad()
def _trace(model: PreTrainedModel, token_ids: Tensor) -> dict[nn.Module, Tensor]:
    """Each attention layer, in order, with its keys and values. Running the model finds them in any family."""
    seen: dict[nn.Module, Tensor] = {}

    def record(
        layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, scaling: float | None = None, **_: object
    ) -> Tensor:
        seen[layer] = torch.cat([key, value])
        return attention.sdpa_attention_forward(layer, query, key, value, None, scaling=scaling)[0]

    with attention.our_attention(model):
        model.base_model(input_ids=token_ids[None].to(model.device), attend=record)
    if not seen:
        raise InputError(f"Deep prompts do not support {model.config.model_type} models.")
    return seen
