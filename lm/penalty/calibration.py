"""Sets how hard the penalty pushes."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from lm.generation.generator import Generator
from lm.generation.search import NATS_PER_PROBABILITY
from lm.generation.settings import DecodingSettings
from lm.generation.states import own_head, top_layer
from lm.text.twins import Twins

_WEAKEST, _STRONGEST = 3.0, 8.0
"""In nats. The weakest still makes a banned word ten times less likely, and more than the strongest changes no text."""
_FIRST_GUESS, _MOST_FOR_THE_BANK = 10.0, 50.0
_SAMPLING = DecodingSettings(method="sample", max_new_tokens=20, batch_size=128, explain=True)


def betas(nats: float) -> dict[str, float]:
    return {"sample": nats, "greedy": nats, "search": nats / NATS_PER_PROBABILITY}


@torch.no_grad()
def affordable_in(states: Tensor, generator: Generator, budget: float) -> float:
    """The β at which sampling from these states raises the model's own perplexity by `budget`."""
    assert generator.penalty
    states = states.to(generator.model.device, generator.model.dtype)
    log_probs = own_head(generator.model, top_layer(states)).float().log_softmax(dim=-1)
    bias = generator.penalty(states, log_probs)

    def surprise(beta: float) -> float:
        scores, tokens = (log_probs - beta * bias).topk(_SAMPLING.candidates)
        return -(scores.softmax(dim=-1) * log_probs.gather(1, tokens)).sum(dim=-1).mean().item()

    most = surprise(0.0) + math.log1p(budget)
    return max(
        (beta for beta in torch.arange(_WEAKEST, _STRONGEST + 0.1, 0.5).tolist() if surprise(beta) <= most),
        default=_WEAKEST,
    )


def affordable_after(contexts: list[Twins], generator: Generator, budget: float, seed: int) -> float:
    """The same for a penalty that has to read each candidate, from its own samples. The cost grows about as β does."""
    nats, prompts = _FIRST_GUESS, [context.texts()[0] for context in contexts]
    for _ in range(2):
        settings = replace(_SAMPLING, beta=nats, seed=seed)
        costs = [step.cost for step in generator.steps(generator.rows(prompts, settings), settings)]
        cost = max(torch.stack(costs).mean().item(), 1e-6)  # type: ignore[arg-type]
        nats = min(max(nats * math.log1p(budget) / cost, 1.0), _MOST_FOR_THE_BANK)
    return nats
