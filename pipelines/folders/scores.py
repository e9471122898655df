"""`results.json` in a trained model's folder."""

import json
from pathlib import Path
from typing import Any

from pipelines.plumbing.terminal import printable

_FILE = "results.json"


def save_results(rows: list[dict[str, Any]], folder: Path) -> None:
    (folder / _FILE).write_text(json.dumps(rows, indent=1), encoding="utf-8")


def read_results(folder: Path | str) -> list[dict[str, Any]]:
    path = Path(folder) / _FILE
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else []


def show_scores(_options: Any, folder: Path) -> None:
    for row in read_results(folder):
        print(printable("{test:<11} {subset:<16} {metric:<9} {value:7.3f} [{low:.3f}, {high:.3f}] n={n}".format(**row)))
    print(folder)
