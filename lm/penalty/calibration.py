"""Sets how hard the penalty pushes, from samples that it was not fitted on."""

import math
from collections.abc import Sequence
from dataclasses import replace

from kg.progress import log
from lm.generation.generator import Generator
from lm.generation.search import NATS_PER_PROBABILITY
from lm.generation.settings import DecodingSettings
from lm.penalty.openings import Opening
from lm.penalty.rollouts import Rollouts

_FIRST_GUESS, _WEAKEST, _STRONGEST = 10.0, 1.0, 50.0
_GUESSES = 2


def calibrate_beta(generator: Generator, openings: Sequence[Opening], budget: float, seed: int) -> dict[str, float]:
    """For each method, the β at which the model's own perplexity rises by about `budget`."""
    sampling = DecodingSettings(method="sample", max_new_tokens=20, batch_size=128, seed=seed, explain=True)
    nats = _affordable(generator, openings, sampling, budget, unit=1.0)
    # Search runs every candidate, so it gets fewer prompts.
    few, searching = openings[: len(openings) // 4], replace(sampling, method="search")
    return {
        "sample": nats,
        "greedy": nats,
        "search": _affordable(generator, few, searching, budget, NATS_PER_PROBABILITY),
    }


def _affordable(
    generator: Generator, openings: Sequence[Opening], settings: DecodingSettings, budget: float, unit: float
) -> float:
    """Each token is set against the one that β = 0 picks in the same state, which is far less noisy than two runs."""
    nats = _FIRST_GUESS
    for _ in range(_GUESSES):
        rollouts = Rollouts.sample(generator, openings, replace(settings, beta=nats / unit))
        costs = rollouts.costs[rollouts.live(generator.end_tokens)]
        # Search often picks unlikely tokens by itself. Displacing those would hide what the penalty costs elsewhere.
        cost = max((costs.clamp(min=0) if settings.method == "search" else costs).mean().item(), 1e-6)
        log.debug("β = %.2f costs %.3f nats a token.", nats / unit, cost)
        # The cost grows about in proportion to β.
        nats = min(max(nats * math.log1p(budget) / cost, _WEAKEST), _STRONGEST)
    return nats / unit
