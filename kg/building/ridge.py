"""Kernel ridge regression."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_ROWS = 1024


def chunks(count: int) -> Iterator[slice]:
    """So few rows at a time that their likeness to every example takes little memory."""
    return (slice(start, start + _ROWS) for start in range(0, count, _ROWS))


def fit_ridge(kernel: Callable[[slice], np.ndarray], labels: np.ndarray, ridge: float) -> np.ndarray:
    """The examples' weights, shaped as `labels`. `kernel` gives the likeness of some examples to all."""
    gram = np.empty((len(labels), len(labels)), dtype=np.float32)
    for rows in chunks(len(labels)):
        gram[rows] = kernel(rows)
    gram[np.diag_indices_from(gram)] += ridge
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return np.ascontiguousarray(cho_solve(factor, labels, check_finite=False))
