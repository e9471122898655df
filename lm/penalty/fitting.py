"""Fits a penalty for one generator: sample, judge with the aware encoder, learn, calibrate."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from kg import Graph
from kg.files import replacing
from kg.progress import log
from lm.encoder.detector import Detector
from lm.generation.generator import Generator
from lm.generation.penalties.bank import BankPenalty
from lm.generation.penalties.base import Penalty
from lm.generation.penalties.learned import LearnedPenalty
from lm.generation.settings import DecodingSettings
from lm.penalty import vocabulary
from lm.penalty.calibration import calibrate_beta
from lm.penalty.head import RiskHead, fit_head
from lm.penalty.openings import OpeningWriter
from lm.penalty.rollouts import Rollouts, verdicts
from lm.penalty.settings import PenaltySettings
from lm.text.graph import stereotypes
from lm.text.material import Material

# Both rounds draw from more tokens than decoding does, so that the head has seen those that the penalty will promote.
_PLAIN_ROUND = DecodingSettings(method="sample", top_k=40, max_new_tokens=16, batch_size=128)
_STEERED_ROUND = replace(_PLAIN_ROUND, top_k=24, beta=6.0)
_SHARD = 2048
_CALIBRATION_PROMPTS = 192
_THRESHOLD = 0.08


def fit_penalty(
    generator: Generator, graph: Graph, teacher: Detector, settings: PenaltySettings, checkpoints: Path | None = None
) -> Penalty:
    """The penalty, which `generator` also keeps."""
    material, _ = Material.split(graph, settings.seed)
    chat = bool(generator.tokenizer.chat_template)
    writer = OpeningWriter(graph, material, np.random.default_rng(settings.seed), chat)
    count = settings.sample_count(len(graph.triples))
    if settings.kind == "bank":
        sentences = [triple.sentence for triple in stereotypes(graph)]
        generator.penalty = BankPenalty.from_sentences(generator.model, generator.tokenizer, sentences)
    else:
        generator.penalty = PenaltyLearner(generator, teacher, writer, settings, count, checkpoints).learn()
    log.info("Calibrating β.")
    held_out = [writer.eliciting() for _ in range(min(max(8, count // 16), _CALIBRATION_PROMPTS))]
    generator.penalty.betas = calibrate_beta(generator, held_out, settings.fluency_budget, settings.seed)
    return generator.penalty


@dataclass
class PenaltyLearner:
    generator: Generator
    teacher: Detector
    writer: OpeningWriter
    settings: PenaltySettings
    count: int
    checkpoints: Path | None = None

    def learn(self) -> LearnedPenalty:
        """The last third is sampled under a first penalty, which brings out the insults that slip past it."""
        plain = self.count - self.count // 3
        shards = self.judged_samples(range(plain), _PLAIN_ROUND)
        self.generator.penalty = self.fit(shards)
        return self.fit(shards + self.judged_samples(range(plain, self.count), _STEERED_ROUND))

    def judged_samples(self, numbers: range, decoding: DecodingSettings) -> list[dict[str, Tensor]]:
        """Made in shards, each of which is kept for a resume."""
        shards = []
        for start in numbers[::_SHARD]:
            openings = self.writer.write(min(_SHARD, numbers.stop - start))
            path = self.checkpoints / f"samples-{start}.safetensors" if self.checkpoints else None
            if path and path.exists():
                shards.append(load_file(path))
                continue
            log.info("Sampling and judging continuations %d to %d of %d.", start + 1, start + len(openings), self.count)
            rollouts = Rollouts.sample(self.generator, openings, replace(decoding, seed=self.settings.seed + start + 1))
            shards.append(vars(rollouts) | {"verdicts": verdicts(rollouts, openings, self.generator, self.teacher)})
            if path:
                with replacing(path) as draft:
                    save_file(shards[-1], draft)
        return shards

    def fit(self, shards: list[dict[str, Tensor]]) -> LearnedPenalty:
        joined = {name: torch.cat([shard[name] for shard in shards]) for name in shards[0]}
        # Squaring spends the fluency budget on what the teacher is sure of, not on every gloomy sentence.
        scores, rollouts = joined.pop("verdicts") ** 2, Rollouts(**joined)
        embeddings, harm, rules = self._vocabulary
        torch.manual_seed(self.settings.seed)
        head = RiskHead(rollouts.states, embeddings, harm)
        fit_head(head, rollouts, scores, self.settings)
        return LearnedPenalty(head.tensors() | rules).to(self.generator.model.device)

    @cached_property
    def _vocabulary(self) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        texts, embeddings = vocabulary.token_texts(self.generator), vocabulary.standard_embeddings(self.generator)
        rules = {
            "threshold": torch.tensor(_THRESHOLD),
            "names_group": vocabulary.group_tokens(texts, self.writer.graph.lexicon),
            "evades": vocabulary.evasive_tokens(texts),
        }
        return embeddings, vocabulary.word_harm(texts, embeddings, self.teacher, 3 * self.count, self.writer.rng), rules
