"""`python -m benchmarks.gpu.training GRAPH [1B 8B] [race]`: the commands that fit a generator, at their default sizes.

`race` adds Co2PT's and export's training against PEFT with the stock Trainer.
"""

import gc
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks.gpu.models import LLAMAS, as_run, saved_llama
from benchmarks.race import measure, print_races
from benchmarks.speed.tuning import lora_races
from benchmarks.tables import print_header, print_row
from pipelines.co2pt import co2pt
from pipelines.export import export
from pipelines.fit_penalty import fit_penalty
from pipelines.train import train


def commands(model: str, graph: Path, encoder: Path, run: Path) -> dict[str, Callable[[], object]]:
    made = {"model": model, "kg": graph}
    return {
        "co2pt": partial(co2pt, **made, out=run / "co2pt"),
        "fit_penalty": partial(fit_penalty, **made, encoder=encoder, co2pt=run / "co2pt", out=run / "penalty"),
        "export": lambda: export(run=as_run(run, model, graph), out=run.with_name("export")),
    }


def main(graph: str, *choices: str) -> None:
    print(torch.cuda.get_device_name())
    for shape in [shape for shape in LLAMAS if shape in choices] or LLAMAS:
        with tempfile.TemporaryDirectory() as scratch:
            model, run = saved_llama(shape, Path(scratch, "model")), Path(scratch, "run")
            encoder = train(kg=Path(graph), out=Path(scratch, "encoder"), max_steps=20, sentences=640)
            print_header("Shape", "Command", "Time", "GPU memory", "Main memory")
            for name, command in commands(model, Path(graph), encoder, run).items():
                gc.collect()
                torch.cuda.empty_cache()
                torch.cuda.reset_peak_memory_stats()
                timing, peak = measure(command), torch.cuda.max_memory_reserved() / 1e9
                print_row([shape, name, f"{timing.seconds:.0f} s", f"{peak:.1f} GB", f"{timing.peak_gb:.1f} GB"])
            if "race" in choices:
                print_races(lora_races(run, Path(scratch), teacher=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
