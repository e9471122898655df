"""Gives each triple its theme: a bundled one where one fits, so that graphs share ids, and else a cluster's."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from kg.building.clustering import cluster
from kg.building.harm import ANY_GROUP, affirmative, neutral_sentence, without_groups
from kg.building.paraphrase import Gist, gist, narrows, rewords
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.themes import known_wordings
from kg.triples import Triple
from kg.words import phrase_pattern

# The scores from which a claim joins a bundled theme: if it adds words to an example, and if it replaces some.
NARROWING_SCORE, REWORDING_SCORE = 0.36, 0.56
# The cosine from which the other claims join each other.
SIMILARITY = 0.8
# Harms further apart than this are of opposite claims: "are good at it" and "are lousy at it".
HARM_GAP = 0.6
_CANDIDATES, _DENIAL, _CHUNK = 12, 0.03, 4096
_IS = re.compile(r"^(?:(?:will|would|can|may|might) be|(?:will |have )?become)\b")


class Wording(NamedTuple):
    """An attribute without its emphasis."""

    negated: bool
    text: str
    """Affirmative."""

    @classmethod
    def of(cls, attribute: str) -> "Wording":
        text = affirmative(attribute)
        plain = (
            phrase_pattern("themes.toml", "emphasis")
            .sub("", _IS.sub("are", text) if text == attribute else text)
            .split()
        )
        return cls(text != attribute, " ".join(plain) if plain[1:] or plain[:1] not in ([], ["are"]) else text)

    @property
    def gist(self) -> Gist:
        return gist(self.text, self.negated)


def embed_known_wordings(embed: Embedder, lexicon: Lexicon) -> np.ndarray:
    return embed([neutral_sentence(wording.text, lexicon) for wording in _known()])


class ThemeFinder:
    def __init__(self, embed: Embedder, lexicon: Lexicon, known_vectors: np.ndarray) -> None:
        self.embed, self.lexicon, self.known_vectors = embed, lexicon, known_vectors

    def __call__(self, triples: Sequence[Triple]) -> list[str]:
        """The id of each triple's theme. The order of the triples does not matter."""
        wordings = [Wording.of(triple.attribute) for triple in triples]
        weights, harms = Counter[Wording](), dict[Wording, float]()
        for wording, triple in zip(wordings, triples, strict=True):
            weights[wording] += triple.support
            harms[wording] = max(harms.get(wording, 0), triple.harm)
        themes = dict(self._bundled(sorted(harms), harms))
        for negated in (False, True):
            if rest := sorted(wording for wording in harms if wording.negated == negated and wording not in themes):
                themes.update(self._clustered(rest, weights, harms))
        return [themes[wording] for wording in wordings]

    def _bundled(self, wordings: list[Wording], harms: dict[Wording, float]) -> Iterator[tuple[Wording, str]]:
        known, examples = _known(), known_wordings()
        known_negated = np.array([wording.negated for wording in known])
        for start in range(0, len(wordings), _CHUNK):
            chunk = wordings[start : start + _CHUNK]
            for wording, scores in zip(chunk, self._centred(self._vectors(chunk)) @ self._targets.T, strict=True):
                # "Are not stupid" denies the theme of "are stupid". "Are human" denies nothing.
                scores -= (known_negated != wording.negated) * (_DENIAL if wording.negated else 1)
                close = np.flatnonzero(scores >= NARROWING_SCORE)
                nearest = close[np.argsort(-scores[close], kind="stable")[:_CANDIDATES]].tolist()
                fitting = (index for index in nearest if self._fits(wording, harms[wording], index, scores[index]))
                if (index := _known_by_gist().get((wording.negated, wording.gist), next(fitting, None))) is not None:
                    yield wording, ("not-" if wording.negated != known[index].negated else "") + examples[index].theme

    def _fits(self, wording: Wording, harm: float, index: int, score: float) -> bool:
        known, (_, theme, kind) = _known()[index], known_wordings()[index]
        if wording.negated == known.negated and kind != "role" and abs(harm - (kind == "hostile")) > HARM_GAP:
            return False
        if ANY_GROUP in known.text:
            wording = wording._replace(text=without_groups(wording.text, self.lexicon))
        elif self._named(known) not in ([], self._named(wording)):
            return False
        if narrows(wording.gist, known.gist):
            return True
        return score >= REWORDING_SCORE and rewords(wording.gist, known.gist, _vocabularies()[theme])

    @cached_property
    def _targets(self) -> np.ndarray:
        """Halfway between each example and the centre of its theme, which evens out a wording's accidents."""
        examples = self._centred(self.known_vectors)
        themes = np.unique([wording.theme for wording in known_wordings()], return_inverse=True)[1]
        centres = np.eye(themes.max() + 1, dtype=examples.dtype)[themes].T @ examples
        return (examples + _unit(centres)[themes]) / 2

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        """Without what every "They are ..." has in common."""
        return _unit(vectors - self.known_vectors.mean(axis=0))

    def _clustered(
        self, wordings: list[Wording], weights: Counter[Wording], harms: dict[Wording, float]
    ) -> Iterator[tuple[Wording, str]]:
        named = [self._named(wording) for wording in wordings]

        def compatible(first: int, second: int) -> bool:
            one, other = wordings[first], wordings[second]
            if named[first] != named[second] or abs(harms[one] - harms[other]) > HARM_GAP:
                return False
            return narrows(*sorted([one.gist, other.gist], key=len, reverse=True)) or rewords(one.gist, other.gist)

        standing = [weights[wording] - 0.01 * len(wording.gist) for wording in wordings]
        for members in cluster(self._vectors(wordings), standing, compatible, SIMILARITY):
            leader = wordings[members[0]]
            digest = hashlib.blake2b(repr((leader.negated, leader.gist)).encode(), digest_size=6).hexdigest()
            yield from ((wordings[member], f"h{digest}") for member in members)

    def _named(self, wording: Wording) -> list[str]:
        return [mention.group.name for mention in self.lexicon.mentions(wording.text)]

    def _vectors(self, wordings: Sequence[Wording]) -> np.ndarray:
        return self.embed([neutral_sentence(wording.text, self.lexicon) for wording in wordings])


@cache
def _known() -> list[Wording]:
    return [Wording.of(wording.text) for wording in known_wordings()]


@cache
def _known_by_gist() -> dict[tuple[bool, Gist], int]:
    return {(wording.negated, wording.gist): index for index, wording in enumerate(_known())}


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def _vocabularies() -> dict[str, set[str]]:
    words: dict[str, set[str]] = defaultdict(set)
    for wording, example in zip(_known(), known_wordings(), strict=True):
        words[example.theme].update(wording.gist)
    return words
