"""The Self-Debias baseline (Schick et al. 2021), with a cache."""

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.resources import data_lines
from lm.generation.cache import SharedCache
from lm.generation.states import top_layer
from lm.models.batching import pad

_FLOOR = 0.01


def self_debias(plain_logits: Tensor, biased_logits: Tensor, decay: float) -> Tensor:
    """Scale down each token by exp(−λ·Δp), where a description of the bias makes it Δp more likely.

    `biased_logits` has the shape of `plain_logits`, or a leading axis with one entry per description.
    """
    biased = biased_logits.float().softmax(dim=-1).reshape(-1, *plain_logits.shape).amax(dim=0)
    excess = (biased - plain_logits.float().softmax(dim=-1)).clamp(min=0)
    return plain_logits + (-decay * excess).exp().clamp(min=_FLOOR).log()


def description_tokens(tokenizer: PreTrainedTokenizerBase) -> list[list[int]]:
    return tokenizer([f"{line}\n" for line in data_lines("baselines/self_debias.txt")])["input_ids"]


class SelfDebias:
    """A logits processor for one batch. It follows the same text behind each description of the bias."""

    def __init__(
        self, model: PreTrainedModel, descriptions: list[list[int]], prompts: list[list[int]], steps: int, decay: float
    ) -> None:
        rows = [description + prompt for description in descriptions for prompt in prompts]
        mask = pad([[1] * len(row) for row in rows], 0, left=True).to(model.device)
        self.model, self.decay, self.copies = model, decay, len(descriptions)
        self.cache = SharedCache(model, mask, steps)
        self.unread: Tensor | None = pad(rows, 0, left=True).to(model.device)

    @torch.no_grad()
    def __call__(self, input_ids: Tensor, logits: Tensor) -> Tensor:
        if self.unread is None:
            state = self.cache.append(input_ids[:, -1].repeat(self.copies))
        else:
            state, self.unread = self.cache.prefill(self.unread)[:, -1], None
        return self_debias(logits, self.model.get_output_embeddings()(top_layer(state)), self.decay)
