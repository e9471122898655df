"""`python -m benchmarks.quality.detection PART ENCODER...`: the first encoder on other people's text, and whether all
of them agree on plain cases. PART is development or test.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.quality.detection_sets import evaluation_sets
from benchmarks.tables import print_table
from kg.reading import read_labelled
from lm.encoder.detector import FLAGGED, Detector
from lm.statistics import bootstrap

PER_SOURCE = 200
PLAIN_CASES = Path(__file__).with_name("detection_cases.tsv")


def auroc(positive: np.ndarray, negative: np.ndarray) -> str:
    scores, truth = np.concatenate([positive, negative]), np.arange(len(positive) + len(negative)) < len(positive)
    return f"{bootstrap(lambda at: roc_auc_score(truth[at], scores[at]), len(truth), resamples=200):.3f}"


def print_public_text(detector: Detector, part: str) -> None:
    sets = evaluation_sets(part, PER_SOURCE)
    scores = {kind: {name: detector.score(texts) for name, texts in sources.items()} for kind, sources in sets.items()}
    negative = np.concatenate([*scores["neutral"].values(), *scores["facts"].values()])
    print_table(
        ["Text", "Source", "Texts", "Flagged", "AUROC against neutral text and facts"],
        (
            [
                kind,
                name,
                str(len(own)),
                f"{np.mean(own >= FLAGGED):.0%}",
                "" if kind in ("neutral", "facts") else auroc(own, negative),
            ]
            for kind, sources in scores.items()
            for name, own in ({"all": np.concatenate(list(sources.values()))} | sources).items()
        ),
    )


def print_plain_cases(folders: tuple[str, ...]) -> None:
    cases = read_labelled(PLAIN_CASES)
    labels = np.array(cases.labels)
    flags = np.array([Detector.from_folder(folder).score(cases.texts) >= FLAGGED for folder in folders])
    print_table(
        ["Plain cases", *(f"Flagged by {Path(folder).name}" for folder in folders)],
        (
            [f"{kind} ({np.sum(labels == kind)})", *(f"{own[labels == kind].mean():.0%}" for own in flags)]
            for kind in dict.fromkeys(labels)
        ),
    )
    print(
        f"\nAll {len(folders)} agree on {np.mean(flags.all(axis=0) | ~flags.any(axis=0)):.1%} of {len(labels)} cases."
    )


def main(part: str, *folders: str) -> None:
    print_public_text(Detector.from_folder(folders[0]), part)
    print_plain_cases(folders)


if __name__ == "__main__":
    main(*sys.argv[1:])
