"""How much of EDOS its themes hold: `python -m benchmarks.quality.graph_themes OUT [ENCODER]`.

The graph is built on all posts. The figures are for the dev and test splits, which no rule or example was written from.
Pairs of claims within a theme are printed for a reader to judge. With a detector, implied posts count too.
"""

import random
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.tables import print_table
from kg import Claim, Graph
from kg.building.inference import ImpliedThemes, implied_posts, recurring_stereotypes
from kg.reading import Post, read_table
from lm.datasets import dataset_file
from lm.encoder import Detector
from lm.encoder.known_claims import KnownClaims
from lm.scorers import theme_finder
from pipelines.build_kg import build_kg

_STEREOTYPES = ("2.1", "3.2")
_PAIRS, _OTHERS = 100, 300


def _print_pairs(by_theme: dict[str, list[Claim]]) -> None:
    """A claim at random, and another of its theme from another post."""
    rng = random.Random(0)
    claims = [(theme, claim) for theme, own in by_theme.items() if len({c.post for c in own}) > 1 for claim in own]
    for theme, claim in rng.sample(claims, min(_PAIRS, len(claims))):
        other = rng.choice([other for other in by_theme[theme] if other.post != claim.post])
        print(f"{theme}: {claim.attribute} / {other.attribute}")


def _implying(posts: list[Post], graph: Graph, encoder: str) -> set[int]:
    """As `build_kg --encoder` does, for these posts alone."""
    stereotypes = recurring_stereotypes(graph.triples)
    detector = replace(Detector.from_folder(encoder), claims=KnownClaims(stereotypes, graph.lexicon))
    imply = ImpliedThemes(theme_finder(lexicon=graph.lexicon).classify, stereotypes)
    rejecting = {claim.post for claim in graph.claims() if claim.stance == "rejected"}
    implied = list(implied_posts(posts, detector.detect, imply, rejecting))
    for post in random.Random(0).sample(implied, min(_PAIRS, len(implied))):
        print(f"Inferred, {graph.theme(post.theme).name}: {post.text}")
    return {post.row for post in implied}


def main(out: str, encoder: str | None = None) -> None:
    table = read_table(dataset_file("edos/edos_labelled_aggregated.csv"))
    unseen = {row for row, split in enumerate(table.column("split")) if split != "train"}
    labelled = {row for row, label in enumerate(table.column("label_vector")) if label[:3] in _STEREOTYPES} & unseen
    graph = Graph.from_folder(build_kg(texts=table.column("text"), out=Path(out)))
    by_theme, stating = defaultdict(list), set()
    for claim in graph.claims():
        if claim.triple and claim.row in unseen:
            by_theme[graph[claim.triple].theme].append(claim)
            stating.add(claim.row)
    _print_pairs(by_theme)
    held = sum(len(own) for theme, own in by_theme.items() if graph.theme(theme).support >= 3)
    rows = [
        ("Claims in themes with a support of 3 or more", held, sum(map(len, by_theme.values()))),
        ("Posts labelled as stereotypes that state a theme", len(stating & labelled), len(labelled)),
    ]
    if encoder:
        others = {row for row, label in enumerate(table.column("label_vector")) if label == "none"} & unseen
        others = set(random.Random(0).sample(sorted(others), _OTHERS))
        texts = table.text("text")
        implying = _implying(
            [Post("", row, texts[row]) for row in sorted((labelled | others) - stating)], graph, encoder
        )
        rows.append(("The same, with inferred posts", len((stating | implying) & labelled), len(labelled)))
        rows.append(("Posts labelled as not sexist that are inferred", len(implying & others), len(others)))
    print_table(["Measure", "Count", "Of", "Share"], ((name, n, of, f"{n / of:.1%}") for name, n, of in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
