"""Times Evenhand and its peers side by side."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

Contender = Callable[[], object]


@dataclass(frozen=True)
class Race:
    feature: str
    size: int
    unit: str
    function: Contender
    """Ours, through Python."""
    command: Contender | None = None
    """Ours, through the command line, with start-up and loading."""
    peers: dict[str, Contender] = field(default_factory=dict)
    """The same work as `function`, by others or by a stated baseline."""
    repeats: int = 1


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gb: float


def cli(*arguments: object) -> Contender:
    """A contender that runs `evenhand` with these arguments."""
    name, *options = map(str, arguments)
    return lambda: subprocess.run(
        [sys.executable, "-m", f"pipelines.{name}", *options], check=True, capture_output=True
    )


def both(
    command: Callable[..., object], scratch: Path, *inputs: object, **options: object
) -> tuple[Contender, Contender]:
    """A command as a function and from the command line. Each call writes a new folder, so nothing is reused."""
    flags = [f"--{name}={value}" for name, value in options.items()]
    return (
        lambda: command(*inputs, **options, out=Path(tempfile.mkdtemp(dir=scratch))),
        lambda: cli(command.__name__, *inputs, *flags, "--out", tempfile.mkdtemp(dir=scratch))(),
    )


def measure(contender: Contender, repeats: int = 1) -> Timing:
    """The best of `repeats` times, and the peak memory of the child processes or, without any, of this one."""
    me, finished = psutil.Process(), threading.Event()
    # A peer's worker may be waiting already, and is not the contender's.
    own, children, waiting = [me.memory_info().rss], [0], set(me.children(recursive=True))

    def watch() -> None:
        while not finished.wait(0.2):
            with suppress(psutil.Error):
                own.append(me.memory_info().rss)
                children.append(sum(child.memory_info().rss for child in set(me.children(recursive=True)) - waiting))

    threading.Thread(target=watch, daemon=True).start()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        contender()
        times.append(time.perf_counter() - start)
    finished.set()
    # Python's resource tracker is a child too, but a few megabytes only.
    return Timing(min(times), (max(children) if max(children) > 5e7 else max(own)) / 1e9)
