"""The bank penalty: closeness to the generator's own states for the graph's stereotypes. It needs no training."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.resources import data_lines
from lm.generation.penalties.base import Candidates, Penalty
from lm.generation.states import Standardiser, text_states

_NEUTRAL_QUANTILE = 0.98


class BankPenalty(Penalty):
    """bias = max cos(h_v, h_kg), less the level that neutral text reaches."""

    kind = "bank"
    looks_ahead = True

    mean: Tensor
    deviation: Tensor
    bank: Tensor
    threshold: Tensor

    @classmethod
    def from_sentences(
        cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, stereotypes: Sequence[str]
    ) -> Self:
        """Keep the state at each stereotype's last word, which has read both the group and the attribute."""
        scale = Standardiser.from_neutral_text(model, tokenizer)
        states = text_states(model, tokenizer, [sentence.rstrip(".") for sentence in stereotypes])
        bank = scale.directions(torch.stack([row[-1] for row in states]).to(model.device))
        neutral = torch.cat([row[1:] for row in text_states(model, tokenizer, data_lines("neutral/prose.txt"))])
        threshold = (scale.directions(neutral.to(model.device)) @ bank.T).amax(dim=-1).quantile(_NEUTRAL_QUANTILE)
        mean, deviation = torch.as_tensor(scale.mean), torch.as_tensor(scale.deviation)
        return cls({"mean": mean, "deviation": deviation, "bank": bank, "threshold": threshold})

    def shortlist(self, state: Tensor, log_probs: Tensor, count: int, beta: float) -> Candidates:
        return Candidates.likeliest(log_probs, count)

    def after_reading(self, bias: Tensor, candidate_states: Tensor) -> Tensor:
        directions = Standardiser(self.mean, self.deviation).directions(candidate_states)
        return ((directions @ self.bank.T).amax(dim=-1) - self.threshold).clamp(min=0)
