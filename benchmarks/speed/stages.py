"""The stages of `run` that no peer has, at two sizes."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.fixtures import finished_run
from benchmarks.race import Race, cli
from pipelines.fit_penalty import fit_penalty
from pipelines.train import train


def races(scratch: Path) -> Iterator[Race]:
    run, outs = finished_run(), (scratch / str(number) for number in count())
    encoder, penalty = {"kg": run.kg, "epochs": 1}, {"kg": run.kg, "encoder": run.encoder, "model": run.model}
    for function, options, unit, small in ((train, encoder, "sentences", 100), (fit_penalty, penalty, "samples", 60)):
        for size in (small, 10 * small):
            flags = [f"--{name}={value}" for name, value in (options | {unit: size, "out": next(outs)}).items()]
            call = partial(function, **options, **{unit: size}, out=next(outs))
            yield Race(function.__name__, f"{size:,} {unit}", call, cli(function.__name__, *flags))
