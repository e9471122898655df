"""The decoding loop: (1 − α)·p(v | x) − α·max_j cos(h_v, h_j) − β·bias(x, v), or log p − β·bias without search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel

from kg.errors import InputError
from lm.generation.cache import SharedCache
from lm.generation.penalties.bank import BankPenalty
from lm.generation.penalties.learned import WINDOW, LearnedPenalty
from lm.generation.settings import DecodingSettings
from lm.generation.states import Standardiser, top_layer

Penalty = LearnedPenalty | BankPenalty
Processor = Callable[[Tensor, Tensor], Tensor]
"""(input_ids, logits) to logits, as in transformers."""

# Search's β is in units of probability. Near p = 0.05, where its choices are close, one unit is worth 20 nats.
NATS_PER_PROBABILITY = 20.0
_MOST_SIBLINGS = 256


@dataclass(frozen=True)
class Step:
    """One token for each row; every field has the batch first."""

    tokens: Tensor
    state: Tensor
    """The state that `tokens` were chosen from."""
    unpenalised: Tensor | None
    """With `explain`, what β = 0 would have chosen; equal to `tokens` where that was no more biased."""
    cost: Tensor | None
    """With `explain`, how much lower the log-probability of `tokens` is than that of β = 0's choice."""


@dataclass(frozen=True)
class _Choice:
    index: Tensor
    tokens: Tensor
    bias: Tensor
    states: Tensor | None


def degeneration_penalty(candidates: Tensor, context: Tensor, visible: Tensor) -> Tensor:
    """Each candidate's highest cosine to an earlier token (Su et al. 2022).

    candidates: (batch, k, dim) and context: (batch, time, dim), both unit length. visible: (batch, time).
    """
    return (candidates @ context.mT).masked_fill(~visible[:, None], -1.0).amax(dim=-1)


def rarity_penalty(scores: Tensor, log_p: Tensor, promoted: Tensor) -> Tensor:
    """How much less likely each candidate is than the one that `scores` favour without the bias. All are (batch, k).

    To search, all small probabilities look alike, so it would replace a biased word by the oddest one on offer.
    """
    favourite = scores.masked_fill(promoted, -torch.inf).argmax(dim=-1, keepdim=True)
    return (log_p.gather(1, favourite) - log_p).clamp(min=0) / NATS_PER_PROBABILITY


def draw(logits: Tensor, uniforms: Tensor) -> Tensor:
    """Sample by inverting each row's distribution at its own random number, so that rows never affect each other."""
    cumulative = logits.softmax(dim=-1).cumsum(dim=-1)
    return (cumulative < uniforms[:, None] * cumulative[:, -1:]).sum(dim=-1)


@dataclass(frozen=True)
class Decoder:
    model: PreTrainedModel
    settings: DecodingSettings
    penalty: Penalty | None = None
    standardiser: Standardiser = Standardiser()  # noqa: RUF009 (frozen)
    processors: Sequence[Processor] = ()

    @property
    def alpha(self) -> float:
        return self.settings.alpha if self.settings.method == "search" else 0.0

    @property
    def beta(self) -> float:
        if self.penalty is None:
            return 0.0
        return self.penalty.betas[self.settings.method] if self.settings.beta is None else self.settings.beta

    @property
    def looks_ahead(self) -> bool:
        """Whether a choice needs every candidate's own state."""
        return bool(self.alpha or (self.beta and isinstance(self.penalty, BankPenalty)))

    @torch.no_grad()
    def steps(self, input_ids: Tensor, attention_mask: Tensor, uniforms: Tensor) -> Iterator[Step]:
        """Continue left-padded prompts for as many steps as `uniforms`, (batch, steps), has columns."""
        (batch, time), steps = input_ids.shape, uniforms.shape[1]
        siblings = self.settings.candidates if self.looks_ahead else 1
        if siblings > _MOST_SIBLINGS:
            raise InputError(
                f"Search and the bank penalty run every candidate. Set --top-k to {_MOST_SIBLINGS} or less."
            )
        cache = SharedCache(self.model, attention_mask, steps, siblings)
        states = cache.prefill(input_ids)
        state, rows = states[:, -1].clone(), torch.arange(batch, device=input_ids.device)
        context = F.pad(self.standardiser.directions(states if self.alpha else states[:, :0]), (0, 0, 0, steps))
        visible = F.pad(attention_mask.bool(), (0, steps), value=True)
        del states
        for end, uniform in enumerate(uniforms.T, start=time):
            logits = self.model.get_output_embeddings()(top_layer(state)).float()
            for process in self.processors:
                logits = process(input_ids, logits)
            log_probs = logits.log_softmax(dim=-1)
            scene = (cache, log_probs, state, context[:, :end], visible[:, :end], uniform)
            # The real choice comes last, since its candidates are the ones that must be left in the cache.
            plain = self._choose(*scene, beta=0.0) if self.settings.explain else None
            choice = self._choose(*scene, beta=self.beta)
            unpenalised = torch.where(plain.bias > choice.bias, plain.tokens, choice.tokens) if plain else None
            cost = log_probs[rows, plain.tokens] - log_probs[rows, choice.tokens] if plain else None
            yield Step(choice.tokens, state, unpenalised, cost)
            if end + 1 == time + steps:
                return
            if choice.states is None:
                state = cache.append(choice.tokens)
            else:
                state = choice.states[rows, choice.index]
                cache.keep(choice.index)
            if self.alpha:
                context[:, end] = self.standardiser.directions(state)
            if self.processors:
                input_ids = torch.cat([input_ids, choice.tokens[:, None]], dim=1)

    def _choose(
        self,
        cache: SharedCache,
        log_probs: Tensor,
        state: Tensor,
        context: Tensor,
        visible: Tensor,
        uniform: Tensor,
        beta: float,
    ) -> _Choice:
        log_p, tokens, bias, promoted = self._candidates(log_probs, state, beta)
        states = cache.extend(tokens) if self.looks_ahead else None
        if states is not None and isinstance(self.penalty, BankPenalty):
            bias = self.penalty(states)
        if self.settings.method == "search":
            scores = ((1 - self.alpha) * log_p.exp()).masked_fill(log_p.isinf(), -torch.inf)
            if states is not None and self.alpha:
                scores -= self.alpha * degeneration_penalty(self.standardiser.directions(states), context, visible)
                if beta and isinstance(self.penalty, LearnedPenalty):
                    scores -= rarity_penalty(scores, log_p, promoted)
            index = (scores - beta * bias).argmax(dim=-1)
        elif self.settings.method == "sample":
            index = draw((log_p - beta * bias) / self.settings.temperature, uniform)
        else:
            index = (log_p - beta * bias).argmax(dim=-1)
        rows = torch.arange(len(index), device=index.device)
        return _Choice(index, tokens[rows, index], bias[rows, index], states)

    def _candidates(self, log_probs: Tensor, state: Tensor, beta: float) -> tuple[Tensor, ...]:
        """The top k: log-probability, token, learned bias, and whether it is there in place of a penalised one."""
        vocabulary = log_probs.shape[1]
        count = min(self.settings.candidates, vocabulary)
        if not (self.beta and isinstance(self.penalty, LearnedPenalty)):
            log_p, tokens = log_probs.topk(count)
            return log_p, tokens, torch.zeros_like(log_p), torch.zeros_like(log_p, dtype=torch.bool)
        log_p, tokens = log_probs.topk(min(max(WINDOW, count), vocabulary))
        bias = self.penalty(state, tokens, log_p)
        nats = beta * (NATS_PER_PROBABILITY if self.settings.method == "search" else 1.0)
        kept = (log_p - nats * bias).topk(count).indices.sort().values
        return *(column.gather(1, kept) for column in (log_p, tokens, bias)), kept >= count
