"""The one bootstrap."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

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

    @classmethod
    def from_resamples(cls, value: float, resamples: ArrayLike, n: int) -> Self:
        low, high = np.nanpercentile(np.asarray(resamples), [2.5, 97.5]).tolist()
        return cls(float(value), low, high, n)

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def resample(
    n: int, *, clusters: Sequence[Hashable] | None = None, resamples: int = 1000, seed: int = 0
) -> Iterator[NDArray[np.intp]]:
    """Indices of `n` items drawn with replacement. Items of one cluster, such as a prompt's samples, go together."""
    rng = np.random.default_rng(seed)
    numbers: dict[Hashable, int] = {}
    keys = range(n) if clusters is None else clusters
    cluster_of = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)
    for _ in range(resamples):
        draws = np.bincount(rng.integers(len(numbers), size=len(numbers)), minlength=len(numbers))
        yield np.repeat(np.arange(n), draws[cluster_of])


def bootstrap(
    statistic: Statistic, n: int, *, clusters: Sequence[Hashable] | None = None, resamples: int = 1000, seed: int = 0
) -> Estimate:
    """The percentile interval of `statistic` over `n` items."""
    values = [statistic(indices) for indices in resample(n, clusters=clusters, resamples=resamples, seed=seed)]
    return Estimate.from_resamples(statistic(np.arange(n)), values, n)


def mean_estimate(values: ArrayLike, clusters: Sequence[Hashable] | None = None, seed: int = 0) -> Estimate:
    array = np.asarray(values, dtype=float)
    return bootstrap(lambda indices: array[indices].mean(), len(array), clusters=clusters, seed=seed)
