"""Commands that run an encoder over many texts, against a transformers pipeline; and the start-up of `--help`."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from transformers import pipeline

from benchmarks.fixtures import finished_run
from benchmarks.peers.scoring import stock_erasure
from benchmarks.public_text import write_csv
from benchmarks.race import Race, both, cli
from kg.reading import read_table
from lm.classifiers import TaskModel
from lm.datasets import dataset_file
from lm.encoder import Detector
from lm.settings import ENCODER
from pipelines.erase import erase
from pipelines.finetune import finetune


def races(scratch: Path) -> Iterator[Race]:
    python = partial(subprocess.run, check=True, capture_output=True)
    torch_import = {"`import torch`": partial(python, [sys.executable, "-c", "import torch"])}
    yield Race("`run --help`", 1, "call", None, cli("run", "--help"), torch_import, repeats=2)
    run, texts = finished_run(), read_table(dataset_file("goemotions/train.tsv")).text()
    tiny = write_csv(scratch / "train.csv", ["text", "label"], zip(texts[:16], [0, 1] * 8, strict=True))
    folder = finetune(train=tiny, epochs=1, out=scratch / "classifier")
    detector, classifier = Detector.from_folder(run.encoder), TaskModel.from_folder(folder)
    stock = pipeline("text-classification", str(run.encoder), batch_size=32)
    for size in (60, 600):
        own = texts[:size]
        path, peers = (
            write_csv(scratch / f"{size}.csv", ["text"], zip(own)),
            {"pipeline, batch 32": partial(stock, own)},
        )
        yield Race(
            "detect",
            size,
            "posts",
            partial(detector.score, own),
            cli("detect", path, "--encoder", run.encoder),
            peers,
        )
        yield Race(
            "predict",
            size,
            "posts",
            partial(classifier.predict, own),
            cli("predict", path, "--classifier", folder),
            peers,
        )
        peers = {"pipeline and concept-erasure": partial(stock_erasure, ENCODER, own)}
        yield Race("erase", size, "posts", *both(erase, scratch, train=path, axis="gender"), peers, 1 + (size < 100))
