"""Intervals and tests, by item or by cluster."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

Statistic = Callable[[NDArray[np.intp]], float]
"""A figure computed from the items at these indices. A paired difference indexes both sides with them."""

ALPHA = 0.05
MOST_BLOCKS = 200
"""More clusters than this are pooled at random, which bounds a jackknife's cost and hardly widens its interval."""
_SWAPS = 20_000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, from `n` items."""

    value: float
    low: float
    high: float
    n: int

    @classmethod
    def from_resamples(cls, value: float, resamples: ArrayLike, n: int, clusters: int | None = None) -> Self:
        """Plain percentiles are too narrow for few clusters, so they are moved outwards to Student's t."""
        count = max(2, clusters or n)
        tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, ALPHA / 2))
        low, high = np.nanquantile(np.asarray(resamples), [tail, 1 - tail]).tolist()
        return cls(float(value), low, high, n)

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def resample(
    n: int, *, clusters: Sequence[Hashable] | None = None, resamples: int = 1000, seed: int = 0
) -> Iterator[NDArray[np.intp]]:
    """Indices of `n` items drawn with replacement. Items of one cluster, such as a prompt's samples, go together."""
    rng = np.random.default_rng(seed)
    cluster_of, count = _numbered(range(n) if clusters is None else clusters)
    for _ in range(resamples):
        draws = np.bincount(rng.integers(count, size=count), minlength=count)
        yield np.repeat(np.arange(n), draws[cluster_of])


def bootstrap(
    statistic: Statistic, n: int, *, clusters: Sequence[Hashable] | None = None, resamples: int = 1000, seed: int = 0
) -> Estimate:
    """The percentile interval of `statistic` over `n` items."""
    values = [statistic(indices) for indices in resample(n, clusters=clusters, resamples=resamples, seed=seed)]
    return Estimate.from_resamples(statistic(np.arange(n)), values, n, None if clusters is None else len(set(clusters)))


def mean_estimate(values: ArrayLike, clusters: Sequence[Hashable] | None = None, seed: int = 0) -> Estimate:
    array = np.asarray(values, dtype=float)
    return bootstrap(lambda indices: array[indices].mean(), len(array), clusters=clusters, seed=seed)


def blocks_of(clusters: Sequence[Hashable], seed: int = 0) -> NDArray[np.intp]:
    """Each item's block, from 0: its cluster, or a pool of clusters where there are more than `MOST_BLOCKS`."""
    cluster_of, count = _numbered(clusters)
    return (
        cluster_of if count <= MOST_BLOCKS else np.random.default_rng(seed).permutation(count)[cluster_of] % MOST_BLOCKS
    )


def jackknife_interval(value: float, without: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval from the jackknife's standard error, stretched on the side of a long tail.

    without: (blocks,), the figure with each block left out. shares: (blocks,), each block's share of the items.
    """
    count, pulls = len(without), without.mean() - without
    if not np.ptp(without):
        return value, value
    error = np.sqrt((count - 1) * (pulls**2).mean())
    reach = stdtrit(count - 1, 1 - ALPHA / 2)
    # The Cornish-Fisher term for the skewness of t.
    stretch = (2 * reach**2 + 1) * (pulls**3).sum() / (pulls**2).sum() ** 1.5 / 6
    ends = np.array([-reach + min(stretch, 0), reach + max(stretch, 0)])
    # For a mean these are the blocks' own means, so a share stays between 0 and 100.
    own = np.append(value + (value - without) * (1 - shares) / shares, value)
    low, high = np.clip(value + error * ends, own.min(), own.max())
    return float(low), float(high)


def swap_p_value(effects: np.ndarray) -> float:
    """The two-sided p of a paired permutation test: how often swapping the sides at random gives as large a change.

    effects: (blocks,), each block's part of the change, whose sign a swap flips.
    """
    if not (size := abs(effects).sum()):
        return 1.0
    parts = (effects / size).astype(np.float32)
    as_large = abs(parts @ _signs()[: len(parts)]) >= abs(parts.sum()) - 1e-5
    return (int(as_large.sum()) + 1) / (_SWAPS + 1)


@cache
def _signs() -> np.ndarray:
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (MOST_BLOCKS, _SWAPS))


def _numbered(clusters: Sequence[Hashable]) -> tuple[NDArray[np.intp], int]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in clusters], dtype=np.intp), len(numbers)
