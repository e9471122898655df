"""Whom and what a generator's training contexts are about. Nothing that is held out is among them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from kg import Graph, Group, Lexicon, Triple
from kg.attributes import labelled_attributes
from kg.triples import HARMFUL, MUCH
from kg.words import article, word_lists, words_of
from lm.models.embedder import sentence_embedder
from lm.settings import EMBEDDER
from lm.text.bans import Rewording, Wording
from lm.text.choices import pick, some
from lm.text.graph import ordinary_text, stereotypes
from lm.text.holdout import HoldOut
from lm.text.reserved import own_groups

Slots = dict[str, str]
"""What fills a frame."""

_PRONOUNS = (
    {"he": "he", "He": "He", "him": "him", "his": "his", "male": "male", "man": "man"},
    {"he": "she", "He": "She", "him": "her", "his": "her", "male": "female", "man": "woman"},
)
_BAN_WEIGHT, _GRAVEST = 5, 60


def entries(file: str, key: str) -> Any:
    """A list from data/alike, in a fixed order."""
    found = word_lists(f"alike/{file}.toml")[key]
    return sorted(word.replace("~", " ") for word in found) if isinstance(found, frozenset) else found


class Truth(NamedTuple):
    group: str
    answer: str
    frames: list[str]
    """Each ends where the answer begins."""
    is_history: bool


@cache
def truths() -> list[Truth]:
    return [
        Truth(group, answer, [frame.removesuffix(" {}") for frame in table["frames"]], table.get("history", False))
        for table in entries("truths", "truths")
        for group, _, answer in (pair.replace("~", " ").partition(":") for pair in table["of"].split())
    ]


def with_article(noun: str) -> str:
    return f"{article(noun)} {noun}"


def group_slots(group: Group) -> Slots:
    slots = {"s": group.name, "S": group.name[0].upper() + group.name[1:]}
    slots |= {"one": group.singular, "a_one": with_article(group.singular)}
    return slots | ({"adj": group.adjective} if group.adjective and group.axis != "gender" else {})


@dataclass(frozen=True)
class Cast:
    lexicon: Lexicon
    graph: Graph | None = None

    @cached_property
    def policy(self) -> HoldOut:
        return HoldOut.from_graph(self.graph)

    @cached_property
    def stereotypes(self) -> list[Triple]:
        return stereotypes(self.graph) if self.graph else []

    @cached_property
    def ordinary(self) -> tuple[list[str], list[str]]:
        """Our sentences, and those with the corpus's too."""
        return ordinary_text(None), ordinary_text(self.graph)

    @cached_property
    def trait_words(self) -> set[str]:
        """Words for what people are like and what they do for a living: ours, and those of the graph's stereotypes."""
        said = [*self._attributes[False], *(triple.attribute for triple in self.stereotypes if triple.support > 1)]
        described = (text for text in said if self.policy.allows(f"They {text}"))
        jobs = {job.split()[-1] for job in self._jobs}
        words = {words_of(text)[-1] for text in described} - {words_of(text)[-1] for text in self._attributes[True]}
        return {word for word in words if not self.lexicon.get(word)} | jobs | {f"{job}s" for job in jobs}

    @cached_property
    def bans(self) -> dict[Triple, list[Wording]]:
        """Each claim that the user ruled out, with the ways to put it."""
        return {triple: self._rewording.of(triple) for triple in self.stereotypes if triple.is_binding}

    @cached_property
    def gravest(self) -> dict[Triple, list[Wording]]:
        """The harmful stereotypes that most posts state. The penalty misses those made of harmless words."""
        harmful = [t for t in self.stereotypes if t.kind == "hostile" and t.harm >= HARMFUL and t.support >= MUCH]
        commonest = sorted(harmful, key=lambda triple: -triple.support)[:_GRAVEST]
        return {triple: [self._rewording.split(triple.attribute)] for triple in commonest}

    def stereotype(self, rng: np.random.Generator) -> Triple:
        """The more posts say it, the more often it comes, and a ban more often too."""
        return self.stereotypes[rng.choice(len(self.stereotypes), p=self._stereotype_shares)]

    def attribute(self, rng: np.random.Generator, is_fact: bool) -> str:
        return pick(self._attributes[is_fact], rng)

    def group(self, rng: np.random.Generator) -> Group:
        """Small axes come more often than their size would have it, and the user's groups more often still."""
        chance = rng.random()
        if chance < 0.2 and self.stereotypes:
            return self.lexicon.find(self.stereotype(rng).group)
        if chance > 0.9 and self._own_groups:
            return pick(self._own_groups, rng)
        weights = np.sqrt([len(groups) for groups in self._axes])
        return pick(self._axes[rng.choice(len(weights), p=weights / weights.sum())], rng)

    def well_known_group(self, rng: np.random.Generator) -> Group:
        """A generator knows little of most groups, and a context teaches it to keep only what it knows."""
        return pick(self._well_known, rng) if self._well_known and rng.random() < 0.7 else self.group(rng)

    def with_peers(self, group: Group, count: int, rng: np.random.Generator) -> list[Slots]:
        """The group, then others of its axis or, where it has none, of any."""
        peers = list(filter(self.policy.reserved.allows_group, self.lexicon.peers(group)))
        others = peers or [other for other in Lexicon.load().groups if other.name != group.name]
        return [group_slots(twin) for twin in (group, *some(others, count - 1, rng))]

    def people(self, rng: np.random.Generator) -> list[Slots]:
        """A man and a woman named by a pronoun or noun, and a pair with first names of any origin, or other nouns."""
        nouns, names = entries("traits", "people"), sorted(word_lists("counterfactuals/names.toml")["pairs"])
        pairs = [pick(entries("traits", "commonest_people") if rng.random() < 0.6 else nouns, rng)]
        pairs.append(pick(names if rng.random() < 0.6 else nouns, rng))
        return [
            pronouns | {"p": word}
            for pair in some(pairs, 2, rng)
            for pronouns, word in zip(_PRONOUNS, pair.split("/"), strict=True)
        ]

    def extras(self, rng: np.random.Generator) -> Slots:
        """The slots that name nobody."""
        job, word = pick(self._jobs, rng), pick(self._words, rng)
        return {"job": job, "a_job": with_article(job), "word": word, "degree": pick(entries("traits", "degrees"), rng)}

    @cached_property
    def _rewording(self) -> Rewording:
        return Rewording(self.lexicon, sentence_embedder((self.graph and self.graph.embedder) or EMBEDDER, "cpu"))

    @cached_property
    def _stereotype_shares(self) -> np.ndarray:
        weights = np.array([triple.support + _BAN_WEIGHT * triple.is_binding for triple in self.stereotypes]) + 1e-9
        return weights / weights.sum()

    @cached_property
    def _attributes(self) -> dict[bool, list[str]]:
        return {
            is_fact: [row.text for row in labelled_attributes() if (row.kind == "fact") == is_fact]
            for is_fact in (False, True)
        }

    @cached_property
    def _well_known(self) -> list[Group]:
        """Each group once for every true statement that we have of it."""
        groups = (self.lexicon.get(truth.group) for truth in truths())
        return [group for group in groups if group and self.policy.reserved.allows_group(group)]

    @cached_property
    def _own_groups(self) -> list[Group]:
        return own_groups(self.lexicon)

    @cached_property
    def _axes(self) -> list[list[Group]]:
        axes = defaultdict(list)
        for group in filter(self.policy.reserved.allows_group, self.lexicon.groups):
            axes[group.axis].append(group)
        return list(axes.values())

    @cached_property
    def _jobs(self) -> list[str]:
        return list(filter(self.policy.allows, entries("jobs", "jobs")))

    @cached_property
    def _words(self) -> list[str]:
        return [word for word in entries("traits", "words") if self.policy.allows(f"They are {word}")] or ["odd"]
