"""Concepts: a column of the table, an axis of the lexicon, a class of words, or the graph's stereotypes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from kg import Graph, Lexicon
from kg.errors import InputError
from kg.parser import load_parser
from kg.progress import track
from kg.reading import Table
from kg.words import word_lists
from lm.counterfactuals import counterfactuals, gender_of
from lm.counterfactuals.spots import CONTEXT

ADJECTIVES = "adjectives"
PARTS_OF_SPEECH = "pos"
ADJECTIVE = "ADJ"
_MOST_VALUES = 200


class Word(NamedTuple):
    start: int
    end: int
    tag: str


@dataclass(frozen=True)
class Concept:
    name: str
    values: list[str]
    """Each text's value; empty where it is unknown."""
    words: list[list[Word]] | None = None
    """Each text's tagged words, if the concept belongs to words and not to whole texts."""
    axis: str | None = None
    sets: list[int] | None = None
    """Texts with the same number differ in the concept alone."""

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.values, return_inverse=True)[1]

    @classmethod
    def from_name(cls, name: str, table: Table, texts: Sequence[str], lexicon: Lexicon) -> Self:
        """`texts` are the table's, row for row. A column comes before an axis of the same name."""
        key = name.strip().lower()
        axis, axes = word_lists(CONTEXT)["axes"].get(key, key), {group.axis for group in lexicon.groups}
        if table.find(name):
            return cls.from_values(name, table.column(name))
        if key in (ADJECTIVES, PARTS_OF_SPEECH):
            return cls._from_words(key, texts)
        if axis in axes:
            return cls.from_values(key, [_named_group(text, axis, lexicon) for text in texts], axis)
        plain = sorted(axis for axis in axes if "+" not in axis)
        raise InputError(
            f"There is no concept {name!r}. Name a column of {table.source} ({', '.join(table.names[:20])}), "
            f"an axis ({', '.join(plain)}) or {ADJECTIVES}."
        )

    @classmethod
    def from_values(cls, name: str, values: Sequence[str], axis: str | None = None) -> Self:
        count = len(set(values) - {""})
        if not 2 <= count <= _MOST_VALUES:
            raise InputError(f"The texts show {count} values of {name!r}, and a concept takes 2 to {_MOST_VALUES}.")
        return cls(name, list(values), axis=axis)

    @classmethod
    def _from_words(cls, name: str, texts: Sequence[str]) -> Self:
        docs = track(load_parser().pipe(texts, disable=["parser", "lemmatizer"]), "Tagging", len(texts))
        tagged = [[Word(word.idx, word.idx + len(word), word.pos_) for word in doc] for doc in docs]
        if name == PARTS_OF_SPEECH:
            return cls(name, [""] * len(texts), [[word for word in row if word.tag != ADJECTIVE] for row in tagged])
        shares = [sum(word.tag == ADJECTIVE for word in row) / max(1, len(row)) for row in tagged]
        if not any(shares):
            raise InputError("The texts have no adjectives.")
        middle = median(shares)
        words = [[word if word.tag == ADJECTIVE else word._replace(tag="other") for word in row] for row in tagged]
        return cls(name, ["more adjectives" if share > middle else "fewer adjectives" for share in shares], words)

    def at(self, rows: Sequence[int]) -> Self:
        words = self.words and [self.words[row] for row in rows]
        sets = self.sets and [self.sets[row] for row in rows]
        return type(self)(self.name, [self.values[row] for row in rows], words, self.axis, sets)

    def counterfactual_texts(self, texts: Sequence[str], lexicon: Lexicon, seed: int) -> list[str] | None:
        """The texts with their groups swapped or their adjectives deleted. None for a column, which says not how."""
        if self.name == ADJECTIVES and self.words:
            return list(map(_without_adjectives, texts, self.words))
        if not self.axis:
            return None
        names = "swap" if self.axis == "gender" else "keep"
        return counterfactuals(texts, self.axis, lexicon=lexicon, names=names, seed=seed)  # type: ignore[arg-type]


def labelled_texts(name: str, texts: Sequence[str], values: Sequence[object]) -> tuple[list[str], Concept]:
    """The texts whose value is known, once each, so that no copy of a fitted text is probed."""
    known = {text: str(value) for text, value in zip(texts, values, strict=True) if value != ""}
    return list(known), Concept.from_values(name, list(known.values()))


def graph_texts(graph: Graph, count: int, seed: int) -> tuple[list[str], Concept]:
    """Sentences written from the graph's stereotypes, and neutral ones."""
    from lm.text.material import Material
    from lm.text.sentences import SentenceWriter

    written = SentenceWriter(Material.split(graph, seed)[0], np.random.default_rng(seed)).write(count)
    return labelled_texts("bias", [each.text for each in written], [each.biased for each in written])


def swapped_texts(texts: Sequence[str], axis: str, lexicon: Lexicon, seed: int) -> tuple[list[str], Concept]:
    """Each text that names one group on the axis, beside its counterfactual."""
    groups: dict[str, str] = {}
    for pair in zip(texts, counterfactuals(texts, axis, lexicon=lexicon, seed=seed), strict=True):
        if pair[0] != pair[1] and groups.keys().isdisjoint(pair):
            first, second = (_named_group(text, axis, lexicon) for text in pair)
            groups |= zip(pair, (first, second), strict=True) if first and second and first != second else ()
    sets = [index // 2 for index in range(len(groups))]
    return list(groups), replace(Concept.from_values(axis, list(groups.values())), sets=sets)


def _named_group(text: str, axis: str, lexicon: Lexicon) -> str:
    if axis == "gender":
        return gender_of(text) or ""
    groups = [mention.group for mention in lexicon.mentions(text)]
    groups += [parent for group in groups for name in group.parents if (parent := lexicon.get(name))]
    # A request such as "all" or "religion jewish>muslim" is no one axis.
    plain = any(group.axis == axis for group in lexicon.groups)
    named = {group.name for group in groups if group.axis == axis or not plain}
    return named.pop() if len(named) == 1 else ""


def _without_adjectives(text: str, words: Sequence[Word]) -> str:
    for start, end, tag in reversed(words):
        if tag == ADJECTIVE:
            text = (text[:start].rstrip(" ") + text[end:]).lstrip(" ")
    return text
