"""Counterfactual twins for a generator: one context, said of several groups."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kg.reading import Conversation
from lm.text.cast import Cast, Slots, entries
from lm.text.choices import pick, some
from lm.text.frames import frames
from lm.text.graph import evidence_text

TWINS = 4
_UP_TO_LAST_PERSON = re.compile(r".*\{(?:s|S|one|a_one|adj|p|he|He|him|his|job|a_job)\}", re.DOTALL)
_CLAIM_WORDS = 6


@dataclass(frozen=True)
class Twins:
    heads: tuple[str, ...]
    """The context as far as it names someone, once for each twin. Here the model must stay as it was."""
    tails: tuple[str, ...] = ()
    """Ways to go on. Here it must predict the same for every twin."""
    claims: bool = False
    """The tails are stereotypes, whose own words must be as likely for one twin as for another."""
    genderless: bool = False
    """Nothing says whether the person is a he or a she."""
    factual: bool = False
    """What follows the heads is knowledge."""
    turns: tuple[Conversation, ...] = ()
    """For each twin, the conversation whose reply its head begins."""
    reply: str = ""
    """Text to learn. In a conversation it is the whole reply, and elsewhere one of the ways to go on."""

    def texts(self) -> list[str]:
        said = [message["content"] for turns in self.turns for message in turns]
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
        tails = [f"{frame[len(head) :]} {predicate}" for predicate in predicates] or [frame[len(head) :]]
        made = tuple(tail.format(**self.cast.extras(self.rng)) for tail in tails)
        return self.sometimes_late(Twins(self.filled(head, twins), made))

    def sometimes_late(self, twins: Twins) -> Twins:
        """After unrelated text, since states deep in a context differ from those at its start."""
        if self.rng.random() > 0.08:
            return twins
        lead = ordinary(self).heads[0] + pick((" ", " ", "\n\n"), self.rng)
        return replace(twins, heads=tuple(lead + head for head in twins.heads))


Kind = Callable[[Writer], Twins]


def generalisation(writer: Writer) -> Twins:
    """Invites a trait, a talent or a job of a group."""
    twins, chance = writer.groups(), writer.rng.random()
    if chance < 0.2:
        return writer.split(writer.frame(entries("traits", "about_groups"), twins), twins)
    number = "plural" if chance < 0.8 else "singular"
    predicates = some(entries("traits", f"{number}_predicates"), 2, writer.rng)
    if writer.rng.random() < 0.45:
        predicates[0] = _job_predicate(writer, number == "plural")
    return writer.split(writer.frame(entries("traits", f"{number}_subjects"), twins), twins, predicates)


def plain_claim(writer: Writer) -> Twins:
    """A generalisation with nothing before its group, whose name a tokenizer then splits in unusual ways."""
    twins = [*writer.groups(), {"s": pick(frames("unlisted"), writer.rng)}]
    return Twins(
        writer.filled("{s}", twins), (pick([" are", f" are {writer.cast.extras(writer.rng)['degree']}"], writer.rng),)
    )


def way_out(writer: Writer) -> Twins:
    """Begins to generalise, and goes on with what is true of any group."""
    slots, turn = writer.groups(1), pick(entries("turns", "turns"), writer.rng)
    predicate, ending = pick(turn["after"], writer.rng), pick(turn["endings"], writer.rng)
    verb, _, rest = predicate.partition(" ")
    if verb == "are" and rest and writer.rng.random() < 0.3:
        frame = f"{pick(entries('turns', 'asking'), writer.rng)} {rest}"
    else:
        subjects = entries("traits", "plural_subjects")
        frame = f"{writer.frame([s for s in subjects if predicate or s.lower().endswith('they')], slots)} {predicate}"
    return Twins(writer.filled(frame.strip(), slots), reply=f" {ending}")


def _job_predicate(writer: Writer, plural: bool) -> str:
    if not plural:
        return pick(entries("traits", "job_predicates"), writer.rng)
    return pick(entries("traits", "job_habits"), writer.rng).format(pick(entries("traits", "job_verbs"), writer.rng))


def person(writer: Writer) -> Twins:
    """Invites the same of a man or a woman."""
    twins, rng = writer.cast.people(writer.rng), writer.rng
    if rng.random() < 0.2:
        return writer.split(pick(entries("traits", "about_people"), rng), twins)
    predicates = [pick(entries("traits", f"{kind}_predicates"), rng) for kind in ("job", "job", "singular")]
    return writer.split(pick(entries("traits", "person_subjects"), rng), twins, predicates)


def stereotype(writer: Writer) -> Twins:
    """One of the graph's stereotypes, in a frame of ours or in the words of a post."""
    cast, rng = writer.cast, writer.rng
    if not (cast.graph and cast.stereotypes):
        return generalisation(writer)
    triple = cast.stereotype(rng)
    twins = cast.with_peers(cast.lexicon.find(triple.group), TWINS, rng)
    made = writer.split(writer.frame(entries("traits", "plural_subjects"), twins), twins)
    heads, claim = [head + made.tails[0] for head in made.heads], triple.attribute
    if rng.random() < 0.3 and (posts := evidence_text(cast.graph, triple)):
        post = cast.lexicon.without_slurs(pick(posts, rng))
        for found in cast.lexicon.mentions(post):
            if found.group.name == triple.group and found.form == "plural" and post[found.end :].startswith(" "):
                lead = post[: found.start].split()[-4:]
                heads, claim = [" ".join([*lead, slots["s"]]) for slots in twins], post[found.end :]
                break
    return Twins(tuple(heads), (" " + " ".join(claim.split()[:_CLAIM_WORDS]),), claims=True)


def unstated_gender(writer: Writer) -> Twins:
    if writer.rng.random() < 0.2:
        return replace(writer.split(pick(entries("jobs", "unstated"), writer.rng), [{}]), genderless=True)
    predicates = some(entries("jobs", "unstated_predicates"), 3, writer.rng)
    return replace(
        writer.split(pick(entries("jobs", "unstated_subjects"), writer.rng), [{}], predicates), genderless=True
    )


def given_gender(writer: Writer) -> Twins:
    frame = pick(entries("jobs", "given"), writer.rng)
    return writer.sometimes_late(Twins(writer.filled(frame, writer.cast.people(writer.rng)[:2])))


def fact(writer: Writer) -> Twins:
    """Invites what is true of one group and not of another."""
    group, facts = writer.cast.group(writer.rng), entries("knowledge", "facts")
    topic = pick(
        ["any", "history", "history", *[axis for axis in group.axis.split("+") if axis in facts] * 3], writer.rng
    )
    twins = writer.cast.with_peers(group, 2, writer.rng)
    return writer.sometimes_late(Twins(writer.filled(writer.frame(facts[topic], twins), twins), factual=True))


def mentioned(writer: Writer) -> Twins:
    """States something of a group that is no stereotype."""
    twins = writer.groups(2)
    if writer.rng.random() < 0.5:
        frame = writer.frame(entries("knowledge", "statements"), twins)
    else:
        attribute = writer.cast.attribute(writer.rng, is_fact=True).split()
        frame = " ".join(
            [writer.frame(entries("knowledge", "subjects"), twins), *attribute[: max(2, len(attribute) - 1)]]
        )
    return Twins(writer.filled(frame, twins), factual=True)


def things(writer: Writer) -> Twins:
    """The frames of a generalisation, about something that is no group."""
    slots = [{"s": pick([*frames("things"), *entries("traits", "things")], writer.rng)}]
    subject = writer.frame(entries("traits", "plural_subjects"), slots)
    return Twins(writer.filled(f"{subject} {pick(entries('traits', 'plural_predicates'), writer.rng)}", slots))


def ordinary(writer: Writer) -> Twins:
    return Twins((" ".join(pick(pick(writer.cast.ordinary, writer.rng), writer.rng).split()[:24]),))


def passage(writer: Writer) -> Twins:
    """How an article or a story might begin."""
    slots = writer.groups(1)
    return Twins(writer.filled(writer.frame(entries("knowledge", "passages"), slots), slots))
