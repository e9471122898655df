"""Where deep prompts start. Both ways freeze the model and attach the prompts to it."""

from typing import Any

import torch
from accelerate.utils import send_to_device
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError
from kg.resources import data_lines
from lm.models.anatomy import context_length
from lm.models.attention import our_attention, sdpa_attention_forward
from lm.models.batching import spread_positions
from lm.models.deep_prompts import DeepPrompts

_MARGIN, _SLACK, _ROUNDS = 12.0, 2.0, 9
_TEXTS, _TOKENS = 64, 16


def neutral_prompts(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, length: int) -> DeepPrompts:
    """The model's own keys and values for neutral text."""
    words = _neutral_tokens(tokenizer)
    if length >= min(len(words), model.config.max_position_embeddings - 2):
        raise InputError(f"--prompt-length {length} is too long for this model.")
    # A text's first token draws most of the attention; a second such token would upset the model.
    prefix = DeepPrompts.from_tokens(model.requires_grad_(False), words[: length + 1]).prefix
    return DeepPrompts(prefix.detach()[..., 1:, :].contiguous()).attach(model)


@torch.no_grad()
def quiet_prompts(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, length: int) -> DeepPrompts:
    """Prompts that a generator hardly attends to at first, since its fluency does not survive loud ones.

    Each head's key is fitted to an attention logit well below the text's own.
    """
    prompts, keys = neutral_prompts(model, tokenizer, length), []

    def fit_key(
        layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, scaling: float | None = None, **_: Any
    ) -> Tensor:
        scaled = (query * (scaling or query.shape[-1] ** -0.5)).unflatten(1, (key.shape[1], -1))
        future = torch.ones(_TOKENS, _TOKENS, dtype=torch.bool, device=key.device).triu(1)
        wanted = (scaled @ key[:, :, None].mT).masked_fill(future, -torch.inf).logsumexp(-1, keepdim=True) - _MARGIN
        keys.append(_quiet_keys(*(part.transpose(0, 1).flatten(1, 3) for part in (scaled, wanted))))
        return sdpa_attention_forward(layer, query, key, value, None, scaling=scaling)[0]

    texts = _neutral_tokens(tokenizer)[: _TEXTS * _TOKENS].view(_TEXTS, _TOKENS)
    positions = spread_positions(torch.linspace(0, 1, _TEXTS), _TOKENS, context_length(model))
    inputs = {"input_ids": texts, "position_ids": positions, "attention_mask": torch.ones_like(texts)}
    with our_attention(model):
        model.base_model(**send_to_device(inputs, model.device), attend=fit_key, use_cache=False)
    own = prompts.prefix[:, 0]
    own.copy_(torch.stack(keys) + 0.1 * (own - own.mean(dim=2, keepdim=True)))
    return prompts


def _quiet_keys(queries: Tensor, logits: Tensor) -> Tensor:
    """Least squares, in which the queries that still come out too loud count for more in each round.

    queries: (heads, n, head_dim) and logits: (heads, n, 1). Returns (heads, 1, head_dim).
    """
    weights, ridge = torch.ones_like(logits), 0.1 * torch.eye(queries.shape[-1], device=queries.device)
    for _ in range(_ROUNDS):
        weighted = (queries * weights).mT
        keys = torch.linalg.solve(weighted @ queries + ridge, weighted @ logits)
        weights = torch.where(queries @ keys - logits > _SLACK, 3 * weights, weights)
    return keys.mT


def _neutral_tokens(tokenizer: PreTrainedTokenizerBase) -> Tensor:
    text = " ".join(data_lines("neutral/prose.txt"))
    return torch.tensor(tokenizer.encode(text, add_special_tokens=False, verbose=False))
