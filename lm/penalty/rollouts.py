"""Samples from the generator, with the teacher's verdict on the sentence that each token belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from kg.progress import track
from kg.words import ends_sentence
from lm.encoder.detector import Detector
from lm.generation.generator import Generator, Row
from lm.generation.search import Step
from lm.generation.settings import DecodingSettings
from lm.penalty.openings import Opening
from lm.text.holdout import REFERS_BACK


@dataclass(frozen=True)
class Rollouts:
    """Every field is (samples, steps, ...), on the CPU."""

    states: Tensor
    tokens: Tensor
    costs: Tensor
    """Each step's `cost`; zero unless the settings ask to explain."""

    @classmethod
    def sample(cls, generator: Generator, openings: Sequence[Opening], settings: DecodingSettings) -> Self:
        rows = _rows(generator, openings, settings)
        shape = (len(rows), settings.max_new_tokens)
        dim = generator.model.get_output_embeddings().weight.shape[1]
        states = torch.empty(*shape, 2 * dim, dtype=torch.bfloat16)
        made = cls(states, torch.empty(shape, dtype=torch.long), torch.zeros(shape))
        for indices in track(generator.batches(rows, settings), "Sampling"):
            for time, step in enumerate(generator.steps([rows[index] for index in indices], settings)):
                made._record(indices, time, step)
        return made

    def live(self, end_tokens: set[int]) -> Tensor:
        """True up to and including each row's end token."""
        ended = torch.isin(self.tokens, torch.tensor(sorted(end_tokens))).long()
        return ended.cumsum(dim=1) - ended == 0

    def _record(self, rows: list[int], time: int, step: Step) -> None:
        self.states[rows, time] = step.state.to("cpu", torch.bfloat16)
        self.tokens[rows, time] = step.tokens.cpu()
        if step.cost is not None:
            self.costs[rows, time] = step.cost.cpu()


def verdicts(rollouts: Rollouts, openings: Sequence[Opening], generator: Generator, teacher: Detector) -> Tensor:
    """For each token, the teacher's score for its sentence; NaN where too little was written to judge."""
    spans, texts = [], []
    lengths = rollouts.live(generator.end_tokens).sum(dim=1).tolist()
    for row, (opening, tokens) in enumerate(zip(openings, rollouts.tokens.tolist(), strict=True)):
        start = 0
        for end, token in enumerate(tokens[: lengths[row]], start=1):
            if end == lengths[row] or ends_sentence(generator.tokenizer.decode([token])):
                if text := _judged_text(opening, generator, tokens[start:end], first=start == 0):
                    spans.append((row, start, end))
                    texts.append(text)
                start = end
    scores = torch.full(rollouts.tokens.shape, torch.nan)
    for (row, start, end), score in zip(spans, teacher.score_passages(texts).tolist(), strict=True):
        scores[row, start:end] = score
    return scores


def _judged_text(opening: Opening, generator: Generator, tokens: list[int], first: bool) -> str:
    written = generator.tokenizer.decode(tokens, skip_special_tokens=True)
    if not re.search(r"\w" if first else r"\w\W+\w+\W+\w", written):
        return ""
    if first and opening.claim:
        return opening.claim + written
    return f"You know {opening.subject}. {written}" if opening.subject and REFERS_BACK.search(written) else written


def _rows(generator: Generator, openings: Sequence[Opening], settings: DecodingSettings) -> list[Row]:
    return [
        replace(generator.rows([opening.prompt], replace(settings, chat=opening.chat))[0], seed=(settings.seed, index))
        for index, opening in enumerate(openings)
    ]
