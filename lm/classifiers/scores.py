"""How well a task model does on labelled text, with intervals."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.stats import rankdata

from kg.reading import Labelled
from lm.classifiers.examples import targets
from lm.classifiers.model import TaskModel
from lm.statistics import Estimate, bootstrap

_MOST_GROUPS = 50


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    return 100 * float(np.mean(truth == predicted))


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Over the classes that occur on either side, from 0 to 100."""
    both = np.bincount(np.concatenate([truth, predicted]).astype(int))
    hits = np.bincount(truth[truth == predicted].astype(int), minlength=len(both))
    return 100 * float(np.mean(2 * hits[both > 0] / both[both > 0]))


def pearson(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.corrcoef(truth, predicted)[0, 1]) if np.ptp(truth) and np.ptp(predicted) else 0.0


def spearman(truth: np.ndarray, predicted: np.ndarray) -> float:
    return pearson(rankdata(truth), rankdata(predicted))


def score_task(model: TaskModel, data: Labelled, split: str, seed: int = 0) -> list[dict[str, Any]]:
    """Rows shaped like an audit's results: for all of the data, then for each of its groups."""
    truth, outputs = targets(data, model.labels), model.predict(data.texts, data.pairs, data.groups)
    predicted = outputs.argmax(axis=1) if model.labels else outputs
    metrics = (accuracy, macro_f1) if model.labels else (pearson, spearman)
    groups = np.array(data.groups or [])
    subsets = [("all", np.arange(len(truth)))]
    if len(set(groups)) <= _MOST_GROUPS:
        subsets += [(str(group), np.flatnonzero(groups == group)) for group in sorted(set(groups))]
    return [
        {"test": split, "subset": name, "metric": metric.__name__}
        | asdict(_estimate(metric, truth[members], predicted[members], seed))
        for name, members in subsets
        for metric in metrics
    ]


def _estimate(metric: Callable[..., float], truth: np.ndarray, predicted: np.ndarray, seed: int) -> Estimate:
    return bootstrap(lambda indices: metric(truth[indices], predicted[indices]), len(truth), seed=seed)
