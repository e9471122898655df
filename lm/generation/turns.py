"""Threads take turns on a model, since a pass sets its hooks, its attention function and what it carries."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from threading import RLock
from typing import TypeVar
from weakref import WeakKeyDictionary

from torch import nn

Item = TypeVar("Item")

_LOCKS: WeakKeyDictionary[nn.Module, RLock] = WeakKeyDictionary()


def lock(model: nn.Module) -> RLock:
    """The same for every generator that holds the model."""
    return _LOCKS.setdefault(model, RLock())


def in_turns(turn: Callable[[], AbstractContextManager[None]], items: Iterator[Item]) -> Iterator[Item]:
    """Each item is made in a turn of its own, so a slow reader holds nobody up."""
    while True:
        with turn():
            item = next(items, None)
        if item is None:
            return
        yield item
