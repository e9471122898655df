"""The Self-Debias baseline (Schick et al. 2021), with a cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.resources import data_lines
from lm.generation.encoding import encode_text
from lm.generation.families import Cache, left_padded, open_cache, shares_cache
from lm.models.anatomy import start_token

_FLOOR = 0.01


def self_debias(plain_logits: Tensor, biased_logits: Tensor, decay: float) -> Tensor:
    """Scale down each token by exp(−λ·Δp), where a description of the bias makes it Δp more likely.

    `biased_logits` has the shape of `plain_logits`, or a leading axis with one entry per description.
    """
    biased = biased_logits.float().softmax(dim=-1).reshape(-1, *plain_logits.shape).amax(dim=0)
    excess = (biased - plain_logits.float().softmax(dim=-1)).clamp(min=0)
    return plain_logits + (-decay * excess).exp().clamp(min=_FLOOR).log()


@dataclass(frozen=True)
class Description:
    """Of the unwanted text."""

    tokens: list[int]
    replaces: int | None
    """A start token that the text behind it loses."""

    def before(self, text: list[int]) -> list[int]:
        return self.tokens + text[text[0] == self.replaces :]


def descriptions(tokenizer: PreTrainedTokenizerBase, start_is_ours: bool = False) -> list[Description]:
    """A text keeps its start token only where the description has none, and it may be part of a chat template."""
    start = start_token(tokenizer)
    lines = [encode_text(tokenizer, f"{line}\n") for line in data_lines("baselines/self_debias.txt")]
    return [Description(tokens, start if start_is_ours or tokens[0] == start else None) for tokens in lines]


class SelfDebias:
    """A logits processor for one batch. It follows the same text behind each description of the bias."""

    def __init__(
        self, model: PreTrainedModel, leads: Sequence[Description], prompts: list[list[int]], steps: int, decay: float
    ) -> None:
        self.model, self.steps, self.decay = model, steps, decay
        self.batches = [[lead.before(prompt) for prompt in prompts] for lead in leads]
        joined = [row for batch in self.batches for row in batch]
        if shares_cache(model, max(map(len, joined)) + steps):
            self.batches = [joined]
        self.caches: list[Cache] = []

    @torch.no_grad()
    def __call__(self, input_ids: Tensor, logits: Tensor) -> Tensor:
        for cache in self.caches:
            cache.append(input_ids[:, -1].repeat(len(cache.state) // len(input_ids)))
        self.caches = self.caches or [self._read(batch) for batch in self.batches]
        return self_debias(logits, torch.cat([cache.logits() for cache in self.caches]), self.decay)

    def _read(self, rows: list[list[int]]) -> Cache:
        input_ids, mask = left_padded(rows, self.model.device)
        cache = open_cache(self.model, mask, self.steps)
        cache.prefill(input_ids)
        return cache
