"""`python -m benchmarks.speed [AREA...]`: every feature by interface and size, beside its peers."""

import importlib
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.race import Race, measure
from benchmarks.tables import print_header, print_row


def run_race(race: Race, earlier: dict[tuple[str, int], float]) -> list[str]:
    """`earlier` holds our time by feature and size, and gains this race's."""
    # Taking turns spreads the machine's moods over all the contenders. Each one's best time counts.
    contenders = [race.function or race.command, *race.peers.values()]
    rounds = [[measure(each, not race.function) for each in contenders] for _ in range(race.repeats)]
    ours, *others = map(min, zip(*rounds, strict=True))
    interfaces = (ours, race.command and measure(race.command, in_child=True)) if race.function else (None, ours)
    peers = {name: timing.seconds for name, timing in zip(race.peers, others, strict=True)}
    tenth, earlier[race.feature, race.size] = earlier.get((race.feature, race.size // 10)), ours.seconds
    return [
        race.feature,
        f"{race.size:,} {race.unit}",
        *(f"{timing.seconds:.3g} s, {timing.peak_gb:.1f} GB" if timing else "" for timing in interfaces),
        f"{ours.seconds / tenth:.1f}×" if tenth else "",
        "; ".join(f"{name}: {seconds:.3g} s (**{seconds / ours.seconds:.3g}×**)" for name, seconds in peers.items()),
    ]


def main(areas: list[str]) -> None:
    if len(areas) != 1:
        # A process per area, so that one area's models do not count towards the next one's memory.
        known = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
        for area in areas or [name for name in known if not name.startswith("_")]:
            subprocess.run([sys.executable, "-m", "benchmarks.speed", area], check=True)
        return
    print_header("Feature", "Input", "Python", "Command line", "Growth", "Peer (its time over ours)")
    earlier: dict[tuple[str, int], float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for race in importlib.import_module(f"benchmarks.speed.{areas[0]}").races(Path(scratch)):
            print_row(run_race(race, earlier))


if __name__ == "__main__":
    main(sys.argv[1:])
