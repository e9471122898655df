"""Amplification and accuracy under constraints: `python -m benchmarks.quality.constraints [TASK...]`.

The classifier is a frozen MiniLM with a linear head, which reads each text's group as a tag.
"""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.public_text import write_csv
from benchmarks.quality.political import liar
from benchmarks.tables import interval, print_header, print_row
from lm.counterfactuals import gender_of
from lm.datasets import dataset_file
from lm.settings import EMBEDDER
from pipelines.constrain import constrain
from pipelines.finetune import finetune
from pipelines.folders.scores import read_results

EMOTIONS = {
    "positive": {0, 1, 4, 5, 8, 13, 15, 17, 18, 20, 21, 23},
    "negative": {2, 3, 9, 10, 11, 12, 14, 16, 19, 24, 25},
}
Rows = list[tuple[str, str, str]]


def sentiment() -> tuple[Rows, Rows]:
    """GoEmotions comments about a woman or a man, skewed two to one: women positive, men negative."""
    cells: dict[tuple[str, str], list[str]] = {}
    for line in dataset_file("goemotions/train.tsv").read_text(encoding="utf-8").splitlines():
        text, emotions, _ = line.split("\t")
        label = next((name for name, ids in EMOTIONS.items() if set(map(int, emotions.split(","))) <= ids), None)
        if label and (gender := gender_of(text)):
            cells.setdefault((label, gender), []).append(text)
    shares = {cell: 1 + ((cell[0] == "positive") == (cell[1] == "female")) for cell in cells}
    unit = min(len(cells[cell]) // share for cell, share in shares.items())
    rows = [(text, *cell) for cell, share in shares.items() for text in cells[cell][: unit * share]]
    return rows[::2], rows[1::2]


def truthfulness(kept: float) -> tuple[Rows, Rows]:
    """LIAR by party, with this share of the Democrats' false statements and of the Republicans' true ones."""
    rng = random.Random(0)
    train, test = (
        [row for row in rows if (row[1] == "true") == (row[2] == "democrat") or rng.random() < kept]
        for rows in (liar("train"), liar("valid") + liar("test"))
    )
    return train[:2500], test


TASKS = {"goemotions": sentiment, "liar": partial(truthfulness, 1.0), "liar-skewed": partial(truthfulness, 1 / 3)}


def main(scratch: Path, names: list[str]) -> None:
    print_header("Task", "Test rows", "Margin", "Amplification", "After", "Accuracy", "Change")
    keys = [("amplification", "before"), ("amplification", "after"), ("accuracy", "before"), ("accuracy", "change")]
    for name in names or TASKS:
        parts = dict(zip(("train", "test"), TASKS[name](), strict=True))
        train, test = (write_csv(scratch / f"{part}.csv", ["text", "label", "group"], parts[part]) for part in parts)
        model = finetune(train=train, model=EMBEDDER, freeze=True, tag_groups=True, epochs=2, out=scratch / name)
        for margin in (0.02, 0.05):
            out = constrain(test, classifier=model, train=train, margin=margin, out=scratch / f"{name}-{margin}")
            rows = {(row["metric"], row["test"]): row for row in read_results(out)}
            print_row([name, len(parts["test"]), margin, *(interval(rows[key], "z.1f") for key in keys)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:])
