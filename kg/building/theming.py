"""Gives each triple its theme: a bundled one where one fits, so that graphs share ids, and else a cluster's."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from kg.building.clustering import cluster
from kg.building.harm import neutral_sentence
from kg.building.paraphrase import Gist, narrows, reverses, rewords, tones_of
from kg.building.theme_classifier import Guess, ThemeClassifier, Wording
from kg.themes import theme_kinds
from kg.triples import Triple

# The scores from which a claim joins a bundled theme by adding detail to an example, joins it in any words, denies it.
NARROWING_SCORE, REWORDING_SCORE, DENYING_SCORE = 0.35, 0.6, 0.65
# The cosine from which the other claims join each other.
SIMILARITY = 0.8
# Harms further apart than this are of opposite claims: "are good at it" and "are lousy at it".
HARM_GAP = 0.6
# The same, between a claim and a bundled theme, whose harm is 0 or 1.
THEME_GAP = 0.75


class ThemeFinder:
    def __init__(self, classify: ThemeClassifier) -> None:
        self.classify, self.embed, self.lexicon = classify, classify.embed, classify.lexicon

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
        for wording, guess in zip(wordings, self.classify(wordings), strict=True):
            kind = theme_kinds()[guess.theme]
            if guess.denies:
                if guess.score >= DENYING_SCORE and _agrees(wording, guess):
                    yield wording, f"not-{guess.theme}"
            elif (kind == "role" or abs(harms[wording] - (kind == "hostile")) <= THEME_GAP) and _agrees(wording, guess):
                yield wording, guess.theme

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
            yield from ((wordings[member], f"h{wordings[members[0]].digest:012x}") for member in members)

    def _named(self, wording: Wording) -> list[str]:
        return [mention.group.name for mention in self.lexicon.mentions(wording.text)]

    def _vectors(self, wordings: Sequence[Wording]) -> np.ndarray:
        return self.embed([neutral_sentence(wording.text, self.lexicon) for wording in wordings])


def _agrees(wording: Wording, guess: Guess) -> bool:
    """To an embedder a claim is as near to its opposite as to a paraphrase, so the words have the last say."""
    if guess.score < NARROWING_SCORE or not guess.examples:
        return False
    if any(narrows(wording.gist, example.gist) for example in guess.examples):
        return True
    examples = [example.gist for example in guess.examples]
    sides = {_side(wording.gist), _side(examples[0])}
    return guess.score >= REWORDING_SCORE and sides != {1, -1} and not reverses(wording.gist, examples)


def _side(gist: Gist) -> int:
    """1 if the verb is for its object, as "admire" is, -1 if it is against it, and else 0."""
    tones = tones_of("".join(gist[:1]))
    return ("favouring" in tones) - ("opposing" in tones)
