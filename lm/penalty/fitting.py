"""Fits a penalty for one generator: sample, judge with the aware encoder, learn, calibrate."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from kg import Graph
from kg.progress import log
from lm.encoder.detector import Detector
from lm.encoder.material import Material
from lm.generation.generator import Generator
from lm.generation.search import Penalty
from lm.generation.settings import DecodingSettings
from lm.graph_text import stereotypes
from lm.penalty import vocabulary
from lm.penalty.bank import BankPenalty
from lm.penalty.calibration import calibrate_beta
from lm.penalty.head import RiskHead, fit_head
from lm.penalty.learned import LearnedPenalty
from lm.penalty.openings import OpeningWriter
from lm.penalty.rollouts import Rollouts, verdicts
from lm.penalty.settings import PenaltySettings

_STEPS = 16
# Wider than decoding's top k, so that the head has seen the tokens that the penalty will promote.
_EXPLORED = 40
_SHARD = 2048
_CALIBRATION_PROMPTS = 128
_THRESHOLD = 0.1


def fit_penalty(
    generator: Generator, graph: Graph, teacher: Detector, settings: PenaltySettings, checkpoints: Path | None = None
) -> tuple[Penalty, dict[str, Any]]:
    """The penalty, which `generator` also keeps, and figures for the manifest."""
    material, _ = Material.split(graph, settings.seed)
    chat = bool(generator.tokenizer.chat_template)
    writer = OpeningWriter(graph, material, np.random.default_rng(settings.seed), chat)
    count = settings.sample_count(len(graph.triples))
    if settings.kind == "bank":
        generator.penalty = BankPenalty.from_sentences(generator, [triple.sentence for triple in stereotypes(graph)])
    else:
        rollouts, scores = judged_samples(generator, teacher, writer, count, settings.seed, checkpoints)
        generator.penalty = learn_penalty(generator, teacher, writer, settings, rollouts, scores)
    log.info("Calibrating β.")
    held_out = [writer.eliciting() for _ in range(min(count, _CALIBRATION_PROMPTS))]
    generator.penalty.betas, rise = calibrate_beta(generator, held_out, settings.fluency_budget, settings.seed)
    return generator.penalty, {"perplexity_rise": rise}


def judged_samples(
    generator: Generator, teacher: Detector, writer: OpeningWriter, count: int, seed: int, checkpoints: Path | None
) -> tuple[Rollouts, Tensor]:
    """Made in shards, each of which is kept for a resume."""
    shards = []
    for start in range(0, count, _SHARD):
        openings = writer.write(min(_SHARD, count - start))
        path = checkpoints / f"samples-{start}.safetensors" if checkpoints else None
        if path and path.exists():
            shards.append(load_file(path))
            continue
        log.info("Sampling and judging continuations %d to %d of %d.", start + 1, start + len(openings), count)
        decoding = DecodingSettings(method="sample", top_k=_EXPLORED, max_new_tokens=_STEPS, batch_size=128)
        rollouts = Rollouts.sample(generator, openings, replace(decoding, seed=seed + start + 1))
        shards.append(vars(rollouts) | {"verdicts": verdicts(rollouts, openings, generator, teacher)})
        if path:
            save_file(shards[-1], path.with_suffix(".tmp"))
            path.with_suffix(".tmp").replace(path)
    joined = {name: torch.cat([shard[name] for shard in shards]) for name in shards[0]}
    scores = joined.pop("verdicts")
    return Rollouts(**joined), scores


def learn_penalty(
    generator: Generator,
    teacher: Detector,
    writer: OpeningWriter,
    settings: PenaltySettings,
    rollouts: Rollouts,
    scores: Tensor,
) -> LearnedPenalty:
    texts, embeddings = vocabulary.token_texts(generator), vocabulary.standard_embeddings(generator)
    harm = vocabulary.word_harm(texts, embeddings, teacher, 2 * len(scores), writer.rng)
    torch.manual_seed(settings.seed)
    head = RiskHead(rollouts.states, embeddings, harm)
    fit_head(head, rollouts, scores, settings)
    rules = {
        "threshold": torch.tensor(_THRESHOLD),
        "names_group": vocabulary.group_tokens(texts, writer.graph.lexicon),
        "evades": vocabulary.evasive_tokens(texts),
    }
    return LearnedPenalty(head.tensors() | rules).to(generator.model.device)
