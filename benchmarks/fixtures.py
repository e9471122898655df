"""A finished run for the races that need one. It is small, since only speed is measured with it.

Any finished run will do: link it to runs/benchmark.
"""

from pathlib import Path

from pipelines.run import run
from pipelines.run_folder import RunFolder

RUN = Path("runs/benchmark")


def finished_run() -> RunFolder:
    if not (RUN / "report.html").exists():
        run(out=RUN, epochs=1, sentences=200, contexts=64, samples=32, limit=1)
    return RunFolder.open(RUN)
