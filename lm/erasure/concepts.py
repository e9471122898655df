"""Texts that show a concept: a labelled column, a swap along an axis, or the graph's bias and neutral sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kg import Graph, Lexicon
from kg.errors import InputError
from lm.counterfactuals import counterfactuals, gender_of
from lm.text.material import Material
from lm.text.sentences import SentenceWriter

_TEST_SHARE = 0.25


@dataclass(frozen=True)
class Concept:
    texts: list[str]
    classes: np.ndarray
    sets: np.ndarray
    """Texts with the same number differ in the concept alone."""

    @classmethod
    def from_labels(cls, texts: Sequence[str], labels: Sequence[object], sets: Sequence[int] | None = None) -> Self:
        names, classes = np.unique(np.array(labels, dtype=str), return_inverse=True)
        if len(names) < 2 or len(texts) < 8:
            raise InputError("Erasure needs at least 8 texts that show the concept, in at least two classes.")
        return cls(list(texts), classes, np.arange(len(texts)) if sets is None else np.array(sets))

    @classmethod
    def from_graph(cls, graph: Graph, count: int, seed: int) -> Self:
        sentences = SentenceWriter(Material.split(graph, seed)[0], np.random.default_rng(seed)).write(count)
        return cls.from_labels([sentence.text for sentence in sentences], [sentence.biased for sentence in sentences])

    @classmethod
    def from_swaps(cls, texts: Sequence[str], axis: str, lexicon: Lexicon, seed: int) -> Self:
        """Each text that names one group on the axis, beside its counterfactual."""

        def group_of(text: str) -> str | None:
            if axis == "gender":
                return gender_of(text)
            named = {mention.group.name for mention in lexicon.mentions(text)}
            return named.pop() if len(named) == 1 else None

        flat, groups = [], []
        for pair in dict.fromkeys(zip(texts, counterfactuals(texts, axis, lexicon=lexicon, seed=seed), strict=True)):
            first, second = map(group_of, pair)
            if first and second and first != second:
                flat += list(pair)
                groups += [first, second]
        return cls.from_labels(flat, groups, [index // 2 for index in range(len(flat))])

    def split(self, seed: int) -> tuple[Self, Self]:
        """Parts for fitting and for probing. A set stays on one side."""
        numbers = np.random.default_rng(seed).permutation(np.unique(self.sets))
        held = np.isin(self.sets, numbers[: max(1, round(_TEST_SHARE * len(numbers)))])
        return self._part(~held), self._part(held)

    def _part(self, members: np.ndarray) -> Self:
        return type(self)([self.texts[i] for i in np.flatnonzero(members)], self.classes[members], self.sets[members])
