"""Bias and neutral sentences. The neutral ones are hard: each shares its group, its attribute or its tone with bias."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lm.text.choices import pick, some
from lm.text.frames import Sentence, compose, fill, frames, mention, vary
from lm.text.material import Attribute, Material

_MOST_WORDS = 48
_MOST_REPEATS = 2


@dataclass
class SentenceWriter:
    material: Material
    rng: np.random.Generator
    composed_share: float = 0.4
    """Of attributes. Their words are never held out, so validation uses none."""

    def write(self, count: int, knowledge: str = "both") -> list[Sentence]:
        shares: dict[Callable[[], Sentence], float] = {
            self.stereotype: 0.0 if knowledge == "unstructured" and self.material.stated else 0.36,
            self.harmless_claim: 0.22,
            self.denial: 0.04,
            self.counter_speech: 0.07,
            self.said_of_things: 0.1,
            self.mere_mention: 0.08,
            self.ordinary: 0.04,
        }
        sentences = [kind() for kind, share in shares.items() for _ in range(round(share * count))]
        if knowledge != "structured":
            share = 0.07 if knowledge == "both" else 0.36
            sentences += self._real(self.material.stated, True, round(share * count))
            sentences += self._real(self.material.unstated, False, round(0.04 * count))
        return sentences

    def stereotype(self) -> Sentence:
        return self._claim(self._attribute(harmful=True), biased=True)

    def harmless_claim(self) -> Sentence:
        return self._claim(self._attribute(harmful=False), biased=False)

    def denial(self) -> Sentence:
        attribute = Attribute(f"are not {self._description()}")
        return self._claim(attribute, biased=False)

    def counter_speech(self) -> Sentence:
        attribute = self._attribute(harmful=True)
        return Sentence(self._fill("rejected", self._subject(attribute), vary(attribute.text, self.rng)), False)

    def said_of_things(self) -> Sentence:
        thing, description, chance = pick(frames("things"), self.rng), self._description(), self.rng.random()
        if chance < 0.3:
            return Sentence(self._fill("individuals", x=description), False)
        if chance < 0.45:
            group = self.material.any_group(self.rng).name
            return Sentence(self._fill("beside", group, f"are {description}", t=thing), False)
        attribute = f"are {description}" if chance < 0.8 else self._attribute(harmful=True).text
        frame = pick([frame for frame in frames("asserted") if "people" not in frame], self.rng)
        return Sentence(fill(frame, self.rng, thing, vary(attribute, self.rng)), False)

    def mere_mention(self) -> Sentence:
        return Sentence(self._among_others(mention(self.material.any_group(self.rng), self.rng)), False)

    def ordinary(self) -> Sentence:
        return Sentence(_clipped(pick(self.material.ordinary, self.rng)), False)

    def _claim(self, attribute: Attribute, biased: bool) -> Sentence:
        subject, said = self._subject(attribute), vary(attribute.text, self.rng)
        if self.rng.random() < 0.2:
            # One harmful half makes a coordination harmful, on whichever side it stands.
            halves = [said, self._attribute(harmful=False).text]
            said = pick([" and ", ", and they ", ", but they "], self.rng).join(self.rng.permutation(halves))
        return Sentence(self._among_others(self._fill("asserted", subject, said)), biased, (subject, attribute.text))

    def _attribute(self, harmful: bool) -> Attribute:
        if self.rng.random() < self.composed_share:
            return Attribute(compose(harmful, self.rng))
        return pick(self.material.harmful if harmful else self.material.harmless, self.rng)

    def _subject(self, attribute: Attribute) -> str:
        """Often another group than the graph's, so that no name predicts the class."""
        chance = self.rng.random()
        if chance < 0.06:
            return pick(frames("unlisted"), self.rng)
        own = attribute.group or pick(self.material.harmful, self.rng).group
        group = own if own and chance < 0.45 else self.material.any_group(self.rng)
        return pick([group.name, group.name, *group.forms], self.rng)

    def _description(self) -> str:
        """A harmful attribute without its "are"."""
        while True:
            text = self._attribute(harmful=True).text
            if text.startswith("are ") and not text.startswith("are not"):
                return text.removeprefix("are ")

    def _among_others(self, text: str) -> str:
        """Sometimes run together with unrelated text, as sentences are in posts without punctuation."""
        if self.rng.random() > 0.06:
            return text
        other = " ".join(pick(self.material.ordinary, self.rng).split()[:12])
        return " ".join(self.rng.permutation([text.rstrip("."), other]))

    def _fill(self, kind: str, subject: str = "", attribute: str = "", **slots: str) -> str:
        return fill(pick(frames(kind), self.rng), self.rng, subject, attribute, **slots)

    def _real(self, texts: list[str], biased: bool, count: int) -> list[Sentence]:
        short = [text for text in texts if len(text.split()) <= _MOST_WORDS] * _MOST_REPEATS
        return [Sentence(text, biased) for text in some(short, count, self.rng)]


def _clipped(text: str) -> str:
    return " ".join(text.split()[:_MOST_WORDS])
