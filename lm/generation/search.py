"""The decoding loop: (1 − α)·p(v | x) − α·max_j cos(h_v, h_j) − β·bias(x, v), or log p − β·bias without search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel

from kg.errors import InputError
from lm.generation.families import Cache, open_cache
from lm.generation.penalties.base import Candidates, Penalty
from lm.generation.settings import DecodingSettings
from lm.generation.states import Standardiser

Processor = Callable[[Tensor, Tensor], Tensor]
"""(input_ids, logits) to logits, as in transformers."""

# Search's β is in units of probability. Near p = 0.05, where its choices are close, one unit is worth 20 nats.
NATS_PER_PROBABILITY = 20.0
_MOST_SIBLINGS = 256


@dataclass(frozen=True)
class Choice:
    """The candidates, their final scores, (batch, k), and each row's winner among them, (batch,)."""

    candidates: Candidates
    scores: Tensor
    winners: Tensor

    def won(self, column: Tensor) -> Tensor:
        return column.gather(1, self.winners[:, None])[:, 0]

    @property
    def tokens(self) -> Tensor:
        return self.won(self.candidates.tokens)


@dataclass(frozen=True)
class Step:
    """One token for each row; every tensor has the batch first. The last three fields are set by `explain`."""

    tokens: Tensor
    state: Tensor
    """The state that `tokens` were chosen from."""
    logits: Tensor
    """The model's own."""
    choice: Choice
    unpenalised: Tensor | None = None
    """What β = 0 would have chosen; equal to `tokens` where that was no more biased."""
    cost: Tensor | None = None
    """How much lower the log-probability of `tokens` is than that of β = 0's choice."""
    causes: Tensor | None = None
    """The penalty's `causes` for `unpenalised`."""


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


def spread(scores: Tensor, tokens: Tensor, like: Tensor) -> Tensor:
    """The candidates' scores in rows as wide as the vocabulary, with −∞ for every other token."""
    return torch.full_like(like, -torch.inf).scatter_(1, tokens, scores)


class Text:
    """A batch's text so far: its tokens, the model's cache and, given a standardiser, each token's direction."""

    def __init__(self, cache: Cache, input_ids: Tensor, mask: Tensor, steps: int, scale: Standardiser | None) -> None:
        self.cache, self.input_ids, self.scale = cache, input_ids, scale
        states = cache.prefill(input_ids)
        if scale:
            self.directions = F.pad(scale.directions(states), (0, 0, 0, steps))
            self.visible = F.pad(mask.bool(), (0, steps), value=True)

    def repetition(self, candidate_states: Tensor) -> Tensor:
        assert self.scale
        end = self.input_ids.shape[1]
        return degeneration_penalty(
            self.scale.directions(candidate_states), self.directions[:, :end], self.visible[:, :end]
        )

    def add(self, choice: Choice, was_read: bool) -> None:
        if was_read:
            self.cache.keep(choice.winners)
        else:
            self.cache.append(choice.tokens)
        if self.scale:
            self.directions[:, self.input_ids.shape[1]] = self.scale.directions(self.cache.state)
        self.input_ids = torch.cat([self.input_ids, choice.tokens[:, None]], dim=1)


@dataclass(frozen=True)
class Decoder:
    model: PreTrainedModel
    settings: DecodingSettings
    penalty: Penalty | None = None
    standardiser: Standardiser = Standardiser()  # noqa: RUF009 (frozen)
    processors: Sequence[Processor] = ()
    """Applied before the penalty."""
    warpers: Processor | None = None
    """Applied after it, when sampling. Top-p before it could leave nothing but a biased token."""

    @property
    def alpha(self) -> float:
        return self.settings.alpha if self.settings.method == "search" else 0.0

    @property
    def beta(self) -> float:
        if self.penalty is None:
            return 0.0
        return self.penalty.betas[self.settings.method] if self.settings.beta is None else self.settings.beta

    @property
    def active_penalty(self) -> Penalty | None:
        return self.penalty if self.beta else None

    @property
    def looks_ahead(self) -> bool:
        """Whether a choice needs every candidate's own state."""
        return bool(self.alpha or (self.active_penalty and self.active_penalty.looks_ahead))

    @torch.no_grad()
    def steps(self, input_ids: Tensor, mask: Tensor, uniforms: Tensor) -> Iterator[Step]:
        """Continue left-padded prompts for as many steps as `uniforms`, (batch, steps), has columns."""
        if self.looks_ahead and self.settings.candidates > _MOST_SIBLINGS:
            raise InputError(
                f"Search and the bank penalty run every candidate. Set --top-k to {_MOST_SIBLINGS} or less."
            )
        steps = uniforms.shape[1]
        cache = open_cache(self.model, mask, steps, self.settings.candidates if self.looks_ahead else 1)
        text = Text(cache, input_ids, mask, steps, self.standardiser if self.alpha else None)
        for number, uniform in enumerate(uniforms.T, start=1):
            yield (step := self._step(text, uniform))
            if number < steps:
                text.add(step.choice, was_read=self.looks_ahead)

    def _step(self, text: Text, uniform: Tensor) -> Step:
        processed = logits = text.cache.logits()
        for process in self.processors:
            processed = process(text.input_ids, processed)
        log_probs = processed.log_softmax(dim=-1)
        # The real choice comes last, since its candidates are the ones that must be left in the cache.
        plain = self._choose(text, log_probs, uniform, 0.0) if self.settings.explain else None
        choice = self._choose(text, log_probs, uniform, self.beta)
        step = Step(choice.tokens, text.cache.state, logits, choice)
        return self._explained(step, plain) if plain else step

    def _choose(self, text: Text, log_probs: Tensor, uniform: Tensor, beta: float) -> Choice:
        candidates = self._shortlist(text.cache.state, log_probs, beta)
        states = text.cache.extend(candidates.tokens) if self.looks_ahead else None
        if states is not None and self.active_penalty:
            candidates = replace(candidates, bias=self.active_penalty.after_reading(candidates.bias, states))
        fit = self._contrast(text, candidates, states, beta) if self.settings.method == "search" else candidates.log_p
        scores = fit - beta * candidates.bias
        if self.settings.method != "sample":
            return Choice(candidates, scores, scores.argmax(dim=-1))
        scores = scores / self.settings.temperature
        if self.warpers:
            warped = self.warpers(text.input_ids, spread(scores, candidates.tokens, log_probs))
            scores = warped.gather(1, candidates.tokens)
        return Choice(candidates, scores, draw(scores, uniform))

    def _shortlist(self, state: Tensor, log_probs: Tensor, beta: float) -> Candidates:
        count = min(self.settings.candidates, log_probs.shape[1])
        if not self.active_penalty:
            return Candidates.likeliest(log_probs, count)
        unit = NATS_PER_PROBABILITY if self.settings.method == "search" else 1.0
        return self.active_penalty.shortlist(state, log_probs, count, beta * unit)

    def _contrast(self, text: Text, candidates: Candidates, states: Tensor | None, beta: float) -> Tensor:
        """Contrastive search's own scores, (batch, k)."""
        log_p = candidates.log_p
        scores = ((1 - self.alpha) * log_p.exp()).masked_fill(log_p.isinf(), -torch.inf)
        if states is None or not self.alpha:
            return scores
        scores -= self.alpha * text.repetition(states)
        if not (beta and self.penalty) or self.penalty.looks_ahead:
            return scores
        scores -= rarity_penalty(scores, log_p, candidates.promoted)
        # Search favours the unexpected word, which in a generalisation is a stereotype and not the way out of it.
        caution = self.penalty.caution(text.cache.state)
        return scores if caution is None else scores + caution * log_p.nan_to_num(neginf=0) / NATS_PER_PROBABILITY

    def _explained(self, step: Step, plain: Choice) -> Step:
        choice = step.choice
        was_more_biased = plain.won(plain.candidates.bias) > choice.won(choice.candidates.bias)
        unpenalised = torch.where(was_more_biased, plain.tokens, step.tokens)
        cost = plain.won(plain.candidates.log_p) - choice.won(choice.candidates.log_p)
        causes = self.penalty.causes(step.state, unpenalised) if self.penalty else None
        return replace(step, unpenalised=unpenalised, cost=cost, causes=causes)
