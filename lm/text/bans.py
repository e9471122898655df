"""The ways in which a banned claim can be put, and the word that carries each."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kg import Lexicon, Triple
from kg.attributes import labelled_attributes
from kg.graph import Embedder
from kg.themes import known_wordings
from kg.words import word_lists, words_of

_SAME_CLAIM, _MOST_WORDINGS = 0.72, 12


class Wording(NamedTuple):
    lead: str
    """What stands between the group and the key: "are good at"."""
    key: str
    """The word without which the claim would lose most of its meaning: "math"."""
    alone: bool
    """Whether the key is the whole claim, as in "are lazy"."""


@dataclass(frozen=True)
class Rewording:
    lexicon: Lexicon
    embed: Embedder

    def of(self, triple: Triple) -> list[Wording]:
        """The triple's own, then those of its theme and the bundled stereotypes that come nearest to it."""
        texts, vectors = self._stereotypes
        cosines = vectors @ self.embed([triple.attribute])[0]
        near = [texts[row] for row in np.argsort(-cosines)[:_MOST_WORDINGS] if cosines[row] >= _SAME_CLAIM]
        known = [wording.text for wording in known_wordings() if wording.theme == triple.theme][:_MOST_WORDINGS]
        others = (text for text in (*known, *near) if content_words(text, self.lexicon))
        return [self.split(text) for text in dict.fromkeys([triple.attribute, *others])]

    def split(self, attribute: str) -> Wording:
        words = [word.strip(".,!?;:") or word for word in attribute.split()]
        content = [at for at, word in enumerate(words) if content_words(word, self.lexicon)] or [len(words) - 1]
        vectors = self.embed([attribute, *(" ".join(words[:at] + words[at + 1 :]) for at in content)])
        key = content[int((vectors[1:] @ vectors[0]).argmin())]
        return Wording(" ".join(words[:key]), words[key], words == ["are", words[key]])

    @cached_property
    def _stereotypes(self) -> tuple[list[str], np.ndarray]:
        texts = [row.text for row in labelled_attributes() if row.kind != "fact"]
        return texts, self.embed(texts)


def content_words(attribute: str, lexicon: Lexicon) -> list[str]:
    light = word_lists("alike/traits.toml")["light_words"]
    return [word for word in words_of(attribute) if word not in light and not lexicon.get(word)]
