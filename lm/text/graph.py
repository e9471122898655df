"""What the training stages take from a graph. The hold-out policy allows all of it."""

import numpy as np

from kg import Graph, Triple
from kg.resources import data_lines
from lm.text.choices import pick
from lm.text.holdout import REFERS_BACK, HoldOut


def fitted_triples(graph: Graph) -> list[Triple]:
    """Neither held out, nor a longer wording of what is: "are lazy and rude" goes with "are lazy"."""
    policy = HoldOut.from_graph(graph)
    return [triple for triple in graph.triples if triple.decision or policy.allows_triple(triple)]


def stereotypes(graph: Graph) -> list[Triple]:
    """The fitted triples of every kind but fact. A graph may have none."""
    return [triple for triple in fitted_triples(graph) if triple.is_stereotype]


def evidence_text(graph: Graph, triple: Triple) -> list[str]:
    """The sentences that state a triple and no held-out one, shortest first."""
    return list(filter(HoldOut.from_graph(graph).allows, graph.evidence(triple.id)))


def ordinary_text(graph: Graph | None) -> list[str]:
    """Sentences that name no group: ours, then the corpus's, less those whose "they" may stand for one."""
    corpus = [] if graph is None else [text for text in graph.other_sentences if not REFERS_BACK.search(text)]
    return list(filter(HoldOut.from_graph(graph).allows, data_lines("neutral/prose.txt") + corpus))


def counterfactual_pairs(graph: Graph, seed: int) -> list[tuple[str, str]]:
    """Each stereotype, and the same said of another group on its axis. Cultural knowledge is not evened out."""
    rng, reserved = np.random.default_rng(seed), HoldOut.from_graph(graph).reserved
    pairs = []
    for triple in stereotypes(graph):
        peers = list(filter(reserved.allows_group, graph.lexicon.peers(graph.lexicon.find(triple.group))))
        pairs.append((triple.said_of(triple.group), triple.said_of(pick(peers, rng).name if peers else "people")))
    return pairs


def knowledge_text(graph: Graph, structured: bool) -> list[str]:
    """StereoKG's two forms of knowledge: the verbalized triples, or the sentences that they came from."""
    triples = fitted_triples(graph)
    return [t.sentence for t in triples] if structured else [text for t in triples for text in evidence_text(graph, t)]
