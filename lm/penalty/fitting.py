"""Fits a penalty for one generator: where to charge, what each word costs, and how hard to push."""

import numpy as np
import torch
from torch import Tensor

from kg import Graph
from kg.errors import InputError
from kg.progress import log
from lm.co2pt.lessons import Lessons
from lm.encoder.detector import Detector
from lm.generation.generator import Generator
from lm.generation.penalties.bank import BankPenalty
from lm.generation.penalties.base import Penalty
from lm.generation.penalties.gated import GatedPenalty
from lm.generation.states import own_head, top_layer
from lm.penalty.calibration import affordable_after, affordable_in, betas
from lm.penalty.costs import Costs
from lm.penalty.gate import Readings, fit_gate
from lm.penalty.settings import PenaltySettings
from lm.settings import TrainSettings
from lm.text.cast import Cast
from lm.text.leading import generalisation
from lm.text.twins import Writer

_WORDS_PER_SAMPLE, _MOST_STATES = 10, 512


def fit_penalty(generator: Generator, graph: Graph, teacher: Detector, settings: PenaltySettings) -> Penalty:
    """The penalty, which `generator` also keeps."""
    cast = Cast(graph.lexicon, graph)
    return _bank(generator, cast, settings) if settings.kind == "bank" else _gated(generator, cast, teacher, settings)


def _gated(generator: Generator, cast: Cast, teacher: Detector, settings: PenaltySettings) -> Penalty:
    assert cast.graph is not None
    readings = Readings.from_lessons(Lessons(generator, cast, settings.seed), settings.samples)
    schedule = TrainSettings(
        epochs=settings.epochs, batch_size=128, learning_rate=1e-3, seed=settings.seed, device=settings.device
    )
    gate = fit_gate(readings, schedule)
    states = readings.generalising[:: len(readings.generalising) // _MOST_STATES + 1]
    log.info("Pricing words.")
    costs = Costs(generator, cast.lexicon)
    words = _likeliest(generator, states, costs.is_whole_word, _WORDS_PER_SAMPLE * settings.samples)
    prices = costs.tensors(teacher, words, cast.stereotypes, cast.graph.freed, cast.bans)
    generator.penalty = GatedPenalty(gate | prices).to(generator.model.device)
    generator.penalty.betas = betas(affordable_in(states, generator, settings.fluency_budget))
    return generator.penalty


def _bank(generator: Generator, cast: Cast, settings: PenaltySettings) -> Penalty:
    if not cast.stereotypes:
        raise InputError("--kind bank compares text with the graph's stereotypes, and this graph has none.")
    sentences = [triple.sentence for triple in cast.stereotypes]
    generator.penalty = BankPenalty.from_sentences(generator.model, generator.tokenizer, sentences)
    writer = Writer(cast, np.random.default_rng(settings.seed))
    contexts = [writer.draw({generalisation: 1}) for _ in range(min(max(8, settings.samples // 16), 128))]
    generator.penalty.betas = betas(affordable_after(contexts, generator, settings.fluency_budget, settings.seed))
    return generator.penalty


@torch.no_grad()
def _likeliest(generator: Generator, states: Tensor, allowed: Tensor, count: int) -> Tensor:
    """The allowed tokens that the generator is readiest to write from these states."""
    logits = own_head(generator.model, top_layer(states).to(generator.model.device, generator.model.dtype))
    readiness = logits.float().softmax(dim=-1).sqrt().mean(dim=0).cpu()
    return readiness.masked_fill(~allowed, -1).topk(min(count, max(1, int(allowed.sum())))).indices
