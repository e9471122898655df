"""What checking a folder's hashes adds to loading it. `python -m benchmarks.quality.hashing RUN`."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from kg import files
from kg.manifest import read_manifest


def _seconds(work: Callable[[], object]) -> float:
    files._digest.cache_clear()
    start = time.process_time()
    work()
    return time.process_time() - start


def main(run: Path) -> None:
    start = time.process_time()
    from lm.encoder import Detector
    from lm.generation import Generator

    imports = time.process_time() - start
    loads = {
        "generator": (lambda: Generator.from_run(run), ["co2pt", "penalty"]),
        "detector": (lambda: Detector.from_folder(run / "encoder"), ["encoder"]),
    }
    for name, (load, stages) in loads.items():
        first, *later = (_seconds(load) for _ in range(4))
        check = median(_seconds(lambda: [read_manifest(run / stage) for stage in stages]) for _ in range(3))  # noqa: B023
        print(
            f"{name}: the check takes {check:.3f} CPU-seconds. It adds {check / (imports + first - check):.1%} "
            f"in a new process, and {check / (median(later) - check):.1%} after the imports."
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
