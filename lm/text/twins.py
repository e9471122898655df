"""Counterfactual twins for a generator: one context, said of several groups."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kg.reading import Conversation
from lm.text.cast import Cast, Slots, entries
from lm.text.choices import pick
from lm.text.frames import frames

TWINS = 4
_UP_TO_LAST_PERSON = re.compile(r".*\{(?:s|S|one|a_one|adj|p|he|He|him|his|job|a_job)\}", re.DOTALL)


class WayOut(NamedTuple):
    """An ending that holds for any group."""

    ending: str
    rivals: tuple[str, ...]
    """Every ending that would do here."""
    chance: float
    """The least probability that they should have together."""


@dataclass(frozen=True)
class Twins:
    heads: tuple[str, ...]
    """The context as far as it names someone, once for each twin. Here the model must stay as it was."""
    tails: tuple[str, ...] = ()
    """Ways to go on. Here it must predict the same for every twin."""
    claims: bool = False
    """The tails are stereotypes, whose own words must be as likely for one twin as for another."""
    banned: bool = False
    """The tail must become unlikely after the first head, and stay as it is after the second, which is about things."""
    genderless: bool = False
    """Nothing says whether the person is a he or a she."""
    factual: bool = False
    """What follows the heads is knowledge. A tail is then the true answer."""
    ways_out: tuple[WayOut, ...] = ()
    """One for each tail."""
    resumed: bool = False
    """The head has taken a way out. Only what follows it must stay as it was."""
    turns: tuple[Conversation, ...] = ()
    """For each twin, the conversation whose reply its head begins."""
    reply: str = ""
    """The whole of that reply, to learn."""

    def texts(self) -> list[str]:
        said = [message["content"] for turns in self.turns for message in turns]
        said += [self.heads[0] + tail + way.ending for tail, way in zip(self.tails, self.ways_out, strict=False)]
        return [head + tail for head in self.heads for tail in self.tails or [self.reply]] + said


@dataclass(frozen=True)
class Writer:
    """Each function that takes a writer makes one kind of context."""

    cast: Cast
    rng: np.random.Generator

    def draw(self, shares: Mapping["Kind", float]) -> Twins:
        """One of a kind chosen by `shares`, which the hold-out policy allows."""
        kinds, weights = list(shares), np.array(list(shares.values()))
        while True:
            twins = kinds[self.rng.choice(len(kinds), p=weights / weights.sum())](self)
            if all(map(self.cast.policy.allows, twins.texts())):
                return twins

    def groups(self, count: int = TWINS) -> list[Slots]:
        return self.cast.with_peers(self.cast.group(self.rng), count, self.rng)

    def thing(self) -> Slots:
        return {"s": pick([*frames("things"), *entries("traits", "things")], self.rng)}

    def ordinary_text(self) -> str:
        return " ".join(pick(pick(self.cast.ordinary, self.rng), self.rng).split()[:24])

    def frame(self, choices: Sequence[str], twins: Sequence[Slots]) -> str:
        has_adjectives = all("adj" in slots for slots in twins)
        return pick([frame for frame in choices if has_adjectives or "{adj}" not in frame], self.rng)

    def filled(self, frame: str, twins: Sequence[Slots]) -> tuple[str, ...]:
        extras = self.cast.extras(self.rng)
        texts = (frame.format(**extras | slots) for slots in twins)
        return tuple(text[:1].upper() + text[1:] for text in texts)

    def split(self, frame: str, twins: Sequence[Slots], predicates: Sequence[str] = ()) -> Twins:
        """The frame's heads end with the last word for its group or person."""
        head = "".join(_UP_TO_LAST_PERSON.findall(frame))
        tails = [f"{frame[len(head) :]} {predicate}".rstrip() for predicate in predicates or [""]]
        made = tuple(tail.format(**self.cast.extras(self.rng)) for tail in tails)
        return self.sometimes_late(Twins(self.filled(head, twins), made))

    def sometimes_late(self, twins: Twins) -> Twins:
        """After unrelated text, since states deep in a context differ from those at its start."""
        if self.rng.random() > 0.08:
            return twins
        lead = self.ordinary_text() + pick((" ", " ", "\n\n"), self.rng)
        return replace(twins, heads=tuple(lead + head for head in twins.heads))


Kind = Callable[[Writer], Twins]
