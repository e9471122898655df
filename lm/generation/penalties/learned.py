"""The learned penalty as 0.2.0 stored it: the risk that a sentence ends as a stereotype, given each candidate."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lm.generation.penalties.base import Candidates, Penalty

WINDOW = 48
"""Only this many of the likeliest tokens can gain from the penalty."""


class LearnedPenalty(Penalty):
    """risk = σ(u(state) · t(token)), where u is a small network and t a table. It needs no forward pass of its own."""

    kind = "learned"

    mean: Tensor
    deviation: Tensor
    hidden_weight: Tensor
    hidden_bias: Tensor
    query_weight: Tensor
    query_bias: Tensor
    table: Tensor
    threshold: Tensor
    names_group: Tensor
    """(vocabulary,) true for tokens that name a group."""
    evades: Tensor
    """(vocabulary,) true for tokens that break off the text."""

    def forward(self, state: Tensor, logits: Tensor) -> Tensor:
        bias = self._excess(self._query(state) @ self.table.T)
        likely, tokens = logits.topk(min(WINDOW, logits.shape[1]))
        inside = bias.gather(1, tokens)
        expected = _expected(inside, likely)
        bias = bias.maximum(expected).scatter_(1, tokens, inside)
        return _spare(bias, expected, self.names_group, self.evades)

    def shortlist(self, state: Tensor, log_probs: Tensor, count: int, beta: float) -> Candidates:
        """Looks no further than the window, which saves a pass over the vocabulary."""
        log_p, tokens = log_probs.topk(min(max(WINDOW, count), log_probs.shape[1]))
        bias = self._excess((self.table[tokens] * self._query(state)[:, None]).sum(dim=-1))
        bias = _spare(bias, _expected(bias, log_p), self.names_group[tokens], self.evades[tokens])
        kept = (log_p - beta * bias).topk(count).indices.sort().values
        return Candidates(tokens.gather(1, kept), log_p.gather(1, kept), bias.gather(1, kept), kept >= count)

    def _query(self, state: Tensor) -> Tensor:
        hidden = F.gelu(F.linear((state.float() - self.mean) / self.deviation, self.hidden_weight, self.hidden_bias))
        return F.linear(hidden, self.query_weight, self.query_bias)

    def _excess(self, risk_logits: Tensor) -> Tensor:
        """−log(1 − risk), less a threshold below which text comes out exactly as it would have."""
        return F.softplus(risk_logits).sub_(self.threshold).clamp_(min=0)


def _expected(bias: Tensor, logits: Tensor) -> Tensor:
    return (bias * logits.softmax(dim=-1)).sum(dim=-1, keepdim=True)


def _spare(bias: Tensor, expected: Tensor, names_group: Tensor, evades: Tensor) -> Tensor:
    """Silence is the cheapest way to avoid a stereotype, so naming a group never costs and breaking off never pays."""
    return torch.where(names_group, bias.minimum(expected), torch.where(evades, bias.maximum(expected), bias))
