"""Progress bars and notices, both on stderr."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

log = logging.getLogger("evenhand")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Show a bar once the loop has lasted a moment; into a log file, redraw it only now and then."""
    pause = 0.5 if sys.stderr.isatty() else 20.0
    return iter(tqdm(items, description, total, leave=False, delay=pause, mininterval=pause, maxinterval=60))
