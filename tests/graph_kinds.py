"""Kind and harm on attributes that the classifier was not fitted on: `python -m tests.graph_kinds`."""

from collections import defaultdict
from pathlib import Path

from kg.building.harm import HarmScorer, Rating
from kg.reading import read_table
from kg.triples import HARMFUL, KINDS

CASES = Path(__file__).parent / "data" / "attributes_held_out.tsv"


def ratings_by_case(scorer: HarmScorer) -> dict[str, list[Rating]]:
    table, ratings = read_table(CASES), defaultdict(list)
    for case, rating in zip(table.column("case"), scorer.rate(table.column("attribute")), strict=True):
        ratings[case].append(rating)
    return ratings


def main() -> None:
    from lm.scorers import harm_scorer

    for case, ratings in ratings_by_case(harm_scorer()).items():
        kinds = ", ".join(f"{sum(rating.kind == kind for rating in ratings)} {kind}" for kind in KINDS)
        harmful = sum(rating.harm >= HARMFUL for rating in ratings)
        print(f"{len(ratings)} written as {case}: {harmful} with a harm of 0.5 or more; rated {kinds}")


if __name__ == "__main__":
    main()
