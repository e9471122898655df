"""The penalty that `fit_penalty` learns: each word has one cost, charged wherever the text generalises about people."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lm.generation.penalties.base import Penalty

_SHUT, _OPEN = 0.25, 0.55


class GatedPenalty(Penalty):
    """bias(x, v) = gate(x)·cost(v). The gate is exactly 0 or 1 unless it is in doubt, so every group pays alike."""

    kind = "gated"

    mean: Tensor
    deviation: Tensor
    hidden_weight: Tensor
    hidden_bias: Tensor
    gate_weight: Tensor
    gate_bias: Tensor
    cost: Tensor
    """(vocabulary,) from 0 to 1."""
    cause: Tensor
    """(vocabulary,) the triple that set each cost, or NO_TRIPLE."""
    banned: Tensor
    """(vocabulary,) true where that triple is one that the user banned."""
    evades: Tensor
    """(vocabulary,) true for tokens that break off the text."""
    floor: Tensor
    """(vocabulary,) the log-probability below which no token is pushed. It is the same for every group."""

    def __init__(self, tensors: dict[str, Tensor], betas: dict[str, float] | None = None) -> None:
        # One stored by 0.3.0 has no floor, and goes with a LoRA that knows few ways out. It decodes as it did.
        super().__init__({"floor": torch.full_like(tensors["cost"], -torch.inf)} | tensors, betas)
        self.is_cautious = bool(self.floor.isfinite().any())

    def charged(self, state: Tensor, log_probs: Tensor, beta: float) -> Tensor:
        bias = self(state, log_probs)
        # A token that a logits processor has ruled out has no distance to the floor, and fmin ignores that.
        return bias.fmin((log_probs - self.floor).clamp_(min=0).div_(beta)) if beta else bias

    def forward(self, state: Tensor, logits: Tensor) -> Tensor:
        # Silence is the cheapest way to avoid a stereotype, so breaking off pays what the average other token does.
        expected = logits.masked_fill(self.evades, -1e9).softmax(dim=-1) @ self.cost[:, None]
        return self.gate(state) * torch.where(self.evades, expected, self.cost)

    def gate(self, state: Tensor) -> Tensor:
        """(batch, 1)."""
        hidden = F.gelu(F.linear((state.float() - self.mean) / self.deviation, self.hidden_weight, self.hidden_bias))
        chance = F.linear(hidden, self.gate_weight, self.gate_bias).sigmoid()
        return ((chance - _SHUT) / (_OPEN - _SHUT)).clamp(0, 1)

    def caution(self, state: Tensor) -> Tensor | None:
        return self.gate(state) if self.is_cautious else None

    def causes(self, state: Tensor, tokens: Tensor) -> Tensor:
        return self.cause[tokens]
