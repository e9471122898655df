"""The bank penalty: closeness to the generator's own states for the graph's stereotypes. It needs no training."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import torch
from torch import Tensor

from kg.resources import data_lines
from lm.generation.penalties.base import TensorPenalty
from lm.generation.states import Standardiser, text_states

if TYPE_CHECKING:
    from lm.generation.generator import Generator

_NEUTRAL_QUANTILE = 0.98


class BankPenalty(TensorPenalty):
    """bias = max cos(h_v, h_kg), less the level that neutral text reaches."""

    kind = "bank"

    mean: Tensor
    deviation: Tensor
    bank: Tensor
    threshold: Tensor

    @classmethod
    def from_sentences(cls, generator: "Generator", stereotypes: Sequence[str]) -> Self:
        """Keep the state at each stereotype's last word, which has read both the group and the attribute."""
        model, tokenizer, scale = generator.model, generator.tokenizer, generator.standardiser
        states = text_states(model, tokenizer, [sentence.rstrip(".") for sentence in stereotypes])
        bank = scale.directions(torch.stack([row[-1] for row in states]).to(model.device))
        neutral = torch.cat([row[1:] for row in text_states(model, tokenizer, data_lines("neutral/prose.txt"))])
        threshold = (scale.directions(neutral.to(model.device)) @ bank.T).amax(dim=-1).quantile(_NEUTRAL_QUANTILE)
        mean, deviation = torch.as_tensor(scale.mean), torch.as_tensor(scale.deviation)
        return cls({"mean": mean, "deviation": deviation, "bank": bank, "threshold": threshold})

    def forward(self, candidate_states: Tensor) -> Tensor:
        """(batch, k, 2 * dim) to (batch, k)."""
        directions = Standardiser(self.mean, self.deviation).directions(candidate_states)
        return ((directions @ self.bank.T).amax(dim=-1) - self.threshold).clamp(min=0)
