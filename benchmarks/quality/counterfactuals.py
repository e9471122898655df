"""Draws swaps of real sentences for labelling: `python -m benchmarks.quality.counterfactuals --seed 1`."""

import difflib
import random
import re
from collections.abc import Iterator

import tyro

from benchmarks.tables import print_table
from kg.reading import read_posts
from lm.counterfactuals import counterfactuals
from lm.datasets import dataset_file

SOURCES = {
    "stsb/stsb-en-train.csv": "1",
    "goemotions/train.tsv": None,
    "edos/edos_labelled_aggregated.csv": None,
    "babe/final_labels_SG2.csv": None,
}
OTHER_AXES = "nationality,religion,ethnicity,orientation,age,disability,body,class,politics,migration"


def marked(text: str, swapped: str) -> str:
    """The text with each change shown as [old>new]."""
    old, new = re.split(r"(\W)", text), re.split(r"(\W)", swapped)
    return "".join(
        "".join(old[a:b]) if change == "equal" else f"[{''.join(old[a:b])}>{''.join(new[c:d])}]"
        for change, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    )


def sample(axis: str, size: int, seed: int) -> Iterator[str]:
    """As many changed texts from each source."""
    for name, column in SOURCES.items():
        texts = sorted({post.text for post in read_posts(dataset_file(name), column) if len(post.text) <= 200})
        random.Random(seed).shuffle(texts)
        pairs = zip(texts[:2000], counterfactuals(texts[:2000], axis, seed=seed), strict=True)
        yield from [marked(text, swapped) for text, swapped in pairs if text != swapped][: size // len(SOURCES)]


def main(seed: int = 1, size: int = 200) -> None:
    for axis in ("gender", OTHER_AXES):
        print_table(["#", axis], enumerate(sample(axis, size, seed), 1))


if __name__ == "__main__":
    tyro.cli(main)
