"""Applies a logistic regression whose weights are a table of data/."""

import math
from collections.abc import Iterable
from functools import cache

from kg.resources import data_lines


def probability(table: str, features: Iterable[str]) -> float:
    weights = _weights(table)
    # An exact sum, so that the order of a set cannot change the result.
    return 1 / (1 + math.exp(-math.fsum([weights.get(feature, 0.0) for feature in features])))


@cache
def _weights(table: str) -> dict[str, float]:
    return {feature: float(weight) for feature, weight in (line.split("\t") for line in data_lines(table))}
