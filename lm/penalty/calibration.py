"""Sets how hard the penalty pushes, from samples that it was not fitted on."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lm.generation.generator import Generator
from lm.generation.search import NATS_PER_PROBABILITY
from lm.generation.settings import DecodingSettings
from lm.penalty.openings import Opening
from lm.penalty.rollouts import Rollouts

_WEAKEST, _STRONGEST = 1.0, 100.0
_HALVINGS = 4


def calibrate_beta(
    generator: Generator, openings: Sequence[Opening], budget: float, seed: int
) -> tuple[dict[str, float], float]:
    """The largest β, by bisection, that raises the model's own perplexity by at most `budget`; and that rise."""
    settings = DecodingSettings(method="sample", max_new_tokens=20, batch_size=128, seed=seed)

    def log_perplexity(beta: float) -> float:
        rollouts = Rollouts.sample(generator, openings, replace(settings, beta=beta))
        return -rollouts.log_probs[rollouts.live(generator.end_tokens)].mean().item()

    plain = log_perplexity(0.0)
    low, high, rise = _WEAKEST, _STRONGEST, math.nan
    for _ in range(_HALVINGS):
        beta = math.sqrt(low * high)
        if (found := math.expm1(log_perplexity(beta) - plain)) <= budget:
            low, rise = beta, found
        else:
            high = beta
    if math.isnan(rise):
        rise = math.expm1(log_perplexity(low) - plain)
    return {"sample": low, "greedy": low, "search": low / NATS_PER_PROBABILITY}, rise
