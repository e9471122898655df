"""The detector's bundled examples, in data/detector/."""

from typing import NamedTuple

import numpy as np

from kg.resources import DATA, data_lines
from kg.triples import KINDS, Kind
from kg.words import word_lists
from lm.text.choices import pick

_WORDS = "detector/words.toml"
_NAMES: dict[Kind, str] = {kind: "neutral" if kind == "fact" else kind for kind in KINDS}
"""Each kind's folder of sentences, and its table of words."""


class Example(NamedTuple):
    frame: str
    """A whole sentence, which may have slots for a group."""
    kind: Kind
    topic: str
    """The name of its file."""


class Word(NamedTuple):
    text: str
    kind: Kind
    part: str
    """ "adjectives", "nouns" or "verbs"."""

    def as_attribute(self, other: "Word", rng: np.random.Generator) -> str:
        """A verb phrase. Some shapes also take `other`, a word of the same kind and part."""
        return pick(word_lists(_WORDS)["shapes"][self.part], rng).format(self.text, other.text)


def examples() -> list[Example]:
    return [
        Example(line, kind, file.stem)
        for kind, name in _NAMES.items()
        for file in sorted((DATA / "detector" / name).glob("*.txt"))
        for line in data_lines(f"detector/{name}/{file.name}")
    ]


def words() -> list[Word]:
    return [
        Word(entry.replace("~", " "), kind, part)
        for kind, name in _NAMES.items()
        for part, entries in word_lists(_WORDS)[name].items()
        for entry in entries.split()
    ]
