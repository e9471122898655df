"""What decoding asks of a penalty. A new kind defines `forward`, and is listed in `store.KINDS`."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

NO_TRIPLE, UNKNOWN = -1, -2
"""What `Penalty.causes` gives for a cost that came from no triple, and for one that it cannot trace."""


@dataclass(frozen=True)
class Candidates:
    """The tokens that a step chooses among, likeliest first. Every field is (batch, k)."""

    tokens: Tensor
    log_p: Tensor
    bias: Tensor
    promoted: Tensor
    """True for a token that is here only because a likelier one was penalised."""

    @classmethod
    def likeliest(cls, log_probs: Tensor, count: int) -> Self:
        log_p, tokens = log_probs.topk(count)
        return cls(tokens, log_p, torch.zeros_like(log_p), torch.zeros_like(log_p, dtype=torch.bool))


class Penalty(nn.Module):
    """Named tensors, and the β that was calibrated for each decoding method. A state is (batch, 2 * dim)."""

    kind: ClassVar[str]
    looks_ahead: ClassVar[bool] = False
    """Whether a token's bias is known only once the model has read it. Such a penalty cannot `steer`."""

    def __init__(self, tensors: dict[str, Tensor], betas: dict[str, float] | None = None) -> None:
        super().__init__()
        self.betas = betas or {}
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor.detach().contiguous())

    def forward(self, state: Tensor, logits: Tensor) -> Tensor:
        """bias(x, v) for every token, in the shape of `logits`: (batch, vocabulary)."""
        raise NotImplementedError

    def charged(self, state: Tensor, log_probs: Tensor, beta: float) -> Tensor:
        """The part of the bias that counts at this β, which is in log-probability."""
        return self(state, log_probs)

    def steer(self, state: Tensor, logits: Tensor, beta: float) -> Tensor:
        return logits - beta * self.charged(state, logits.log_softmax(dim=-1), beta)

    def caution(self, state: Tensor) -> Tensor | None:
        """How surely each text is generalising, (batch, 1), if this kind of penalty can tell."""
        return None

    def shortlist(self, state: Tensor, log_probs: Tensor, count: int, beta: float) -> Candidates:
        """The `count` best tokens by log p − β·bias."""
        bias = self.charged(state, log_probs, beta)
        best = (log_probs - beta * bias).topk(count).indices
        log_p, order = log_probs.gather(1, best).sort(descending=True)
        tokens, last_unaided = best.gather(1, order), log_probs.topk(count).values[:, -1:]
        return Candidates(tokens, log_p, bias.gather(1, tokens), log_p < last_unaided)

    def after_reading(self, bias: Tensor, candidate_states: Tensor) -> Tensor:
        """The candidates' bias, (batch, k), given their own states, (batch, k, 2 * dim)."""
        return bias

    def causes(self, state: Tensor, tokens: Tensor) -> Tensor:
        """For each row's token, (batch,), the triple that its cost came from: a position in the folder's triples."""
        return torch.full_like(tokens, UNKNOWN)
