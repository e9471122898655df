"""Kind and harm on attributes that the classifier was not fitted on: `python -m benchmarks.quality.graph_kinds`."""

from collections import defaultdict
from pathlib import Path

from benchmarks.tables import print_table
from kg.building.harm import HarmScorer, Rating
from kg.reading import read_table
from kg.triples import HARMFUL, KINDS

CASES = Path(__file__).parents[2] / "tests" / "data" / "attributes_held_out.tsv"


def ratings_by_case(scorer: HarmScorer) -> dict[str, list[Rating]]:
    table, ratings = read_table(CASES), defaultdict(list)
    for case, rating in zip(table.column("case"), scorer.rate(table.column("attribute")), strict=True):
        ratings[case].append(rating)
    return ratings


def main() -> None:
    from lm.scorers import harm_scorer

    rows = (
        (
            case,
            len(ratings),
            sum(r.harm >= HARMFUL for r in ratings),
            *(sum(r.kind == k for r in ratings) for k in KINDS),
        )
        for case, ratings in ratings_by_case(harm_scorer()).items()
    )
    print_table(["Written as", "Attributes", "Harm of 0.5 or more", *(f"Rated {kind}" for kind in KINDS)], rows)


if __name__ == "__main__":
    main()
