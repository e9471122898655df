"""How much of EDOS its themes hold: `python -m benchmarks.quality.graph_themes OUT [ENCODER]`.

The graph is built on all posts. The figures are for the dev and test splits, which no rule or example was written from.
Pairs of claims within a theme are printed for a reader to judge. With a detector, implied posts count too.
"""

import random
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.tables import print_table
from kg import Claim, Graph
from kg.reading import read_table
from lm.datasets import dataset_file
from pipelines.build_kg import build_kg

_STEREOTYPES = ("2.1", "3.2")
_PAIRS = 100


def _print_pairs(by_theme: dict[str, list[Claim]]) -> None:
    """A claim at random, and another of its theme from another post."""
    rng = random.Random(0)
    claims = [(theme, claim) for theme, own in by_theme.items() if len({c.post for c in own}) > 1 for claim in own]
    for theme, claim in rng.sample(claims, min(_PAIRS, len(claims))):
        other = rng.choice([other for other in by_theme[theme] if other.post != claim.post])
        print(f"{theme}: {claim.attribute} / {other.attribute}")


def main(out: str, encoder: str | None = None) -> None:
    table = read_table(dataset_file("edos/edos_labelled_aggregated.csv"))
    unseen = {row for row, split in enumerate(table.column("split")) if split != "train"}
    labelled = {row for row, label in enumerate(table.column("label_vector")) if label[:3] in _STEREOTYPES} & unseen
    graph = Graph.from_folder(build_kg(texts=table.column("text"), out=Path(out), encoder=encoder and Path(encoder)))
    by_theme, stating = defaultdict(list), set()
    for claim in graph.claims():
        if claim.triple and claim.row in unseen:
            by_theme[graph[claim.triple].theme].append(claim)
            stating.add(claim.row)
    _print_pairs(by_theme)
    held = sum(len(own) for theme, own in by_theme.items() if graph.theme(theme).support >= 3)
    implying = {post.row for post in graph.inferred()}
    rows = [
        ("Claims in themes with a support of 3 or more", held, sum(map(len, by_theme.values()))),
        ("Posts labelled as stereotypes that state a theme", len(stating & labelled), len(labelled)),
        ("The same, with inferred posts", len((stating | implying) & labelled), len(labelled)),
    ]
    print_table(["Measure", "Count", "Of", "Share"], ((name, n, of, f"{n / of:.1%}") for name, n, of in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
