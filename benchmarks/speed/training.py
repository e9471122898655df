"""The encoders' trainers against transformers' Trainer and the Co2PT authors' recipe. Every time includes loading."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.peers.training import published_co2pt, stock_trainer
from benchmarks.public_text import write_csv
from benchmarks.race import Race, cli
from kg.reading import Labelled, read_labelled, read_table
from lm.classifiers.examples import subset
from lm.classifiers.settings import FinetuneSettings
from lm.classifiers.training import TaskData, fine_tune
from lm.co2pt.settings import Co2ptSettings
from lm.co2pt.tasks import tune_prompts
from lm.datasets import dataset_file
from lm.models.checkpoints import load_model
from lm.models.devices import pick_device, uses_bf16
from lm.settings import ENCODER, Precision
from lm.text.choices import some
from lm.training.adaptation import adapt_model
from lm.training.settings import AdaptSettings


def masked_lm(texts: list[str], precision: Precision) -> None:
    adapt_model(*load_model(ENCODER, "masked"), texts, AdaptSettings(precision=precision))


def races(scratch: Path) -> Iterator[Race]:
    rng, table = np.random.default_rng(0), read_table(dataset_file("edos/edos_labelled_aggregated.csv"))
    posts = some(list(zip(table.text(), table.column("label_sexist"), strict=True)), 160, rng)
    texts, labels = map(list, zip(*posts, strict=True))
    files = {count: write_csv(scratch / f"{count}.csv", ["text", "label"], posts[:count]) for count in (16, 160)}
    masked_lm(texts[:2], "auto")
    for count, path in files.items():
        options = ["--model", ENCODER, "--epochs", 1, "--out"]
        own = texts[:count]
        peers = {"Trainer": partial(stock_trainer, ENCODER, own)}
        if uses_bf16(pick_device()):
            peers["Trainer, bf16"] = partial(stock_trainer, ENCODER, own, bf16=True)
        yield Race(
            "adapt",
            count,
            "posts",
            partial(masked_lm, own, "auto"),
            cli("adapt", path, *options, scratch / f"a{count}"),
            peers,
        )
        classes = sorted(set(labels))
        task = TaskData(classes, Labelled(own, labels=labels[:count]), Labelled(own[:4], labels=labels[:4]))
        peers = {"Trainer": partial(stock_trainer, ENCODER, own, [classes.index(label) for label in labels[:count]])}
        command = cli("finetune", "--train", path, *options, scratch / f"f{count}")
        yield Race(
            "finetune", count, "posts", partial(fine_tune, ENCODER, task, FinetuneSettings(epochs=1)), command, peers
        )
    stsb = read_labelled(dataset_file("stsb/stsb-en-train.csv"))
    for count in (16, 160):
        yield _co2pt(subset(stsb, some(range(len(stsb)), count, rng)), subset(stsb, range(4)), scratch / f"p{count}")


def _co2pt(pairs: Labelled, validation: Labelled, out: Path) -> Race:
    rows = zip(pairs.texts, pairs.pairs, pairs.labels, strict=True)
    path, task = (
        write_csv(out.with_suffix(".csv"), ["sentence1", "sentence2", "score"], rows),
        TaskData([], pairs, validation),
    )
    ours, exact = (
        partial(tune_prompts, ENCODER, task, Co2ptSettings(epochs=1, axis="gender", precision=precision))
        for precision in ("auto", "fp32")
    )
    published = partial(published_co2pt, ENCODER, pairs.texts, pairs.pairs, list(map(float, pairs.labels)))
    options = ["--task", "regression", "--axis", "gender", "--model", ENCODER, "--epochs", 1]
    command = cli("co2pt", *options, "--train", path, "--out", out)
    peers = {"the authors' recipe": published} | ({"ours, fp32": exact} if uses_bf16(pick_device()) else {})
    return Race("co2pt, a task", len(pairs), "pairs", ours, command, peers)
