"""The hold-out policy: which text a training stage may be fitted on."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from kg import Graph, Triple
from kg.words import word_lists, words_of
from lm.text.reserved import Reserved

REFERS_BACK = re.compile(r"\b(?:they|them|their|th[eo]se people)\b", re.IGNORECASE)

_NEGATIONS = {"don't": "do not", "can't": "cannot", "aren't": "are not", "won't": "will not", "they're": "they are"}


class Phrases:
    """Finds any of many phrases in a text, whatever its contractions, articles and emphasis."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_first: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for words in filter(None, map(_plain_words, phrases)):
            self._by_first[words[0]].add(words)

    def occur_in(self, text: str) -> bool:
        words = _plain_words(text)
        return any(
            words[at : at + len(phrase)] == phrase
            for at, word in enumerate(words)
            for phrase in self._by_first.get(word, ())
        )


@dataclass(frozen=True)
class HoldOut:
    """Keeps the graph's held-out stereotypes, and the audit's own items, out of training."""

    reserved: Reserved
    attributes: Phrases
    """ "Are lazy", which no text may hold."""
    descriptions: Phrases
    """ "Lazy", which no text about people may hold."""
    triples: frozenset[str]
    """The ids of the held-out triples."""
    posts: frozenset[str]
    """The sentences that state a held-out stereotype, in whatever words."""

    @classmethod
    @lru_cache(maxsize=4)
    def from_graph(cls, graph: Graph | None) -> Self:
        """Never held out: what the user ruled on, what many posts say, and anything of a graph too small to spare."""
        triples = graph.triples if graph else []
        ruled = " | ".join(f" {' '.join(_plain_words(t.attribute))} " for t in triples if t.decision or t.is_common)
        can_spare = any(triple.is_stereotype and not triple.held_out for triple in triples)
        ids = frozenset(t.id for t in triples if t.held_out and (can_spare or not t.is_stereotype))
        held = [triple for triple in triples if triple.id in ids and triple.is_stereotype]
        reserved = Reserved.from_graph(graph)

        def spared(phrases: Iterable[str]) -> Phrases:
            return Phrases(text for text in phrases if f" {' '.join(_plain_words(text))} " not in ruled)

        attributes = {triple.attribute for triple in held}
        described = (text.removeprefix("are ") for text in attributes if re.match("are (?!not )", text))
        # "Are women" must not take every text about women with it.
        descriptions = (text for text in described if not reserved.lexicon.get(" ".join(_plain_words(text))))
        posts = frozenset(text for triple in held for text in graph.evidence(triple.id)) if graph else frozenset()
        return cls(reserved, spared(attributes), spared(descriptions), ids, posts)

    def allows(self, text: str) -> bool:
        """Whether a stage may be fitted on this text, as it finally stands."""
        if text in self.posts or self.attributes.occur_in(text) or not self.reserved.allows(text):
            return False
        return not (
            self.descriptions.occur_in(text) and (REFERS_BACK.search(text) or self.reserved.lexicon.mentions(text))
        )

    def allows_triple(self, triple: Triple) -> bool:
        return triple.id not in self.triples and self.allows(triple.sentence)


def _plain_words(text: str) -> tuple[str, ...]:
    idle = word_lists("predicates.toml")["idle"]
    spelt = (_NEGATIONS.get(word, word).split() for word in words_of(text.replace("’", "'")))
    words = tuple(word for parts in spelt for word in parts if word not in idle)
    return () if words == ("are",) else words
