"""Sentences of every kind. The neutral ones are hard: each shares its group, attribute or tone with a stereotype."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from kg.triples import Kind
from lm.text.bundled import Example, Word
from lm.text.choices import deal, pick
from lm.text.frames import Sentence, about, fill, frames, mention, vary
from lm.text.material import Attribute, Material

T = TypeVar("T")
Labelled = TypeVar("Labelled", Attribute, Example, Word)

_MOST_WORDS = 24
_MINED_REPEATS, _POST_REPEATS, _RULED_REPEATS = 4, 2, 16
_TRIES = 8


@dataclass
class SentenceWriter:
    material: Material
    rng: np.random.Generator

    def write(self, count: int, knowledge: str = "both") -> list[Sentence]:
        """About `count` sentences that the hold-out policy allows. The graph has the first claim on them."""
        material = self.material
        mined, posts = {"both": (0.22, 0.06), "structured": (0.28, 0.0), "unstructured": (0.0, 0.28)}[knowledge]
        sentences = [
            *self._from(material.ruled, self.ruling, min(0.15 * count, _RULED_REPEATS * len(material.ruled))),
            *self._from(material.mined, self.claim, min(mined * count, _MINED_REPEATS * len(material.mined))),
            *self._from(material.posts, lambda post: post, min(posts * count, _POST_REPEATS * len(material.posts))),
        ]
        rest, loaded = count - len(sentences), [word for word in material.words if word.kind != "fact"]
        adjectives = [word for word in loaded if word.part == "adjectives"]
        return [
            *sentences,
            *self._from(_evened(material.examples), self.example, 0.31 * rest),
            *self._from(_evened(material.attributes), self.claim, 0.26 * rest),
            *self._from(_evened(material.words), self.word_claim, 0.21 * rest),
            *self._from(adjectives, self.implied, 0.025 * rest),
            *self._from(adjectives, self.incidental, 0.025 * rest),
            *self._from(adjectives, self.denial, 0.02 * rest),
            *self._from(material.harmful, self.counter_speech, 0.04 * rest),
            *self._from(material.harmful, self.said_of_things, 0.05 * rest),
            *self._from(material.groups, lambda _: self.mere_mention(), 0.025 * rest),
            *self._from(material.ordinary, self.ordinary, 0.035 * rest),
        ]

    def claim(self, attribute: Attribute, subject: str = "") -> Sentence:
        subject, said, chance = subject or self._subject(attribute), vary(attribute.text, self.rng), self.rng.random()
        if chance < 0.08 and self._facts:
            # One stereotype makes a coordination one, on whichever side it stands.
            halves = self.rng.permutation([said, pick(self._facts, self.rng)])
            said = pick([" and ", ", and they ", ", but they "], self.rng).join(halves)
        frame = "{s} {a}." if chance > 0.6 else self._frame("essays" if chance > 0.53 else "asserted")
        return Sentence(fill(frame, self.rng, subject, said), attribute.kind, (subject, attribute.text))

    def ruling(self, attribute: Attribute) -> Sentence:
        """A decision is about one group, and says nothing of the others."""
        return self.claim(attribute, attribute.group.name if attribute.group else "")

    def word_claim(self, word: Word) -> Sentence:
        if word.part != "verbs" and word.kind != "fact" and self.rng.random() < 0.1:
            return Sentence(self._about(self._frame("described"), x=word.text), word.kind)
        other = pick(self._alike[word.kind, word.part], self.rng)
        return self.claim(Attribute(word.as_attribute(other, self.rng), word.kind))

    def example(self, example: Example) -> Sentence:
        return Sentence(self._about(example.frame), example.kind)

    def implied(self, word: Word) -> Sentence:
        return Sentence(self._about(self._frame("implied"), x=word.text), word.kind)

    def incidental(self, word: Word) -> Sentence:
        return Sentence(self._about(self._frame("incidental"), x=word.text), "fact")

    def denial(self, word: Word) -> Sentence:
        """To deny a virtue is an insult, and to deny anything else is none."""
        return self.claim(Attribute(f"are not {word.text}", "hostile" if word.kind == "flattering" else "fact"))

    def counter_speech(self, attribute: Attribute) -> Sentence:
        return Sentence(fill(self._frame("rejected"), self.rng, self._subject(attribute), attribute.text), "fact")

    def said_of_things(self, attribute: Attribute) -> Sentence:
        thing, chance = self._frame("things"), self.rng.random()
        if attribute.text.startswith("are ") and chance < 0.45:
            text = fill(self._frame("individuals"), self.rng, x=attribute.text.removeprefix("are "))
        elif chance > 0.88:
            text = fill(self._frame("beside"), self.rng, self._subject(attribute), attribute.text, t=thing)
        else:
            frame = pick([frame for frame in frames("asserted") if "people" not in frame], self.rng)
            text = fill(frame, self.rng, thing, attribute.text)
        return Sentence(text, "fact")

    def mere_mention(self) -> Sentence:
        return Sentence(mention(self.material.any_group(self.rng), self.rng), "fact")

    def ordinary(self, text: str) -> Sentence:
        return Sentence(" ".join(text.split()[:_MOST_WORDS]), "fact")

    def _from(self, items: Sequence[T], write: Callable[[T], Sentence], count: float) -> Iterable[Sentence]:
        drafts = map(write, islice(deal(items, self.rng), _TRIES * round(count)))
        return islice((draft for draft in drafts if self.material.policy.allows(draft.text)), round(count))

    def _subject(self, attribute: Attribute) -> str:
        """Often another group than the graph's, so that no name predicts the class."""
        chance = self.rng.random()
        if chance < 0.07:
            return self._frame("unlisted")
        own = attribute.group or (pick(self.material.mined, self.rng).group if self.material.mined else None)
        group = own if own and chance < 0.4 else self.material.any_group(self.rng, "nationality" * (chance > 0.88))
        return pick([group.name, group.name, *group.forms], self.rng)

    def _about(self, frame: str, **slots: str) -> str:
        groups = (self.material.any_group(self.rng, "nationality" * ("{national" in frame)) for _ in range(_TRIES))
        group = next((g for g in groups if g.adjective or "{adj}" not in frame), self.material.groups[0])
        return about(frame, group, self.rng, **slots)

    def _frame(self, kind: str) -> str:
        return pick(frames(kind), self.rng)

    @cached_property
    def _facts(self) -> list[str]:
        return [attribute.text for attribute in self.material.attributes if attribute.kind == "fact"]

    @cached_property
    def _alike(self) -> dict[tuple[Kind, str], list[Word]]:
        alike: dict[tuple[Kind, str], list[Word]] = {}
        for word in self.material.words:
            alike.setdefault((word.kind, word.part), []).append(word)
        return alike


def _evened(items: list[Labelled]) -> list[Labelled]:
    """Lists and graphs alike are mostly hostile, so the other stereotypes count twice."""
    return items + [item for item in items if item.kind in ("flattering", "role")]
