"""A finished run for the races that need one. It is small, since only speed is measured with it."""

from pathlib import Path

from pipelines.run import run
from pipelines.run_folder import RunFolder

RUN = Path("runs/benchmark")


def finished_run() -> RunFolder:
    return RunFolder.open(RUN if (RUN / "report.html").exists() else run(out=RUN, sentences=500, samples=300, limit=4))
