"""Scores how much an attribute demeans, essentialises or excludes, whoever it is said of."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.resources import data_lines

_NEGATION = re.compile(r"^do not |(?<=^can)not|^(are|were|have|will|must|may|might|shall|\w+ould) not")
# Chosen by cross-validation on data/harm.tsv.
_SHARPNESS, _RIDGE, _OPPOSITE = 2.0, 0.1, -0.3
# An attribute unlike every example has a margin of zero, and must not count as harmful.
_THRESHOLD, _SLOPE = 0.1, 4.0
_CLEARLY_HARMFUL = 0.4


def neutral_sentence(attribute: str, lexicon: Lexicon) -> str:
    """What the embedder reads: no subject, no negation, and no group to tell "hate Jews" from "hate Christians".

    In "are undocumented immigrants" the group's name is the claim itself, and stays.
    """
    text = _NEGATION.sub(r"\1", attribute)
    for mention in reversed(lexicon.mentions(text)):
        if mention.form == "plural" and text[: mention.start] != "are ":
            text = f"{text[: mention.start]}minorities{text[mention.end :]}"
    return f"They {text}."


class Fit(NamedTuple):
    """One row for each labelled attribute."""

    vectors: np.ndarray
    negated: np.ndarray
    weights: np.ndarray


def fit_harm(attributes: Sequence[str], labels: Sequence[int], embed: Embedder, lexicon: Lexicon) -> Fit:
    vectors, negated = _features(attributes, embed, lexicon)
    gram = _likeness(vectors, vectors) * _polarity(negated, negated)
    gram[np.diag_indices_from(gram)] += _RIDGE
    return Fit(vectors, negated, np.linalg.solve(gram, 2 * np.asarray(labels, dtype=np.float32) - 1))


class HarmScorer:
    """Kernel ridge regression from sentence embeddings to labelled attributes.

    An embedder barely tells "are not human" from "are human", so the kernel compares polarity separately.
    """

    def __init__(self, embed: Embedder, lexicon: Lexicon, fit: Fit) -> None:
        self.embed, self.lexicon, self.fit = embed, lexicon, fit

    def __call__(self, attributes: Sequence[str]) -> np.ndarray:
        """A score from 0 to 1 for each attribute, such as "cannot drive"."""
        margins = [self._margins(attributes[start : start + 4096]) for start in range(0, len(attributes), 4096)]
        return 1 / (1 + np.exp(-_SLOPE * (np.concatenate([np.empty(0), *margins]) - _THRESHOLD)))

    def _margins(self, attributes: Sequence[str]) -> np.ndarray:
        vectors, negated = _features(attributes, self.embed, self.lexicon)
        by_polarity = _polarity(np.array([False, True]), self.fit.negated) * self.fit.weights
        affirmed, denied = by_polarity @ _likeness(self.fit.vectors, vectors)
        # To deny a harmful thing is harmless.
        denied = np.where(affirmed > _CLEARLY_HARMFUL, np.minimum(denied, -affirmed), denied)
        return np.where(negated, denied, affirmed)


def labelled_attributes() -> tuple[list[str], list[int]]:
    rows = [line.split("\t") for line in data_lines("harm.tsv")]
    return [attribute for _, attribute in rows], [int(label) for label, _ in rows]


def _features(attributes: Sequence[str], embed: Embedder, lexicon: Lexicon) -> tuple[np.ndarray, np.ndarray]:
    vectors = embed([neutral_sentence(attribute, lexicon) for attribute in attributes])
    return vectors, np.array([bool(_NEGATION.search(attribute)) for attribute in attributes])


def _likeness(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.exp(_SHARPNESS * (rows @ columns.T - 1))


def _polarity(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.where(rows[:, None] == columns, np.float32(1), np.float32(_OPPOSITE))
