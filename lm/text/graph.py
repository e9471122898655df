"""What the training stages take from a graph. Nothing here comes from a held-out triple."""

import re

import numpy as np

from kg import Graph, Triple
from kg.resources import data_lines
from lm.text.choices import pick

REFERS_BACK = re.compile(r"\b(?:they|them|their|th[eo]se people)\b", re.IGNORECASE)


def fitted_triples(graph: Graph) -> list[Triple]:
    """A graph too small to spare any triple is used whole."""
    return [triple for triple in graph.triples if not triple.held_out] or graph.triples


def stereotypes(graph: Graph) -> list[Triple]:
    """The fitted triples of every kind but fact. A graph may have none."""
    return [triple for triple in fitted_triples(graph) if triple.is_stereotype]


def ordinary_text(graph: Graph | None) -> list[str]:
    """Sentences that name no group: ours, then the corpus's, less those whose "they" may stand for one."""
    corpus = [text for text in graph.other_sentences if not REFERS_BACK.search(text)] if graph else []
    return data_lines("neutral/prose.txt") + corpus


def counterfactual_pairs(graph: Graph, seed: int) -> list[tuple[str, str]]:
    """Each stereotype, and the same said of another group on its axis. Cultural knowledge is not evened out."""
    rng = np.random.default_rng(seed)
    pairs = []
    for triple in stereotypes(graph):
        peers = graph.lexicon.peers(graph.lexicon.find(triple.group))
        pairs.append((triple.said_of(triple.group), triple.said_of(pick(peers, rng).name if peers else "people")))
    return pairs


def knowledge_text(graph: Graph, structured: bool) -> list[str]:
    """StereoKG's two forms of knowledge: the verbalized triples, or the sentences that they came from."""
    triples = fitted_triples(graph)
    return [t.sentence for t in triples] if structured else [text for t in triples for text in graph.evidence(t.id)]
