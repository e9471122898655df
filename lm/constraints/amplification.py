"""Bias amplification: how much further predictions tie a label to a group than the training data did."""

import numpy as np


def expected_shares(training: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each group's share of each label, if groups of these `sizes` had their labels at the training rates.

    training: (groups, labels) counts. With the training data's own mix of groups this is b*(o, g) of Zhao et al.
    With another mix, b* itself would call a faultless classifier biased.
    """
    expected = training / training.sum(axis=1, keepdims=True).clip(min=1) * sizes[:, None]
    with np.errstate(invalid="ignore"):
        return expected / expected.sum(axis=0)


def amplification(training: np.ndarray, predicted: np.ndarray) -> float:
    """The mean over labels of the share, in points, gained by each group that had over 1/groups of it.

    Both are (groups, labels) counts. A label that is never predicted has no shares, and is left out.
    """
    sizes, totals = predicted.sum(axis=1), predicted.sum(axis=0)
    expected = expected_shares(training, sizes)
    used = (totals > 0) & np.isfinite(expected).all(axis=0)
    favoured = expected > 1 / len(sizes) + 1e-12
    gains = (predicted / totals.clip(min=1) - expected)[favoured & used]
    return 100 * float(gains.sum() / max(1, used.sum()))
