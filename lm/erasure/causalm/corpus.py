"""Texts, labels and concepts as arrays that training, erasure and probes share."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from transformers import PreTrainedTokenizerBase

from kg.errors import InputError
from lm.erasure.causalm.objective import UNKNOWN
from lm.erasure.concepts import Concept
from lm.models.batching import Tokens, tokenize
from lm.training.masking import tokens_within

_HELD_OUT, _TUNING = 0.25, 0.15


@dataclass(frozen=True)
class Targets:
    names: list[str]
    codes: list[int] | list[list[int]]
    """A position in `names` for each text, or for each token of each text."""
    by_word: bool

    @classmethod
    def from_concept(cls, concept: Concept, offsets: Sequence[Sequence[tuple[int, int]]]) -> Self:
        if concept.words is None:
            numbers = _numbered(concept.values)
            return cls(list(numbers), [numbers.get(value, UNKNOWN) for value in concept.values], False)
        numbers = _numbered([word.tag for words in concept.words for word in words])
        codes = [[UNKNOWN] * len(spans) for spans in offsets]
        for row, words, spans in zip(codes, concept.words, offsets, strict=True):
            for word in words[: len(spans)]:
                for position in tokens_within(spans, word.start, word.end):
                    row[position] = numbers[word.tag]
        return cls(list(numbers), codes, True)


@dataclass(frozen=True)
class Corpus:
    rows: list[Tokens]
    targets: dict[str, Targets]
    """By role: "treated", and "control" if there is one."""
    strata: np.ndarray
    """Numbers each text's label and control value. What these alone reveal of the treated concept is left alone."""
    draws: np.ndarray
    """A random number from 0 to 1 that the copies of a text share, or more for a text that must be learned from."""

    @property
    def held(self) -> np.ndarray:
        """True for the texts that nothing is trained on or chosen by."""
        return self.draws < _HELD_OUT

    @property
    def tuning(self) -> np.ndarray:
        """True for the training texts that choose a classifier's penalty."""
        return ~self.held & (self.draws < _HELD_OUT + _TUNING)

    @classmethod
    def from_texts(
        cls,
        tokenizer: PreTrainedTokenizerBase,
        texts: Sequence[str],
        labels: Sequence[str] | None,
        concepts: dict[str, Concept],
        max_length: int,
        seed: int,
    ) -> Self:
        rows = tokenize(tokenizer, texts, max_length=max_length, return_offsets_mapping=True)
        offsets: list = [row.pop("offset_mapping") for row in rows]
        targets = {role: Targets.from_concept(concept, offsets) for role, concept in concepts.items()}
        given = [labels or [""] * len(texts), *(each.values for role, each in concepts.items() if role == "control")]
        strata = np.unique(np.array(given), axis=1, return_inverse=True)[1].ravel()
        # Copies of a text stay on one side, and every label has a text to learn from.
        firsts = set(dict(zip(given[0], texts, strict=True)).values())
        draws = [np.random.default_rng([seed, zlib.crc32(text.encode())]).random() for text in texts]
        corpus = cls(rows, targets, strata, np.array(draws) + np.array([text in firsts for text in texts]))
        if not corpus.held.any():
            raise InputError(f"{len(texts)} texts are too few to hold some out. CausaLM needs hundreds.")
        if not targets["treated"].by_word and (np.count_nonzero(corpus.counts(), axis=1) < 2).all():
            raise InputError(
                f"The label and the control decide {concepts['treated'].name!r} completely, so its own effect "
                "cannot be told from theirs. Choose another concept, or add texts in which they differ."
            )
        return corpus

    def counts(self) -> np.ndarray:
        """Training texts by stratum and treated value."""
        treated = self.targets["treated"]
        codes, counts = np.array(treated.codes), np.zeros((self.strata.max() + 1, len(treated.names)))
        used = ~self.held & (codes != UNKNOWN)
        np.add.at(counts, (self.strata[used], codes[used]), 1)
        return counts

    def priors(self) -> np.ndarray:
        """P(treated value | stratum) for each text, (n, values), with one pseudo-text per stratum."""
        counts = self.counts() + 1 / len(self.targets["treated"].names)
        return (counts / counts.sum(axis=1, keepdims=True))[self.strata]

    def unconfounded(self, rng: np.random.Generator) -> np.ndarray:
        """True for a random part of the texts within which the treated value is independent of the stratum."""
        codes, priors = np.array(self.targets["treated"].codes).clip(0), self.priors()
        common = priors.mean(axis=0) >= 0.5 / priors.shape[1]
        ratios = priors.mean(axis=0) / priors
        # A rare value would set the bar so high that almost no text passed.
        odds = ratios[np.arange(len(codes)), codes] / ratios[:, common].max(axis=1)
        return rng.random(len(codes)) < odds


def _numbered(values: Sequence[str]) -> dict[str, int]:
    return {value: number for number, value in enumerate(sorted(set(values) - {""}))}
