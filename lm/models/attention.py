"""Our attention function: scaled dot-product attention that also sees deep prompts and the decoder's cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "evenhand"

Attend = Callable[..., Tensor]
"""(layer, query, key, value, **options) to (batch, time, heads, head_dim). Pass one to a model as `attend=`."""


def layer_prompt(layer: nn.Module) -> tuple[Tensor, Tensor] | None:
    """The layer's prompt keys and values, each (heads, length, head_dim), if deep prompts are attached."""
    provide = getattr(layer, "deep_prompt", None)
    return provide() if provide else None


def _attention(
    layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    if attend := options.pop("attend", None):
        return attend(layer, query, key, value, **options), None
    if prompt := layer_prompt(layer):
        keys, values = (part.to(value.dtype).expand(len(query), -1, -1, -1) for part in prompt)
        key, value = torch.cat([keys, key], dim=2), torch.cat([values, value], dim=2)
        if mask is not None:
            mask = F.pad(mask, (keys.shape[2], 0), value=mask.dtype == torch.bool)
    return sdpa_attention_forward(layer, query, key, value, mask, **options)


def _mask(*args: Any, **options: Any) -> Tensor | None:
    # The kernel's own causal mask would count the prompts as the first tokens.
    return sdpa_mask(*args, **options | {"allow_is_causal_skip": False})


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, _mask)


@contextmanager
def our_attention(model: PreTrainedModel) -> Iterator[None]:
    """Route the model's attention through this module, and hand it back as it was."""
    previous = model.config._attn_implementation
    model.config._attn_implementation = NAME
    try:
        yield
    finally:
        model.config._attn_implementation = previous
