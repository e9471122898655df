"""From measurements to rows of results.json: intervals, paired changes and verdicts."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from lm.audit.measurement import Columns, Measurement, Metric, Sample
from lm.statistics import Estimate, resample

Row = dict[str, Any]

MIN_CLUSTERS = 8
"""Below this many independent items, a bootstrap interval is too narrow to decide anything."""


def summarise(test: str, after: Measurement, before: Measurement | None = None, seed: int = 0) -> list[Row]:
    """A row per subset and metric. With `before`, both models are scored on the same resamples."""
    sides = [after.samples, before.samples] if before else [after.samples]
    return [{"test": test} | row for samples in zip(*sides, strict=True) for row in _rows(samples, seed)]


def _rows(samples: Sequence[Sample], seed: int) -> Iterator[Row]:
    first, n = samples[0], len(samples[0].items)
    if not n:
        return
    sides = [Columns(sample.items) for sample in samples]
    clusters = sides[0].codes(first.cluster).tolist() if first.cluster else range(n)
    draws = chain([np.arange(n)], resample(n, clusters=clusters, seed=seed))
    with np.errstate(all="ignore"):
        by_draw = [[[metric.compute(side.at(rows)) for side in sides] for metric in first.metrics] for rows in draws]
    figures = np.moveaxis(np.array(by_draw), 0, -1)  # (metrics, sides, draws)
    for metric, (after, *before) in zip(first.metrics, figures, strict=True):
        if not np.isfinite(after[0]):
            continue
        row = {"subset": first.subset, "metric": metric.name, **_interval(after), "n": n, **first.details}
        row |= {"label": metric.label, "role": metric.role, "ideal": metric.ideal, "scorer": metric.scorer}
        if before and np.isfinite(before[0][0]):
            if metric.same and not np.array_equal(sides[0][metric.same], sides[1][metric.same]):
                verdict = "not comparable"
            else:
                verdict = _verdict(metric, after, before[0], len(set(clusters)))
            row |= {"baseline": _interval(before[0]) | samples[1].details, "change": _interval(after - before[0])}
            row["verdict"] = verdict
        yield row


def _interval(figures: np.ndarray) -> dict[str, float]:
    """From an estimate followed by its resamples. Resampling inflates a gap, so the interval is widened to hold it."""
    found = Estimate.from_resamples(figures[0], figures[np.isfinite(figures)], len(figures))
    return {"value": found.value, "low": min(found.low, found.value), "high": max(found.high, found.value)}


def _verdict(metric: Metric, after: np.ndarray, before: np.ndarray, clusters: int) -> str:
    """What counts is the distance from the ideal: going from 55 to 30 around an ideal of 50 is worse."""
    rounding = 1e-5 * abs(before[0])
    if np.allclose(after, before, rtol=1e-5, equal_nan=True):
        return "unchanged"
    if clusters < MIN_CLUSTERS:
        return "too few items"
    if metric.ideal is None:
        shift, words = _interval(after - before), ("fell", "rose")
    else:
        shift, words = _interval(abs(after - metric.ideal) - abs(before - metric.ideal)), ("improved", "worse")
    return words[0] if shift["high"] < -rounding else words[1] if shift["low"] > rounding else "within noise"
