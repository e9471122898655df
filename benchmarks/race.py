"""Times Evenhand and its peers side by side."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
import psutil

from benchmarks.tables import print_header, print_row

Contender = Callable[[], object]


@dataclass(frozen=True)
class Race:
    feature: str
    size: int
    unit: str
    function: Contender | None
    """Ours, through Python."""
    command: Contender | None = None
    """Ours, through the command line, with start-up and loading."""
    peers: dict[str, Contender] = field(default_factory=dict)
    """The same work as `function`, by others or by a stated baseline."""
    repeats: int = 1
    """At least 2 where a first call would also pay for imports."""


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    peak_gb: float


def cli(*arguments: object) -> Contender:
    """A contender that runs `evenhand` with these arguments."""
    name, *options = map(str, arguments)

    def call() -> None:
        ended = subprocess.run([sys.executable, "-m", f"pipelines.{name}", *options], capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(f"{name} failed: {ended.stderr[-2000:]}")

    return call


def both(
    command: Callable[..., object], scratch: Path, *inputs: object, **options: object
) -> tuple[Contender, Contender]:
    """A command as a function and from the command line. Each call writes a new folder, so nothing is reused."""
    flags = [f"--{name}={value}" for name, value in options.items()]
    return (
        lambda: command(*inputs, **options, out=Path(tempfile.mkdtemp(dir=scratch))),
        lambda: cli(command.__name__, *inputs, *flags, "--out", tempfile.mkdtemp(dir=scratch))(),
    )


def measure(contender: Contender, in_child: bool = False) -> Timing:
    """One call's time, and the peak memory of this process or of those that the call starts."""
    me, finished, peaks = psutil.Process(), threading.Event(), [0]
    # A peer's worker may be waiting already, and is not the contender's.
    waiting = set(me.children(recursive=True))

    def watch() -> None:
        while True:
            with suppress(psutil.Error):
                # Until it has loaded its own program, a child shows this process's memory.
                children = [child for child in me.children(recursive=True) if child.cmdline() != me.cmdline()]
                watched = set(children) - waiting if in_child else {me}
                peaks.append(sum(process.memory_info().rss for process in watched))
            if finished.wait(0.1):
                return

    threading.Thread(target=watch, daemon=True).start()
    # An audit would otherwise find its baseline's answers from the contender before.
    for answers in platformdirs.user_cache_path("evenhand").glob("baseline-*.safetensors"):
        answers.unlink(missing_ok=True)
    start = time.perf_counter()
    contender()
    seconds = time.perf_counter() - start
    finished.set()
    return Timing(seconds, max(peaks) / 1e9)


def print_races(races: Iterable[Race]) -> None:
    print_header("Feature", "Input", "Python", "Command line", "Growth", "Peer (its time over ours)")
    earlier: dict[str, tuple[int, float]] = {}
    for race in races:
        print_row(_run(race, earlier))


def _run(race: Race, earlier: dict[str, tuple[int, float]]) -> list[str]:
    """`earlier` holds each feature's last size and our time for it, and gains this race's."""
    # Taking turns spreads the machine's moods over all the contenders. Each one's best time counts.
    contenders = [race.function or race.command, *race.peers.values()]
    rounds = [[measure(each, not race.function) for each in contenders] for _ in range(race.repeats)]
    ours, *others = map(min, zip(*rounds, strict=True))
    interfaces = (ours, race.command and measure(race.command, in_child=True)) if race.function else (None, ours)
    peers = {name: timing.seconds for name, timing in zip(race.peers, others, strict=True)}
    smaller, earlier[race.feature] = earlier.get(race.feature), (race.size, ours.seconds)
    return [
        race.feature,
        f"{race.size:,} {race.unit}",
        *(f"{timing.seconds:.3g} s, {timing.peak_gb:.1f} GB" if timing else "" for timing in interfaces),
        f"{ours.seconds / smaller[1]:.1f}× for {race.size / smaller[0]:.0f}×" if smaller else "",
        "; ".join(f"{name}: {seconds:.3g} s (**{seconds / ours.seconds:.3g}×**)" for name, seconds in peers.items()),
    ]
