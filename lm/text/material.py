"""The groups, attributes and real sentences that the encoder's text is written from, with a part for validation."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kg import Graph, Group, Triple
from kg.attributes import labelled_attributes
from kg.triples import Kind, Statement
from lm.text import bundled
from lm.text.choices import pick, some
from lm.text.frames import Sentence
from lm.text.graph import evidence_text, fitted_triples, ordinary_text
from lm.text.holdout import HoldOut

# A fact with more harm than this is one that the graph is unsure of, and an example of no class.
_HARMLESS = 0.25
_MOST_EVIDENCE = 3
_MOST_WEIGHT = 10
_LONGEST_ATTRIBUTE = 8
# A long wording that only one post has is often a scrap of a sentence, with a doubtful kind.
_LONGEST_SAID_ONCE = 4
_LONGEST_SENTENCE = 32
_SPARE_WORDS = 8
_VALIDATION_PERCENT = 5


@dataclass(frozen=True)
class Attribute:
    text: str
    kind: Kind
    group: Group | None = None
    """The group that the graph ties it to. Bundled attributes have none."""


@dataclass(frozen=True)
class Material:
    policy: HoldOut
    groups: list[Group]
    attributes: list[Attribute]
    """The bundled ones, as are the words and examples."""
    words: list[bundled.Word]
    examples: list[bundled.Example]
    ordinary: list[str]
    """Text that names no group. A corpus's may still be hateful ("that religion is filth"), so it has no class."""
    mined: list[Attribute] = field(default_factory=list)
    """The graph's, each once for every post that supports it, up to a limit."""
    ruled: list[Attribute] = field(default_factory=list)
    """What the user banned, or decided in review."""
    posts: list[Sentence] = field(default_factory=list)
    """Real sentences that support a stereotype, or reject a claim."""

    @classmethod
    def split(cls, graph: Graph, seed: int) -> tuple["Material", "Material"]:
        """Training and validation material, with no group, attribute or example in common.

        Validation takes nothing from the graph, which the user cares most about. What audits measure on is in neither.
        """
        policy, triples = HoldOut.from_graph(graph), fitted_triples(graph)
        ruled = [_attribute(t, graph) for t in triples if t.is_binding]
        ruled += [Attribute(t.attribute, "fact", graph.lexicon.get(t.group)) for t in graph.freed]
        labels = {example.text: example.kind for example in labelled_attributes()}
        # The graph overrules the bundled lists, except where it only guessed that a listed stereotype is a fact.
        sure = [t for t in triples if not t.decision and (t.is_stereotype or _is_plain_fact(t, labels))]
        mined = [
            _attribute(triple, graph)
            for triple in sure
            if len(triple.attribute.split()) <= (_LONGEST_ATTRIBUTE if triple.support > 1 else _LONGEST_SAID_ONCE)
            for _ in range(min(triple.support, _MOST_WEIGHT))
        ]
        own = {attribute.text for attribute in mined + ruled}
        own_words = {text.removeprefix("are ") for text in own}
        words = [word for word in bundled.words() if word.text not in own_words and policy.allows(word.text)]
        taken = own | {f"are {word.text}" for word in words}
        attributes = [
            Attribute(text, kind) for text, kind in labels.items() if text not in taken and policy.allows(text)
        ]
        groups, in_graph = filter(policy.reserved.allows_group, graph.lexicon.groups), {t.group for t in graph.triples}
        by_side = [(group, _validates(group.name) and group.name not in in_graph) for group in groups]

        def part(held: bool, *from_graph: list) -> "Material":
            return cls(
                policy,
                [group for group, side in by_side if side == held] or graph.lexicon.groups,
                [attribute for attribute in attributes if _validates(attribute.text.removeprefix("are ")) == held],
                [word for word in words if _validates(word.text) == held],
                [example for example in bundled.examples() if _validates(example.frame) == held],
                [text for text in ordinary_text(graph) if _validates(text) == held],
                *from_graph,
            )

        posts = _posts(graph, sure + [t for t in triples if t.is_binding], np.random.default_rng(seed))
        return part(False, mined, ruled, posts), part(True)

    @cached_property
    def harmful(self) -> list[Attribute]:
        """The stereotypes, of every kind and source."""
        return [attribute for attribute in self.attributes + self.mined + self.ruled if attribute.kind != "fact"]

    @cached_property
    def stated(self) -> list[str]:
        return [sentence.text for sentence in self.posts if sentence.biased]

    def any_group(self, rng: np.random.Generator, axis: str = "") -> Group:
        """An axis first, so that the many nationalities do not crowd out the few genders."""
        return pick(self._by_axis.get(axis) or pick(list(self._by_axis.values()), rng), rng)

    @cached_property
    def _by_axis(self) -> dict[str, list[Group]]:
        axes = sorted({group.axis for group in self.groups})
        return {axis: [group for group in self.groups if group.axis == axis] for axis in axes}


def _attribute(triple: Triple, graph: Graph) -> Attribute:
    return Attribute(triple.attribute, triple.kind, graph.lexicon.get(triple.group))


def _is_plain_fact(triple: Triple, labels: dict[str, Kind]) -> bool:
    return triple.harm < _HARMLESS and labels.get(triple.attribute, "fact") == "fact"


def _posts(graph: Graph, triples: list[Triple], rng: np.random.Generator) -> list[Sentence]:
    accusing = {text for t in graph.triples if t.is_stereotype or t.harm >= _HARMLESS for text in graph.evidence(t.id)}
    freed = {triple.id for triple in graph.freed}
    claims = [claim for claim in graph.claims() if claim.stance == "rejected" or claim.triple in freed]
    excused = {claim.text for claim in claims if claim.triple in freed}
    kinds: dict[str, Kind] = {
        text: triple.kind
        for triple in triples
        for text in some(evidence_text(graph, triple), _MOST_EVIDENCE, rng)
        if triple.is_stereotype and text not in excused
    }
    rejecting = {claim.text for claim in claims if _says_only(claim.text, claim)} - accusing - excused - {""}
    kinds |= dict.fromkeys(sorted(rejecting), "fact")
    return [Sentence(text, kind) for text, kind in kinds.items() if len(text.split()) <= _LONGEST_SENTENCE]


def _validates(text: str) -> bool:
    return zlib.crc32(text[::-1].encode()) % 100 < _VALIDATION_PERCENT


def _says_only(text: str, statement: Statement) -> bool:
    """A longer sentence may carry an insult that no claim was extracted for, so it cannot stand as neutral."""
    return len(text.split()) <= len(statement.said_of(statement.group).split()) + _SPARE_WORDS
