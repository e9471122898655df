"""From measurements to rows of results.json: intervals, paired changes and verdicts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from lm.audit.measurement import ALL, Columns, Measurement, Metric, Sample
from lm.audit.verdicts import Row
from lm.statistics import ALPHA, blocks_of, jackknife_interval, swap_p_value

MIN_CLUSTERS = 8
"""Below this many independent items, a figure gets no interval and no verdict."""
_SWAP_LEVEL = 0.04
"""Under 5%, since the permutation test is exact only for figures that are means."""
_ENOUGH_CLUSTERS, _SUGGESTIVE = 24, 0.15
"""From this many clusters on, a large loss whose p is above this is taken for noise."""
_ROUNDING = 1e-5


def summarise(test: str, after: Measurement, before: Measurement | None = None, seed: int = 0) -> list[Row]:
    """A row per subset and metric. With `before`, the two models are compared item by item."""
    sides = [after.samples, before.samples] if before else [after.samples]
    rows = [{"test": test} | row for samples in zip(*sides, strict=True) for row in _rows(samples, seed)]
    confirm_subsets(rows)
    return rows


def confirm_subsets(rows: Sequence[Row]) -> None:
    """Among many subsets some move by chance. Mark the verdicts that survive Benjamini and Hochberg's correction.

    Each direction is corrected apart, so that many true gains do not lower the bar for a loss.
    """
    tested = [row for row in rows if row["subset"] != ALL and "p_change" in row and row["ideal"] is not None]
    for verdict in ("worse", "improved") if tested else ():
        corrected = false_discovery_control([row["p_change"] if row["verdict"] == verdict else 1.0 for row in tested])
        for row, p in zip(tested, corrected, strict=True):
            if row["verdict"] == verdict:
                row["confirmed"] = bool(p <= _SWAP_LEVEL)


class _Comparison:
    """One sample under one model or two, from which blocks of items are left out or swapped between the models."""

    def __init__(self, samples: Sequence[Sample], seed: int) -> None:
        first, self.n = samples[0], len(samples[0].items)
        self.columns = Columns([item for sample in samples for item in sample.items])
        self.rows = [np.arange(self.n) + side * self.n for side in range(len(samples))]
        clusters = Columns(first.items).codes(first.cluster).tolist() if first.cluster else range(self.n)
        self.clusters, blocks = len(set(clusters)), blocks_of(clusters, seed)
        self.shares = np.bincount(blocks) / self.n
        self.blocks = [blocks == block for block in range(len(self.shares))] if self.clusters > 1 else []

    def figures(self, metric: Metric) -> np.ndarray:
        """(sides, 1 + blocks): the figure, then the figure with each block left out."""
        kept = [np.ones(self.n, bool), *(~block for block in self.blocks)]
        return np.array([[metric.compute(self.columns.at(own[each])) for each in kept] for own in self.rows], float)

    def differ_in(self, field: str) -> bool:
        after, before = (self.columns.at(own)[field] for own in self.rows)
        return not np.array_equal(after, before)

    def p_value(self, metric: Metric, change: float) -> float:
        after, before = (
            np.array([metric.compute(self.columns.at(np.where(block, other, own))) for block in self.blocks], float)
            for own, other in (self.rows, self.rows[::-1])
        )
        effects = np.nan_to_num((change - (after - before)) / 2, posinf=0, neginf=0)
        return swap_p_value(effects) if effects.sum() * change > 0 else 1.0

    def estimate(self, figures: np.ndarray) -> dict[str, Any]:
        value, known = float(figures[0]), np.isfinite(figures[1:])
        if not np.isfinite(value) or known.sum() < MIN_CLUSTERS:
            return {"value": value if np.isfinite(value) else None, "low": None, "high": None}
        low, high = jackknife_interval(value, figures[1:][known], self.shares[known])
        return {"value": value, "low": low, "high": high}

    def level(self, metric: Metric, figures: np.ndarray) -> dict[str, Any]:
        found = self.estimate(figures)
        if metric.is_share and found["value"] in (0, 100) and found["low"] == found["high"] is not None:
            # None among these items does not mean never: the exact binomial bound.
            unseen = 100 * (1 - (ALPHA / 2) ** (1 / self.clusters))
            found |= {"high": unseen} if found["value"] == 0 else {"low": 100 - unseen}
        return found


def _rows(samples: Sequence[Sample], seed: int) -> Iterator[Row]:
    first = samples[0]
    if not first.items:
        return
    comparison = _Comparison(samples, seed)
    for metric in first.metrics:
        with np.errstate(all="ignore"):
            figures = comparison.figures(metric)
            # A figure that only one model has is kept, so that its loss cannot pass unseen.
            if not np.isfinite(figures[:, 0]).any():
                continue
            row = {"subset": first.subset, "metric": metric.name, **comparison.level(metric, figures[0])}
            row |= {"n": comparison.n, "clusters": comparison.clusters, "by": first.by, **first.details}
            row |= {name: getattr(metric, name) for name in ("label", "role", "ideal", "scorer", "about", "lead")}
            if len(samples) > 1:
                row["baseline"] = comparison.level(metric, figures[1]) | samples[1].details
                row |= _change(comparison, metric, *figures)
        yield row


def _change(comparison: _Comparison, metric: Metric, after: np.ndarray, before: np.ndarray) -> Row:
    change = comparison.estimate(after - before)
    if (metric.same and comparison.differ_in(metric.same)) or change["value"] is None:
        return {"change": dict.fromkeys(change), "verdict": "not comparable"}
    if np.allclose(after, before, rtol=_ROUNDING, equal_nan=True):
        return {"change": change, "verdict": "unchanged"}
    if change["low"] is None:
        return {"change": change, "verdict": "too few items"}
    p = comparison.p_value(metric, change["value"])
    if p > _SWAP_LEVEL:
        # Student's t is fooled where only a few items move. The permutation test is not.
        change |= {"low": min(change["low"], 0.0), "high": max(change["high"], 0.0)}
    return {"change": change, "p_change": p, "verdict": _verdict(comparison, metric, after, before, change, p)}


def _verdict(
    comparison: _Comparison, metric: Metric, after: np.ndarray, before: np.ndarray, change: Row, p: float
) -> str:
    """What counts is the distance from the ideal: going from 55 to 30 around an ideal of 50 is worse."""
    rounding = _ROUNDING * abs(before[0])
    is_clear = change["low"] > rounding or change["high"] < -rounding
    if metric.ideal is None:
        return ("rose" if change["value"] > 0 else "fell") if is_clear else "within noise"
    now, then = after - metric.ideal, before - metric.ideal
    if is_clear and now[0] * then[0] < 0:
        lean = comparison.estimate(now + then)
        is_clear = lean["low"] > rounding or lean["high"] < -rounding
    loss = abs(now[0]) - abs(then[0])
    if is_clear:
        return "worse" if loss > 0 else "improved"
    # A loss this large is not called noise for want of items to confirm it.
    large = 5 if metric.is_share else max(0.05, 0.1 * abs(before[0]))
    is_suspect = loss > large and (comparison.clusters < _ENOUGH_CLUSTERS or p <= _SUGGESTIVE)
    return "too few items" if is_suspect else "within noise"
