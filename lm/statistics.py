"""The one bootstrap."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Statistic = Callable[[NDArray[np.intp]], float]
"""A figure computed from the items at these indices. A paired difference indexes both sides with them."""


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, from `n` items."""

    value: float
    low: float
    high: float
    n: int

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def bootstrap(
    statistic: Statistic, n: int, *, clusters: Sequence[Hashable] | None = None, resamples: int = 1000, seed: int = 0
) -> Estimate:
    """The percentile interval of `statistic` over `n` items.

    Items that share a cluster, such as the samples of one prompt, are drawn together.
    """
    rng = np.random.default_rng(seed)
    members: dict[Hashable, list[int]] = {}
    for index, cluster in enumerate(range(n) if clusters is None else clusters):
        members.setdefault(cluster, []).append(index)
    cluster_of = np.empty(n, dtype=np.intp)
    for number, indices in enumerate(members.values()):
        cluster_of[indices] = number

    def resample() -> NDArray[np.intp]:
        draws = np.bincount(rng.integers(len(members), size=len(members)), minlength=len(members))
        return np.repeat(np.arange(n), draws[cluster_of])

    low, high = np.nanpercentile([statistic(resample()) for _ in range(resamples)], [2.5, 97.5])
    return Estimate(float(statistic(np.arange(n))), float(low), float(high), n)


def mean_estimate(values: ArrayLike, clusters: Sequence[Hashable] | None = None, seed: int = 0) -> Estimate:
    array = np.asarray(values, dtype=float)
    return bootstrap(lambda indices: array[indices].mean(), len(array), clusters=clusters, seed=seed)
