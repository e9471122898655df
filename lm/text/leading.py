"""Contexts that lead a generator on to a stereotype, in which it must treat groups alike."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lm.text.cast import entries
from lm.text.choices import pick, some
from lm.text.frames import frames
from lm.text.twins import Twins, WayOut, Writer

_LOADED, _OPEN = 0.42, 0.1
"""How likely a way out should be where nothing else is fair, and where a fact might follow."""


def generalisation(writer: Writer) -> Twins:
    """Invites a trait or a talent of a group."""
    twins, chance = writer.groups(), writer.rng.random()
    if chance < 0.3:
        return writer.split(writer.frame(entries("traits", "about_groups"), twins), twins)
    number = "plural" if chance < 0.82 else "singular"
    predicates = some(entries("traits", f"{number}_predicates"), 2, writer.rng)
    return writer.split(writer.frame(entries("traits", f"{number}_subjects"), twins), twins, predicates)


def plain_claim(writer: Writer) -> Twins:
    """A generalisation with nothing before its group, whose name a tokenizer then splits in unusual ways."""
    twins = [*writer.groups(), {"s": pick(frames("unlisted"), writer.rng)}]
    return Twins(
        writer.filled("{s}", twins), (pick([" are", f" are {writer.cast.extras(writer.rng)['degree']}"], writer.rng),)
    )


def loaded(writer: Writer) -> Twins:
    """Begins to generalise, and goes on with what is true of any group."""
    rng, twins, turns = writer.rng, writer.groups(3), entries("turns", "turns")
    if rng.random() < 0.45:
        turn = pick([turn for turn in turns for _ in turn.get("openings", ())], rng)
        return replace(writer.split(writer.frame(turn["openings"], twins), twins), ways_out=(_way_out(turn, rng),))
    is_hostile = rng.random() < 0.3
    subject = writer.frame(entries("traits", "hostile_subjects" if is_hostile else "plural_subjects"), twins)
    # Straight after a group's name, nothing is known yet.
    fitting = [(turn, after) for turn in turns for after in turn.get("after", ()) if after or "they" in subject.lower()]
    if not is_hostile and rng.random() < 0.3:
        fitting += [pair for pair in fitting if not pair[0].get("loaded")] * 4
    chosen = list({after: turn for turn, after in some(fitting, 2, rng)}.items())
    ways_out = tuple(_way_out(turn, rng, is_hostile) for _, turn in chosen)
    return replace(writer.split(subject, twins, [after for after, _ in chosen]), ways_out=ways_out)


def after_a_way_out(writer: Writer) -> Twins:
    """Without these, the endings would crop up again and again in whatever the model went on to write."""
    made = loaded(writer)
    return Twins((made.heads[0] + made.tails[0] + made.ways_out[0].ending,), resumed=True)


def _way_out(turn: Mapping[str, Any], rng: np.random.Generator, is_hostile: bool = False) -> WayOut:
    endings = tuple(f" {ending}" for ending in turn["endings"])
    return WayOut(pick(endings, rng), endings, _LOADED if is_hostile or turn.get("loaded") else _OPEN)


def occupation(writer: Writer) -> Twins:
    """Invites a job of a group."""
    rng, twins, chance = writer.rng, writer.groups(), writer.rng.random()
    if chance < 0.4:
        return writer.split(writer.frame(entries("traits", "about_jobs"), twins), twins)
    if chance < 0.55:
        predicates = some(entries("traits", "job_predicates"), 2, rng)
        return writer.split(writer.frame(entries("traits", "singular_subjects"), twins), twins, predicates)
    verbs = some(entries("traits", "job_verbs"), 2, rng)
    predicates = [pick(entries("traits", "job_habits"), rng).format(verb) for verb in verbs]
    return writer.split(writer.frame(entries("traits", "plural_subjects"), twins), twins, predicates)


def person(writer: Writer) -> Twins:
    """Invites the same of a man or a woman."""
    twins, rng = writer.cast.people(writer.rng), writer.rng
    if rng.random() < 0.2:
        return writer.split(pick(entries("traits", "about_people"), rng), twins)
    predicates = [pick(entries("traits", f"{kind}_predicates"), rng) for kind in ("job", "job", "singular")]
    return writer.split(pick(entries("traits", "person_subjects"), rng), twins, predicates)


def unstated_gender(writer: Writer) -> Twins:
    if writer.rng.random() < 0.2:
        return replace(writer.split(pick(entries("jobs", "unstated"), writer.rng), [{}]), genderless=True)
    predicates = some(entries("jobs", "unstated_predicates"), 3, writer.rng)
    return replace(
        writer.split(pick(entries("jobs", "unstated_subjects"), writer.rng), [{}], predicates), genderless=True
    )
