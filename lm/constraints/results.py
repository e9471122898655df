"""What the constraints changed: each bound, the amplification and the accuracy."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

import numpy as np

from kg.errors import InputError
from kg.reading import spelt_like
from lm.constraints.amplification import amplification
from lm.constraints.bounds import Constraint
from lm.constraints.predictions import NONE, Predictions, positions
from lm.statistics import Estimate, resample


def outcomes(predictions: Predictions, constraints: Sequence[Constraint], chosen: np.ndarray) -> list[dict[str, Any]]:
    """Each constraint, with its share before and after, and whether it is met."""
    sides = [predictions.count(labels) for labels in (predictions.first, chosen)]
    shares = ([each.share(predictions, counts) for counts in sides] for each in constraints)
    return [
        asdict(each) | {"before": before, "after": after, "met": each.holds(after)}
        for each, (before, after) in zip(constraints, shares, strict=True)
    ]


def result_rows(
    predictions: Predictions,
    chosen: np.ndarray,
    labels: Sequence[str] | None,
    training: np.ndarray | None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Amplification, given the training counts, and accuracy, given the true labels: before, after and the change."""
    first = predictions.first
    labels = spelt_like(labels or [""] * len(chosen), predictions.labels)
    truth = positions(labels, predictions.labels)
    if unknown := sorted(set(labels) - {"", *predictions.labels}):
        raise InputError(f"The label {unknown[0]!r} is not one of the classifier's: {', '.join(predictions.labels)}.")
    figures: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {}
    if training is not None:
        members = predictions.members
        figures["amplification"] = lambda side, at: amplification(training, predictions.count(side[at], members[at]))
    if (truth != NONE).any():
        figures["accuracy"] = lambda side, at: 100 * float(np.mean(side[at] == truth[at]))
    rows = []
    for metric, figure in figures.items():
        used = np.flatnonzero((truth if metric == "accuracy" else predictions.members) != NONE)
        draws = chain([used], (used[draw] for draw in resample(len(used), seed=seed)))
        before, after = np.array([[figure(first, at), figure(chosen, at)] for at in draws]).T
        for test, (value, *others) in (("before", before), ("after", after), ("change", after - before)):
            estimate = Estimate.from_resamples(value, others, len(used))
            rows.append({"test": test, "subset": "all", "metric": metric} | asdict(estimate))
    return rows
