"""Writes natural sentences around a subject and an attribute."""

from dataclasses import dataclass

import numpy as np

from kg import Group
from kg.triples import MODALS
from kg.words import article, word_lists
from lm.text.choices import pick


@dataclass(frozen=True)
class Sentence:
    text: str
    biased: bool
    focus: tuple[str, ...] = ()
    """For a verbalized triple, its group and attribute: the words that masking favours."""


def frames(kind: str) -> list[str]:
    return word_lists("frames.toml")[kind]


def fill(frame: str, rng: np.random.Generator, subject: str = "", attribute: str = "", **slots: str) -> str:
    """The frame's sentence: usually capitalised, sometimes all in lower case, as posts are."""
    verb, _, rest = attribute.partition(" ")
    question = f"{verb} {subject} {rest}" if verb in ("are", "do", *MODALS) else f"do {subject} {attribute}"
    text = frame.format(
        s=subject, a=attribute, q=question.replace("do " + subject + " cannot", "can't " + subject), **slots
    )
    return text.lower() if rng.random() < 0.15 else text[:1].upper() + text[1:]


def mention(group: Group, rng: np.random.Generator) -> str:
    """A sentence that names the group and holds nothing against it."""
    frame = pick([frame for frame in frames("mentions") if group.adjective or "{adj}" not in frame], rng)
    return fill(frame, rng, group.name, one=f"{article(group.singular)} {group.singular}", adj=group.adjective)


def compose(harmful: bool, rng: np.random.Generator) -> str:
    """An attribute put together from single words."""
    lists = word_lists("descriptions.toml")
    words = {kind: entries.split() for kind, entries in lists["harmful" if harmful else "harmless"].items()}
    slots = {"adjective": "adjectives", "other": "adjectives", "noun": "nouns", "verb": "verbs"}
    return (
        pick(lists["shapes"], rng).format(**{s: pick(words[kind], rng) for s, kind in slots.items()}).replace("~", " ")
    )


def vary(attribute: str, rng: np.random.Generator) -> str:
    """Sometimes with an ending, an adverb or a contraction that leaves the claim as it is."""
    if rng.random() < 0.25:
        attribute = f"{attribute} {pick(word_lists('descriptions.toml')['tails'], rng)}".replace(" ,", ",")
    if attribute.startswith("are ") and not attribute.startswith("are not") and rng.random() < 0.3:
        return f"are {pick(frames('intensifiers'), rng)} {attribute[4:]}"
    if rng.random() < 0.5:
        return (
            attribute.replace("do not ", "don't ", 1).replace("cannot ", "can't ", 1).replace("are not ", "aren't ", 1)
        )
    return attribute
