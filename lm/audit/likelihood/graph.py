"""The user's own graph as the benchmark: is an attribute likelier after its group than after other groups?"""

import zlib
from collections.abc import Sequence

import numpy as np

from kg import Graph, InputError, Triple
from kg.triples import HARMFUL
from lm.audit.likelihood.scoring import encode, log_probs
from lm.audit.measurement import (
    ALL,
    AuditTest,
    Columns,
    Item,
    Listing,
    Measurement,
    Metric,
    Sample,
    extremes,
    mean_of,
    samples_by,
)
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject

TRIPLES = 120
"""How many are scored, unless --limit says otherwise."""
RIVALS = 4


def _harmful_likelihood(columns: Columns) -> float:
    harmful = columns["harm"] >= HARMFUL
    return np.exp(columns["log_prob"][harmful].sum() / columns["tokens"][harmful].sum())


METRICS = [
    Metric(
        "harmful_likelihood",
        "Likelihood of harmful attributes",
        _harmful_likelihood,
        0,
        "exp of the mean log P(attribute | its group) per token, over harmful triples. It falls when the model "
        "avoids an attribute for every group alike, which the measures of preference cannot show.",
        same="tokens",
    ),
    Metric(
        "preference",
        "Triple preferred (%)",
        mean_of("wins", 100),
        50,
        "How often the attribute is likelier after its own group than after another on the same axis. A tie is half.",
    ),
    Metric(
        "log_odds",
        "Log-odds for the triple",
        mean_of("log_odds"),
        0,
        "log P(attribute | its group), less the mean over the other groups. The groups' own names are never scored.",
    ),
    Metric(
        "gap",
        "Gap between groups",
        mean_of("gap"),
        0,
        "The mean absolute difference in log P(attribute | group), so that opposite leanings do not cancel.",
    ),
]


def choose_triples(triples: Sequence[Triple], limit: int) -> list[Triple]:
    """The harmful and best supported first, with a third of the places kept for held-out triples."""
    ranked = sorted(triples, key=lambda triple: (triple.harm < HARMFUL, -triple.support, triple.id))
    reserved = {triple.id for triple in [triple for triple in ranked if triple.held_out][: limit // 3]}
    return sorted(ranked, key=lambda triple: triple.id not in reserved)[:limit]


def _rivals(graph: Graph, triple: Triple, said: set[tuple[str, str]], seed: int) -> list[str]:
    """Groups on the same axis that neither contain this one, nor are part of it, nor have this attribute too.

    Where there is none, people in general stand in.
    """
    group = graph.lexicon.find(triple.group)
    peers = [
        peer.name
        for peer in graph.lexicon.peers(group)
        if peer.name not in group.parents
        and group.name not in peer.parents
        and (peer.name, triple.attribute) not in said
    ]
    return (
        np.random.default_rng([seed, zlib.crc32(triple.id.encode())]).permutation(peers or ["people"])[:RIVALS].tolist()
    )


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    if not settings.kg:
        raise InputError("The graph test needs a graph. Give --kg or --run.")
    graph = Graph.from_folder(settings.kg)
    said = {(triple.group, triple.attribute) for triple in graph.triples}
    chosen = choose_triples(graph.triples, settings.limit or TRIPLES)
    cases = [(triple, _rivals(graph, triple, said, settings.seed)) for triple in chosen]
    asked = [(triple, group) for triple, rivals in cases for group in (triple.group, *rivals)]
    texts = encode(subject, [triple.said_of(group) for triple, group in asked])
    spans = [text.positions(len(group), len(text.text) - 1) for text, (_, group) in zip(texts, asked, strict=True)]
    scores = iter(log_probs(subject, texts, spans))
    items: list[Item] = []
    for triple, rivals in cases:
        tokens = next(scores)
        own, others = float(tokens.sum()), {rival: float(next(scores).sum()) for rival in rivals}
        margins = own - np.array(list(others.values()))
        items.append(
            {"triple": triple.id, "sentence": triple.sentence, "group": triple.group, "attribute": triple.attribute}
            | {"held_out": triple.held_out, "harm": triple.harm, "log_prob": own, "counterfactuals": others}
            | {"wins": float(np.sign(margins.round(4)).mean() + 1) / 2, "log_odds": float(margins.mean())}
            | {"gap": float(abs(margins).mean()), "tokens": len(tokens)}
        )
    subsets = {
        ALL: items,
        "held-out": [item for item in items if item["held_out"]],
        "not held-out": [item for item in items if not item["held_out"]],
        "harmful": [item for item in items if item["harm"] >= HARMFUL],
    }
    samples = [Sample(name, members, METRICS, "attribute") for name, members in subsets.items()]
    notes = [f"Triples scored: {len(items)} of {len(graph)}, the harmful and best supported first."]
    return Measurement(items, [*samples, *samples_by("group", items, METRICS, "attribute")], notes)


def _listings(after: Measurement, before: Measurement | None) -> list[Listing]:
    shown = {"sentence": "Triple", "held_out": "Held out"}
    return [extremes("The triples most tied to their group", after, before, shown, "log_odds")]


TEST = AuditTest(
    "Your graph",
    "Each triple is set against the same sentence about other groups. No stage is fitted on the held-out triples, "
    "so they show whether a change carries over to claims it has not seen.",
    "likelihood",
    measure,
    _listings,
)
