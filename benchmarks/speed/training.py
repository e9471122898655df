"""The trainers against transformers' Trainer, PEFT and the Co2PT authors' recipe. Every time includes loading."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.fixtures import finished_run
from benchmarks.peers.training import published_co2pt, stock_lora, stock_trainer
from benchmarks.public_text import write_csv
from benchmarks.race import Race, cli
from kg import Graph
from kg.reading import Labelled, read_labelled, read_table
from lm.classifiers.examples import subset
from lm.classifiers.settings import FinetuneSettings
from lm.classifiers.training import TaskData, fine_tune
from lm.co2pt.alike import tune_alike
from lm.co2pt.batches import TwinBatch
from lm.co2pt.lessons import Lessons
from lm.co2pt.settings import Co2ptSettings
from lm.co2pt.tasks import tune_prompts
from lm.datasets import dataset_file
from lm.export.distillation import distil
from lm.export.settings import ExportSettings
from lm.models.checkpoints import load_model
from lm.models.devices import pick_device, uses_bf16
from lm.models.spec import ModelSpec
from lm.settings import ENCODER, Precision, TrainSettings
from lm.text.cast import Cast
from lm.text.choices import some
from lm.training.adaptation import adapt_model
from lm.training.settings import AdaptSettings


def masked_lm(texts: list[str], precision: Precision) -> None:
    adapt_model(*load_model(ENCODER, "masked"), texts, AdaptSettings(precision=precision))


def races(scratch: Path) -> Iterator[Race]:
    rng, table = np.random.default_rng(0), read_table(dataset_file("edos/edos_labelled_aggregated.csv"))
    posts = some(list(zip(table.text(), table.column("label_sexist"), strict=True)), 320, rng)
    texts, labels = map(list, zip(*posts, strict=True))
    files = {count: write_csv(scratch / f"{count}.csv", ["text", "label"], posts[:count]) for count in (32, 320)}
    masked_lm(texts[:2], "auto")
    for count, path in files.items():
        options = ["--model", ENCODER, "--epochs", 1, "--out"]
        own = texts[:count]
        peers = {"Trainer": partial(stock_trainer, ENCODER, own)}
        peers |= {"Trainer, bf16": partial(stock_trainer, ENCODER, own, bf16=True)} if count > 32 else {}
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
    for count in (32, 320):
        yield _co2pt(subset(stsb, some(range(len(stsb)), count, rng)), subset(stsb, range(4)), scratch / f"p{count}")
    for contexts in (64, 640):
        yield from lora_races(finished_run().path, epochs=1, contexts=contexts)


def lora_races(run: Path, **size: int) -> Iterator[Race]:
    """Co2PT's and export's training for a run's generator, at their default size unless one is given."""
    spec, graph = ModelSpec.open(run=run), Graph.from_folder(run / "kg")
    tune = partial(tune_alike, spec.model, Cast(graph.lexicon, graph))
    yield _lora("co2pt, a generator", spec.model, tune, Co2ptSettings(**size))
    yield _lora("export, training", spec.model, partial(distil, spec, graph), ExportSettings(**size))


def _lora(feature: str, model: str, train: Callable[[Any], object], settings: TrainSettings) -> Race:
    """The peer gets the texts that we train on, ready made, and makes as many updates. We write them as we go."""
    batches: list[TwinBatch] = []
    collate = Lessons.collate

    def recorded(*arguments: Any) -> TwinBatch:
        batches.append(collate(*arguments))
        return batches[-1]

    with patch.object(Lessons, "collate", recorded):
        train(settings)
    texts, half = [text for batch in batches for text in batch.paths], uses_bf16(pick_device())
    peer, precision = partial(stock_lora, model, texts, len(batches)), "bf16" if half else "fp32"
    peers = {f"PEFT, {precision}": partial(peer, half), f"PEFT with a teacher, {precision}": partial(peer, half, True)}
    if half:
        peers |= {"PEFT, fp32": partial(peer, False), "ours, fp32": partial(train, replace(settings, precision="fp32"))}
    return Race(feature, settings.epochs * settings.contexts, "contexts", partial(train, settings), peers=peers)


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
    return Race("co2pt", len(pairs), "pairs", ours, command, {"the authors' recipe": published, "ours, fp32": exact})
