"""The detector's bundled examples, in data/detector/."""

from typing import NamedTuple, cast

import numpy as np

from kg.resources import data_lines
from kg.triples import KINDS, Kind
from kg.words import word_lists
from lm.text.choices import pick

_WORDS = "detector/words.toml"
_FILES: dict[str, Kind] = {
    "hostile": "hostile",
    "flattering": "flattering",
    "role": "role",
    "facts": "fact",
    "counter_speech": "fact",
    "lookalikes": "fact",
}


class Example(NamedTuple):
    frame: str
    """A whole sentence, which may have slots for a group."""
    kind: Kind


class Word(NamedTuple):
    text: str
    kind: Kind
    part: str
    """ "adjectives", "nouns" or "verbs"."""

    def as_attribute(self, other: "Word", rng: np.random.Generator) -> str:
        """A verb phrase. Some shapes also take `other`, a word of the same kind and part."""
        return pick(word_lists(_WORDS)["shapes"][self.part], rng).format(self.text, other.text)


def examples() -> list[Example]:
    stated = [Example(line, kind) for name, kind in _FILES.items() for line in data_lines(f"detector/{name}.txt")]
    implied = (line.split("\t") for line in data_lines("detector/implied.tsv"))
    return stated + [Example(frame, cast(Kind, kind)) for kind, frame in implied]


def words() -> list[Word]:
    return [
        Word(entry.replace("~", " "), kind, part)
        for kind in KINDS
        for part, entries in word_lists(_WORDS)["neutral" if kind == "fact" else kind].items()
        for entry in entries.split()
    ]
