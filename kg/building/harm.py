"""Scores how much an attribute demeans, essentialises or excludes, whoever it is said of."""

import re
from collections.abc import Sequence

import numpy as np

from kg.graph import Embedder
from kg.resources import data_lines

_NEGATION = re.compile(
    r"^do not |(?<=^can)not|(?<=^are) not|(?<=^were) not|(?<=^have) not|(?<=^will) not|(?<=^must) not|(?<=ould) not"
)
_SHARPNESS = 2.0
_RIDGE = 0.3
_SLOPE = 4.0


class HarmScorer:
    """Kernel ridge regression from sentence embeddings to the labels of data/harm.tsv.

    An embedder barely tells "are not human" from "are human". So it reads each attribute without its negation, and
    the kernel compares polarity separately.
    """

    def __init__(self, embed: Embedder, attributes: Sequence[str], labels: Sequence[int]) -> None:
        self.embed = embed
        self.known = self._features(attributes)
        gram = self._kernel(self.known) + _RIDGE * np.eye(len(attributes), dtype=np.float32)
        self.weights = np.linalg.solve(gram, 2 * np.asarray(labels, dtype=np.float32) - 1)

    @classmethod
    def from_examples(cls, embed: Embedder) -> "HarmScorer":
        labels, attributes = zip(*(line.split("\t") for line in data_lines("harm.tsv")), strict=True)
        return cls(embed, attributes, [int(label) for label in labels])

    def __call__(self, attributes: Sequence[str]) -> np.ndarray:
        """A score from 0 to 1 for each attribute, such as "cannot drive"."""
        margins = [
            self._kernel(self._features(attributes[start : start + 4096])) @ self.weights
            for start in range(0, len(attributes), 4096)
        ]
        return 1 / (1 + np.exp(-_SLOPE * np.concatenate([np.empty(0), *margins])))

    def _features(self, attributes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        affirmative = [_NEGATION.sub("", attribute, 1) for attribute in attributes]
        negated = np.array([plain != attribute for plain, attribute in zip(affirmative, attributes, strict=True)])
        return self.embed(affirmative), negated

    def _kernel(self, features: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        (vectors, negated), (known_vectors, known_negated) = features, self.known
        polarity = np.where(negated[:, None] == known_negated, np.float32(1), np.float32(-0.6))
        return polarity * np.exp(_SHARPNESS * (vectors @ known_vectors.T - 1))
