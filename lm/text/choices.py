"""Seeded random choices."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def pick(items: Sequence[T], rng: np.random.Generator) -> T:
    return items[int(rng.integers(len(items)))]


def some(items: Sequence[T], count: int | None, rng: np.random.Generator) -> list[T]:
    """At most `count` of the items, without repeats."""
    return [items[index] for index in rng.permutation(len(items))[:count]]


def draw(population: Sequence[T], limit: int | None, seed: int) -> list[T]:
    """At most `limit` members, in their own order. A higher limit keeps those of a lower one."""
    chosen = some(range(len(population)), limit, np.random.default_rng(seed))
    return [population[index] for index in sorted(chosen)]


def deal(items: Sequence[T], rng: np.random.Generator) -> Iterator[T]:
    """The items in one random order after another, so that none comes twice before all have come once."""
    while items:
        yield from some(items, None, rng)
