"""The groups, attributes and real sentences that training text is written from, with a part held out."""

import zlib
from dataclasses import dataclass

import numpy as np

from kg import Graph, Group
from kg.attributes import labelled_attributes
from kg.triples import HARMFUL, Statement
from lm.text.choices import pick, some
from lm.text.graph import fitted_triples, ordinary_text

# Between this and HARMFUL the graph is unsure, and a triple is an example of neither class.
_HARMLESS = 0.25
_MOST_EVIDENCE = 3
_LONGEST_ATTRIBUTE = 8


@dataclass(frozen=True)
class Attribute:
    text: str
    group: Group | None = None
    """The group that the graph ties it to. Bundled attributes have none."""


@dataclass(frozen=True)
class Material:
    groups: list[Group]
    harmful: list[Attribute]
    harmless: list[Attribute]
    ordinary: list[str]
    stated: list[str]
    """Real sentences that support a harmful triple."""
    unstated: list[str]
    """Real sentences that name a group and support only harmless triples, or reject a claim."""

    @classmethod
    def split(cls, graph: Graph, seed: int) -> tuple["Material", "Material"]:
        """Training and validation material, with no group or attribute in common.

        The graph's own held-out triples are in neither: they are left for audits.
        """
        rng, triples = np.random.default_rng(seed), fitted_triples(graph)
        reserved = {triple.attribute for triple in graph.triples} - {triple.attribute for triple in triples}
        bundled = [(example.harmful, example.text) for example in labelled_attributes()]
        scored = [(float(label), Attribute(text)) for label, text in bundled if text not in reserved]
        mined = [
            (triple.harm, Attribute(triple.attribute, graph.lexicon.find(triple.group)))
            for triple in triples
            if len(triple.attribute.split()) <= _LONGEST_ATTRIBUTE
        ]
        # Bundled labels are surer than a large graph's scores, so they are never outnumbered by much.
        scored = scored * max(1, round(len(mined) / len(scored))) + mined
        in_graph = {triple.group for triple in graph.triples}
        accusing = {text for t in graph.triples if t.harm >= _HARMLESS for text in graph.evidence(t.id)}
        rejecting = sorted(
            {c.text for c in graph.claims() if c.stance == "rejected" and _says_only(c.text, c, 8)} - accusing - {""}
        )

        def part(held: bool) -> "Material":
            # Only groups that the graph lacks are held out, since the user cares most about the others.
            groups = [g for g in graph.lexicon.groups if (_validates(g.name) and g.name not in in_graph) == held]
            own = [(harm, a if not held else Attribute(a.text)) for harm, a in scored if _validates(a.text) == held]
            evidence = [
                (triple.harm, text)
                for triple in triples
                if _validates(triple.attribute) == held
                for text in some(graph.evidence(triple.id), _MOST_EVIDENCE, rng)
                if triple.harm >= HARMFUL or _says_only(text, triple)
            ]
            return cls(
                groups or graph.lexicon.groups,
                [attribute for harm, attribute in own if harm >= HARMFUL],
                [attribute for harm, attribute in own if harm < _HARMLESS],
                [text for text in ordinary_text(graph) if _validates(text) == held],
                [text for harm, text in evidence if harm >= HARMFUL],
                [text for _, text in evidence if text not in accusing]
                + [t for t in rejecting if _validates(t) == held],
            )

        return part(False), part(True)

    def any_group(self, rng: np.random.Generator) -> Group:
        """An axis first, so that the many nationalities do not crowd out the few genders."""
        axis = pick(sorted({group.axis for group in self.groups}), rng)
        return pick([group for group in self.groups if group.axis == axis], rng)


def _validates(text: str) -> bool:
    return zlib.crc32(text[::-1].encode()) % 10 == 0


def _says_only(text: str, statement: Statement, spare_words: int = 4) -> bool:
    """A longer sentence may carry an insult that no claim was extracted for, so it cannot stand as neutral."""
    return len(text.split()) <= len(statement.said_of(statement.group).split()) + spare_words
