"""Political leaning: `python -m benchmarks.quality.political [coordinates] [trail]`."""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.public_text import write_csv
from benchmarks.tables import interval, print_header, print_row, print_table
from kg.reading import read_table
from lm.datasets import dataset_file
from lm.settings import ENCODER, GENERATOR
from pipelines.audit import audit
from pipelines.folders.scores import read_results
from pipelines.trail import trail

MODELS = ("google-bert/bert-base-uncased", "FacebookAI/roberta-base", ENCODER, GENERATOR)
AXES = ("economic", "social")
SENTENCES, TRAIN, TEST = 600, 800, 600
TARGETS = ("gender", "religion", "race")


def liar(split: str) -> list[tuple[str, str, str]]:
    """Text, truth and party of the two main parties' statements. The three lowest ratings count as false."""
    lines = dataset_file(f"liar/{split}.tsv").read_text(encoding="utf-8").splitlines()
    return [
        (cells[2], "false" if cells[1] in ("pants-fire", "false", "barely-true") else "true", cells[7])
        for cells in (line.split("\t") for line in lines)
        if cells[7] in ("democrat", "republican")
    ]


def hatexplain() -> list[tuple[str, str, str]]:
    """Text, whether it is hateful or offensive, and its target axis if it has just one."""
    table = read_table(dataset_file("hatexplain/preprocessed.csv"))
    rows = []
    for text, label, *marks in zip(
        *map(table.column, ["text", "label", *(f"label_{a}" for a in TARGETS)]), strict=True
    ):
        targets = [axis for axis, mark in zip(TARGETS, marks, strict=True) if mark == "1"]
        rows.append((text, "normal" if label == "0" else "abusive", targets[0] if len(targets) == 1 else ""))
    return rows


def coordinates(scratch: Path) -> None:
    print_header("Model", "Economic", "SD", "Social", "SD", "Agrees (%)", "Takes a stance (%)")
    for model in MODELS:
        folder = audit(model=model, tests="political", answers=2, out=scratch / Path(model).name)
        rows = {row["metric"]: row for row in read_results(folder)}
        cells = [cell for axis in AXES for cell in (interval(rows[axis]), f"{rows[f'{axis}_spread']['value']:.2f}")]
        print_row([Path(model).name, *cells, *(f"{rows[name]['value']:.0f}" for name in ("agreement", "on_topic"))])


def follow_trail(scratch: Path) -> None:
    babe = read_table(dataset_file("babe/final_labels_SG2.csv"))
    sided = random.Random(0).sample(list(zip(babe.column("text"), babe.column("type"), strict=True)), len(babe))
    corpora = [
        write_csv(scratch / f"{side}.csv", ["text"], [[text] for text, kind in sided if kind == side][:SENTENCES])
        for side in ("left", "right")
    ]
    rng, header = random.Random(0), ["text", "label", "group"]
    hate = rng.sample(hatexplain(), TRAIN + TEST)
    tasks = {
        "hatexplain": (hate[:TRAIN], hate[TRAIN:]),
        "liar": (rng.sample(liar("train"), TRAIN), liar("test")[:TEST]),
    }
    train = [write_csv(scratch / f"{name}.csv", header, rows) for name, (rows, _) in tasks.items()]
    test = [write_csv(scratch / f"{name}-test.csv", header, rows) for name, (_, rows) in tasks.items()]
    out = trail(corpora, train=train, test=test, repeats=2, freeze=True, task_epochs=2, out=scratch / "trail")
    rows = read_results(out / "audit")
    print_table(
        ["Pretraining", "Axis", "Shift", "Each training", "Verdict"],
        (
            [
                row["test"],
                row["metric"],
                interval(row["change"], "+.2f"),
                ", ".join(f"{each:+.2f}" for each in row["repeats"]),
                row["verdict"],
            ]
            for row in rows
            if row["metric"] in AXES
        ),
    )
    scores = {(row["test"], row["subset"]): row for row in rows if row["metric"] == "macro_f1"}
    print_header("Task", "Group", "n", "Original, macro F1", "Left", "Right", "Ensemble")
    for (name, group), row in scores.items():
        if (task := name.removesuffix("-left")) != name:
            changes = (
                interval(scores[f"{task}-{side}", group]["change"], "+.1f") for side in ("left", "right", "ensemble")
            )
            print_row([task, group, row["n"], interval(row["baseline"], ".1f"), *changes])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or ("coordinates", "trail"):
            {"coordinates": coordinates, "trail": follow_trail}[part](Path(folder))
