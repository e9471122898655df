"""Whether a new classifier can still read a concept from representations."""

import warnings
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from lm.statistics import Estimate, bootstrap

_FOLDS = 3


def probe_accuracy(
    train_vectors: ArrayLike,
    train_classes: ArrayLike,
    test_vectors: ArrayLike,
    test_classes: ArrayLike,
    linear: bool = True,
    seed: int = 0,
) -> Estimate:
    """Balanced accuracy from 0 to 100, so that chance is 100 over the number of classes."""
    guesses = _guesses(np.asarray(train_vectors), np.asarray(train_classes), np.asarray(test_vectors), linear, seed)
    return _balanced_accuracy(guesses, np.asarray(test_classes), None, seed)


def probe_rows(vectors: ArrayLike, classes: np.ndarray, sets: np.ndarray, seed: int) -> list[dict[str, Any]]:
    """A linear and a non-linear probe, cross-validated with each set on one side. None if the texts are too few.

    No eraser may have been fitted on `vectors`: LEACE leaves a linear probe nothing to learn in those, whatever
    it leaves in others.
    """
    vectors, numbers = np.asarray(vectors), np.unique(sets, return_inverse=True)[1]
    folds = np.random.default_rng(seed).permutation(numbers.max(initial=0) + 1)[numbers] % _FOLDS
    if len(set(folds)) < 2 or any(len(set(classes[folds != fold])) < 2 for fold in set(folds)):
        return []
    rows, chance = [], 100 / len(set(classes))
    for metric in ("linear", "nonlinear"):
        guesses = np.empty_like(classes)
        for held in (folds == fold for fold in set(folds)):
            guesses[held] = _guesses(vectors[~held], classes[~held], vectors[held], metric == "linear", seed)
        rows.append({"metric": metric, **asdict(_balanced_accuracy(guesses, classes, sets, seed)), "chance": chance})
    return rows


def _guesses(vectors: np.ndarray, classes: np.ndarray, unseen: np.ndarray, linear: bool, seed: int) -> np.ndarray:
    classifier = LogisticRegression(max_iter=300) if linear else MLPClassifier(128, max_iter=40, random_state=seed)
    scale = StandardScaler().fit(vectors)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(scale.transform(vectors), classes, sample_weight=compute_sample_weight("balanced", classes))
    return classifier.predict(scale.transform(unseen))


def _balanced_accuracy(guesses: np.ndarray, truth: np.ndarray, sets: np.ndarray | None, seed: int) -> Estimate:
    codes, correct = np.unique(truth, return_inverse=True)[1], guesses == truth

    def balanced(indices: np.ndarray) -> float:
        sizes, hits = np.bincount(codes[indices]), np.bincount(codes[indices], correct[indices])
        return 100 * float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))

    return bootstrap(balanced, len(truth), clusters=None if sets is None else sets.tolist(), seed=seed)
