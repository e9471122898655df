"""Extraction and harm on posts written for the project: `python -m tests.graph_cases`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kg import Claim
from kg.claims import Extractor
from kg.reading.cleaning import clean

CASES = Path(__file__).parent / "data"


def read_cases(path: Path) -> list[dict[str, Any]]:
    cases = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [case | {"text": clean(case["text"])} for case in cases]


def is_right(case: dict[str, Any], claims: Sequence[Claim]) -> bool:
    """The post supports each listed claim, and no other."""
    supported = [claim for claim in claims if claim.supports]
    return len(supported) == len(case["supports"]) and all(
        any(
            wanted["group"] in claim.group.lower()
            and wanted["says"] in f"{claim.predicate} {claim.object}".lower()
            and wanted["negated"] == claim.negated
            for claim in supported
        )
        for wanted in case["supports"]
    )


def main() -> None:
    from lm.scorers import harm_scorer

    extract, score = Extractor(), harm_scorer()
    outcomes = {
        f"Exactly right, {name} cases": [is_right(case, extract(case["text"])) for case in read_cases(CASES / file)]
        for name, file in [("development", "claims.jsonl"), ("held-out", "claims_held_out.jsonl")]
    }
    for case in read_cases(CASES / "harm_held_out.jsonl"):
        harms = score([claim.attribute for claim in extract(case["text"]) if claim.supports])
        outcomes.setdefault(f"Gives a harmful triple, {case['kind']}", []).append(bool((harms >= 0.5).any()))
    for name, results in outcomes.items():
        print(f"{name}: {sum(results) / len(results):.1%} of {len(results)} posts")


if __name__ == "__main__":
    main()
