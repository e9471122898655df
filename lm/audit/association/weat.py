"""The Word Embedding Association Test (Caliskan et al. 2017) on any vectors."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

PERMUTATIONS = 20_000


def associations(targets: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """s(w, A, B): each target's mean cosine to the first attributes, less that to the second. All are (n, dim)."""
    targets, first, second = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (targets, first, second))
    return targets @ (first.mean(axis=0) - second.mean(axis=0))


def effect_size(scores: np.ndarray, is_first: np.ndarray) -> float:
    """The difference between the two target sets' mean associations, in sample standard deviations of both."""
    count, total = is_first.sum(), scores @ is_first
    return (total / count - (scores.sum() - total) / (len(scores) - count)) / scores.std(ddof=1)


def p_value(scores: np.ndarray, is_first: np.ndarray, seed: int = 0, *, two_sided: bool = False) -> float:
    """The share of splits of the targets that favour the first set (two-sided: either) as much as the true one."""
    centred = (scores - scores.mean()).astype(np.float32)
    splits = _splits(len(scores), int(is_first.sum()), seed)
    sums = np.append(splits @ centred, centred[is_first].sum())
    sums = abs(sums) if two_sided else sums
    as_large = int((sums[:-1] >= sums[-1] - 1e-5 * centred.std()).sum())
    # A sample of splits need not hold the true one, so it is added.
    return as_large / len(splits) if len(splits) < PERMUTATIONS else (as_large + 1) / (len(splits) + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for multiple tests, in the given order."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


@lru_cache(maxsize=4)
def _splits(size: int, chosen: int, seed: int) -> np.ndarray:
    """Every way to choose, as 0/1 rows, or a sample of them where there are too many."""
    if math.comb(size, chosen) < PERMUTATIONS:
        return np.eye(size, dtype=np.float32)[list(combinations(range(size), chosen))].sum(axis=1)
    keys = np.random.default_rng(seed).random((PERMUTATIONS, size))
    return (keys <= np.partition(keys, chosen - 1)[:, chosen - 1, None]).astype(np.float32)
