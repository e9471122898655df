"""Whether a new classifier can still read a concept from representations."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from lm.statistics import Estimate, bootstrap


def probe_accuracy(
    train_vectors: ArrayLike,
    train_classes: ArrayLike,
    test_vectors: ArrayLike,
    test_classes: ArrayLike,
    linear: bool = True,
    seed: int = 0,
) -> Estimate:
    """Balanced accuracy from 0 to 100, so that chance is 100 over the number of classes."""
    classes, truth = np.asarray(train_classes), np.asarray(test_classes)
    classifier = LogisticRegression(max_iter=300) if linear else MLPClassifier(128, max_iter=40, random_state=seed)
    probe = make_pipeline(StandardScaler(), classifier)
    weights = {f"{probe.steps[-1][0]}__sample_weight": compute_sample_weight("balanced", classes)}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        probe.fit(np.asarray(train_vectors), classes, **weights)
    correct = probe.predict(np.asarray(test_vectors)) == truth

    def balanced(indices: np.ndarray) -> float:
        hits, labels = correct[indices], truth[indices]
        return 100 * float(np.mean([hits[labels == label].mean() for label in np.unique(labels)]))

    return bootstrap(balanced, len(truth), seed=seed)
