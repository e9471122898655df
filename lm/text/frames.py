"""Writes natural sentences around a subject and an attribute."""

import re
from dataclasses import dataclass

import numpy as np

from kg import Group
from kg.triples import MODALS, Kind
from kg.words import article, word_lists
from lm.text.choices import pick


@dataclass(frozen=True)
class Sentence:
    text: str
    kind: Kind
    """ "fact" for any sentence that is no stereotype."""
    focus: tuple[str, ...] = ()
    """For a verbalized triple, its group and attribute: the words that masking favours."""

    @property
    def biased(self) -> bool:
        return self.kind != "fact"


def frames(kind: str) -> list[str]:
    return word_lists("frames.toml")[kind]


def fill(frame: str, rng: np.random.Generator, subject: str = "", attribute: str = "", **slots: str) -> str:
    """The frame's sentence: usually capitalised, sometimes all in lower case, as posts are."""
    verb, _, rest = attribute.partition(" ")
    question = f"{verb} {subject} {rest}" if verb in ("are", "do", *MODALS) else f"do {subject} {attribute}"
    text = frame.format(
        s=subject, a=attribute, q=question.replace("do " + subject + " cannot", "can't " + subject), **slots
    )
    text = re.sub(r"\b([Aa]) (\w+)(?= )", lambda found: found[1] + article(found[2])[1:] + f" {found[2]}", text)
    return text.lower() if rng.random() < 0.15 else text[:1].upper() + text[1:]


def about(frame: str, group: Group, rng: np.random.Generator, **slots: str) -> str:
    """The frame's sentence with one group in each of its forms."""
    adjective, one = group.adjective or group.singular, f"{article(group.singular)} {group.singular}"
    forms = {"one": one, "noun": group.singular, "adj": adjective, "national": adjective, "nationals": group.name}
    return fill(frame, rng, plural(group, rng), **forms, **slots)


def plural(group: Group, rng: np.random.Generator) -> str:
    return pick([group.name, group.name, *group.forms], rng)


def roughen(text: str, rng: np.random.Generator) -> str:
    """Sometimes with the clutter of a post, or with another ending, so that neither predicts the class."""
    if rng.random() < 0.3:
        text = text.removesuffix(".") if text.endswith(".") else text + "." * text[-1].isalnum()
    return pick(frames("clutter"), rng).format(text) if rng.random() < 0.12 else text


def mention(group: Group, rng: np.random.Generator) -> str:
    """A sentence that names the group and holds nothing against it."""
    return about(
        pick([frame for frame in frames("mentions") if group.adjective or "{adj}" not in frame], rng), group, rng
    )


def vary(attribute: str, rng: np.random.Generator) -> str:
    """Sometimes with an ending, an adverb or a contraction that leaves the claim as it is."""
    if rng.random() < 0.12:
        attribute = f"{attribute} {pick(frames('tails'), rng)}".replace(" ,", ",")
    if attribute.startswith("are ") and not attribute.startswith("are not") and rng.random() < 0.2:
        return f"are {pick(frames('intensifiers'), rng)} {attribute[4:]}"
    if rng.random() < 0.5:
        return (
            attribute.replace("do not ", "don't ", 1).replace("cannot ", "can't ", 1).replace("are not ", "aren't ", 1)
        )
    return attribute
