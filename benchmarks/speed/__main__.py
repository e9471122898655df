"""`python -m benchmarks.speed [AREA...]`: every feature by interface and size, beside its peers."""

import importlib
import pkgutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.race import print_races


def main(areas: list[str]) -> None:
    if len(areas) != 1:
        # A process per area, so that one area's models do not count towards the next one's memory.
        known = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
        for area in areas or [name for name in known if not name.startswith("_")]:
            subprocess.run([sys.executable, "-m", "benchmarks.speed", area], check=True)
        return
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        print_races(importlib.import_module(f"benchmarks.speed.{areas[0]}").races(Path(scratch)))
    print(f"\nThe area {areas[0]} took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main(sys.argv[1:])
