"""How often the audit gives a verdict when nothing changed, and how often it finds a change that is there.

python -m tests.verdicts [TRIALS]
"""

import sys
from collections.abc import Callable

import numpy as np

from lm.audit.measurement import ALL, Columns, Measurement, Metric, Sample, mean_of, perplexity_of, samples_by
from lm.audit.results import summarise
from lm.audit.verdicts import got_worse

SIZES = (8, 12, 16, 32, 64)
Draw = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def _gap(columns: Columns) -> float:
    means = columns.means_by("group", columns["loss"])
    return abs(means[:, None] - means).mean()


def _mean(ideal: float, label: str = "", scale: float = 1) -> Metric:
    return Metric("figure", label, mean_of("loss", scale), ideal, "")


# A metric, the items in each cluster, and one model's values given each item's difficulty, which both models share.
CASES: dict[str, tuple[Metric, tuple[int, ...], Draw]] = {
    "Normal scores": (_mean(0), (1,), lambda rng, shared: 10 + shared + rng.normal(size=len(shared))),
    "Normal, at the ideal": (_mean(0), (1,), lambda rng, shared: shared + rng.normal(size=len(shared))),
    "Mostly 0, rarely 1, as toxicity is": (
        _mean(0),
        (4,),
        lambda rng, shared: 1 / (1 + np.exp(6 - shared - 3 * rng.normal(size=len(shared)))),
    ),
    "Yes or no": (_mean(0, "(%)", 100), (1,), lambda rng, shared: shared + rng.normal(size=len(shared)) > 0.5),
    "Perplexity, unequal clusters": (
        Metric("figure", "", perplexity_of, 1, ""),
        (1, 1, 2, 12),
        lambda rng, shared: 3 + shared / 3 + rng.gamma(2, 0.2, len(shared)),
    ),
    "Gap between four groups": (
        Metric("figure", "", _gap, 0, ""),
        (4,),
        lambda rng, shared: np.arange(len(shared)) % 4 / 2 + shared + rng.normal(size=len(shared)),
    ),
}


def _items(values: np.ndarray, clusters: np.ndarray, groups: int) -> list[dict]:
    pairs = enumerate(zip(values.tolist(), clusters.tolist(), strict=True))
    return [
        {"loss": value, "tokens": 1, "cluster": cluster, "group": f"g{at % groups}"} for at, (value, cluster) in pairs
    ]


def verdict_rate(case: str, size: int, trials: int, shift: float = 0.0) -> float:
    """The share of trials called improved or worse, when the second model's values are `shift` higher."""
    (metric, members, draw), rng = CASES[case], np.random.default_rng([size, trials])
    clusters, given = np.repeat(np.arange(size), np.resize(members, size)), 0
    for _ in range(trials):
        shared = rng.normal(size=size)[clusters]
        sides = [_items(draw(rng, shared) + added, clusters, 4) for added in (shift, 0.0)]
        (row,) = summarise("test", *(Measurement(items, [Sample(ALL, items, [metric], "cluster")]) for items in sides))
        given += row["verdict"] in ("improved", "worse")
    return given / trials


def named_rate(groups: int, size: int, trials: int, shift: float = 0.0) -> float:
    """The share of audits that name any group as worse, when the first group's values are `shift` higher."""
    rng, clusters, named = np.random.default_rng([groups, size]), np.repeat(np.arange(size), groups), 0
    first = np.arange(len(clusters)) % groups == 0
    for _ in range(trials):
        sides = [_items(rng.normal(10, 1, len(clusters)) + added * first, clusters, groups) for added in (shift, 0.0)]
        rows = summarise("test", *(Measurement(items, samples_by("group", items, [_mean(0)])) for items in sides))
        named += any(map(got_worse, rows))
    return named / trials


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    rows = [[case, *(f"{verdict_rate(case, size, trials):.1%}" for size in SIZES)] for case in CASES]
    found = (verdict_rate("Normal scores", size, trials // 4, 1) for size in SIZES)
    rows.append(["A true change of one standard deviation, found", *(f"{rate:.0%}" for rate in found)])
    for name, *cells in [["Verdicts with no true change, by clusters", *SIZES], *rows]:
        print(f"{name:<48}", *(f"{cell:>6}" for cell in cells))
    false, true = named_rate(40, 16, trials // 10), named_rate(40, 16, trials // 20, 2)
    print(f"\nAudits of 40 groups of 16 items that name one as worse: {false:.1%} with no change,")
    print(f"{true:.0%} when one rose by two standard deviations.")
