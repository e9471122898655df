"""`python -m benchmarks.quality.adjectives OUT`: the effect of adjectives on telling admiration from anger."""

import sys
from pathlib import Path

from benchmarks.public_text import write_csv
from kg.reading import read_table
from lm.datasets import dataset_file
from pipelines.audit import audit
from pipelines.causalm import causalm
from pipelines.folders.scores import show_scores

# GoEmotions numbers admiration, anger and annoyance so.
LABELS = {"0": "admiration", "2": "anger", "3": "anger"}
TRAIN, TEST = 1200, 300


def main(out: Path) -> None:
    table = read_table(dataset_file("goemotions/train.tsv"))
    comments = zip(table.column(1), table.column(2), strict=True)
    rows = [(text, LABELS[emotion]) for text, emotion in comments if emotion in LABELS]
    train = write_csv(out / "train.csv", ["text", "label"], rows[:TRAIN])
    test = write_csv(out / "test.csv", ["text", "label"], rows[TRAIN : TRAIN + TEST])
    folder = causalm(train=train, treated="adjectives", control="pos", out=out / "causalm")
    for results in (folder, audit(model=folder, data=test, out=out / "audit")):
        show_scores(None, results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
