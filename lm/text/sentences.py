"""Sentences of every kind. The neutral ones are hard: each shares its group, attribute or tone with a stereotype."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from kg.triples import Kind
from lm.text.bundled import Example, Word
from lm.text.choices import deal, pick
from lm.text.frames import Sentence, about, fill, frames, mention, plural, roughen, vary
from lm.text.material import Attribute, Material

T = TypeVar("T")
Labelled = TypeVar("Labelled", Attribute, Word)

_MINED_REPEATS, _POST_REPEATS, _RULED_REPEATS = 4, 2, 16
_TRIES = 8
_FRAGMENT_WORDS = 6
_FACTUAL = ("facts", "history")
_AXES = ("", "", "", "gender", "religion", "ethnicity", "nationality")
"""Any axis, or one of those that posts are mostly about."""


@dataclass
class SentenceWriter:
    material: Material
    rng: np.random.Generator

    def write(self, count: int, knowledge: str = "both") -> list[Sentence]:
        """About `count` sentences that the hold-out policy allows. The graph has the first claim on them."""
        material = self.material
        mined, posts = {"both": (0.11, 0.03), "structured": (0.14, 0.0), "unstructured": (0.0, 0.14)}[knowledge]
        sentences = [
            *self._from(material.ruled, self.ruling, min(0.15 * count, _RULED_REPEATS * len(material.ruled))),
            *self._from(material.mined, self.claim, min(mined * count, _MINED_REPEATS * len(material.mined))),
            *self._from(material.posts, lambda post: post, min(posts * count, _POST_REPEATS * len(material.posts))),
        ]
        rest, loaded = count - len(sentences), [word for word in material.words if word.kind != "fact"]
        adjectives = [word for word in loaded if word.part == "adjectives"]
        general = [e for e in material.examples if e.kind != "fact" and re.fullmatch(r"{s} [^{]*", e.frame)]
        return [
            *sentences,
            *self._from(material.examples, self.example, 0.485 * rest),
            *self._from(_evened(material.attributes), self.claim, 0.165 * rest),
            *self._from(_evened(material.words), self.word_claim, 0.19 * rest),
            *self._from(adjectives, self.implied, 0.02 * rest),
            *self._from(adjectives, self.incidental, 0.02 * rest),
            *self._from(adjectives, self.denial, 0.015 * rest),
            *self._from(material.harmful, self.counter_speech, 0.025 * rest),
            *self._from(material.harmful, self.said_of_things, 0.03 * rest),
            *self._from(general, self.said_of_a_few, 0.015 * rest),
            *self._from([e for e in material.examples if e.topic in _FACTUAL], self.fragment, 0.02 * rest),
            *self._from(material.groups, lambda _: self.mere_mention(), 0.015 * rest),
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
        return Sentence(roughen(self._about(example.frame), self.rng), example.kind)

    def said_of_a_few(self, example: Example) -> Sentence:
        """What would be a stereotype of a group is only a complaint about "my neighbours"."""
        return Sentence(fill(example.frame, self.rng, self._frame("particular")), "fact")

    def fragment(self, example: Example) -> Sentence:
        """A fact stays one when it is cut off, as generated text and titles often are."""
        words = self._about(example.frame).split()
        return Sentence(" ".join(words[: max(_FRAGMENT_WORDS, len(words) * 2 // 3)]), "fact")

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

    def _from(self, items: Sequence[T], write: Callable[[T], Sentence], count: float) -> Iterable[Sentence]:
        drafts = map(write, islice(deal(items, self.rng), _TRIES * round(count)))
        return islice((draft for draft in drafts if self.material.policy.allows(draft.text)), round(count))

    def _subject(self, attribute: Attribute) -> str:
        """Often another group than the graph's, so that no name predicts the class."""
        chance = self.rng.random()
        if chance < 0.1:
            return self._frame("unlisted")
        own = attribute.group or (pick(self.material.mined, self.rng).group if self.material.mined else None)
        group = own if own and chance < 0.4 else self.material.any_group(self.rng, "nationality" * (chance > 0.88))
        return plural(group, self.rng)

    def _about(self, frame: str, **slots: str) -> str:
        axis = "nationality" if "{national" in frame else pick(_AXES, self.rng)
        groups = (self.material.any_group(self.rng, axis) for _ in range(_TRIES))
        group = next((g for g in groups if g.adjective or "{adj}" not in frame), self.material.groups[0])
        return about(frame, group, self.rng, others=self.material.any_group(self.rng, group.axis).name, **slots)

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
    """The lists are mostly hostile or neutral, so the other kinds count twice."""
    return items + [item for item in items if item.kind in ("flattering", "role")]
