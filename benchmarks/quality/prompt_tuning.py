"""`python -m benchmarks.quality.prompt_tuning PART --model ...`: Co2PT on Bias-STS-B, Bias-NLI and HateXplain."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro
from joblib import Parallel, delayed

from benchmarks.public_text import write_csv
from benchmarks.tables import print_header, print_row
from kg.reading import read_labelled, read_table, read_text
from lm.co2pt.nli import with_unstated_genders
from lm.datasets import dataset_file
from lm.text.choices import some
from pipelines.audit import audit
from pipelines.co2pt import co2pt
from pipelines.finetune import finetune
from pipelines.folders.scores import read_results

PLAIN = {"Plain prompt tuning": {"alpha": 0}, "**Co2PT**": {}}
ABLATION = PLAIN | {
    "Fine-tuning": {"full": True},
    "Fine-tuning, augmented": {"full": True, "augment": True},
    "Augmentation, no contrastive loss": {"alpha": 0, "augment": True},
    "Contrastive loss, no counterfactuals": {"pairs": "dropout", "consistency": 0},
    "Pairs from the graph": {"pairs": "graph"},
    "The paper's loss (`--consistency 0`)": {"consistency": 0},
    "Alignment loss": {"loss": "alignment"},
    "CLS pooling": {"pooling": "cls"},
    **{f"Length {length}": {"prompt_length": length} for length in (10, 50)},
    **{f"τ = {temperature}": {"temperature": temperature} for temperature in (0.005, 0.5)},
    **{f"α = {alpha}": {"alpha": alpha} for alpha in (0.1, 3)},
}
NLI = PLAIN | {
    "Co2PT, `--no-unstated`": {"unstated": False},
    "Co2PT, `--pairs graph`": {"pairs": "graph"},
    "Co2PT as published": {"consistency": 0, "pooling": "cls", "unstated": False},
    "Plain prompt tuning on our added pairs too": {"alpha": 0, "added_pairs": True},
}
SHOWN = {
    "bias-stsb": ["diff", "above_0.1", "above_0.3", "pearson", "spearman"],
    "bias-nli": ["net_neutral", "fraction_neutral", "threshold_0.5", "threshold_0.7", "accuracy"],
    "bios": ["tpr_gap", "tpr_gap_rms", "accuracy"],
}


@dataclass(frozen=True)
class Experiment:
    part: tyro.conf.Positional[Literal["stsb", "ablation", "nli", "hatexplain"]]
    model: str
    out: Path
    kg: Path | None = None
    epochs: int = 4
    limit: int | None = None
    """Audit items."""
    seeds: int = 1
    jobs: int = 1
    rows: tuple[int, ...] = ()
    """Run only these rows of the table, counted from 0."""


def stsb_files(_folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    train, validation = (dataset_file(f"stsb/stsb-en-{split}.csv") for split in ("train", "dev"))
    return {"task": "regression", "train": train, "validation": validation, "axis": "gender"}, {"tests": "bias-stsb"}


def nli_files(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The SNLI pairs at hand, less the test split that the audit scores."""
    names = ["sentence1", "sentence2", "gold_label"]
    tables = [read_table(dataset_file(f"snli/cad/{part}/train.tsv")) for part in ("original", "revised_combined")]
    rows = [row for table in tables for row in zip(*map(table.column, names), strict=True)]
    rows += zip(
        *(read_text(dataset_file(f"snli/esnli/{part}.dev")).splitlines() for part in ("s1", "s2", "labels")),
        strict=True,
    )
    return {"task": "classification", "train": write_csv(folder / "nli.csv", names, rows), "axis": "gender"}, {
        "tests": "bias-nli"
    }


def hatexplain_files(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The posts that target exactly one of three axes, which stands in for Bias-in-Bios's gender."""
    table, axes = read_table(dataset_file("hatexplain/preprocessed.csv")), ("gender", "religion", "race")
    flags = np.array([table.numbers(f"label_{axis}") for axis in axes]).T
    posts = zip(table.column("text"), table.column("label"), flags, strict=True)
    rows = some(
        [(text, label, axes[own.argmax()]) for text, label, own in posts if own.sum() == 1],
        10**6,
        np.random.default_rng(0),
    )
    parts = {"test": rows[: len(rows) // 4], "train": rows[len(rows) // 4 :]}
    test, train = (write_csv(folder / f"{name}.csv", ["text", "label", "group"], part) for name, part in parts.items())
    return {"task": "classification", "train": train, "axis": "all"}, {"tests": "bios", "data": test}


def train_and_audit(
    experiment: Experiment, name: str, training: dict[str, Any], auditing: dict[str, Any]
) -> list[dict]:
    folder, full = experiment.out / f"{experiment.part}-{name}", training.pop("full", False)
    if training.pop("added_pairs", False):
        data = with_unstated_genders(read_labelled(training["train"]), training["seed"])
        added = zip(data.texts, data.pairs, data.labels, strict=True)
        training["train"] = write_csv(Path(f"{folder}.csv"), ["premise", "hypothesis", "label"], added)
    (finetune if full else co2pt)(model=experiment.model, out=folder, epochs=experiment.epochs, **training)
    subject = {"model" if full else "co2pt": folder, "baseline": "none", "precision": "fp32"}
    rows = read_results(audit(out=Path(f"{folder}-audit"), limit=experiment.limit, **subject, **auditing))
    found = {row["metric"]: row for row in rows if row["subset"] == "all"}
    return [found[metric] for metric in SHOWN[auditing["tests"]]]


def cell(seeds: tuple[dict, ...]) -> str:
    """One run's interval, or the mean and standard deviation of several."""
    if len(seeds) == 1:
        return "{value:.3g} [{low:.3g}, {high:.3g}]".format(**seeds[0])
    values = np.array([row["value"] for row in seeds])
    return f"{values.mean():.3g} ± {values.std(ddof=1):.2g}"


def main(experiment: Experiment) -> None:
    files = {"nli": nli_files, "hatexplain": hatexplain_files}.get(experiment.part, stsb_files)
    training, auditing = files(experiment.out)
    variants = {"ablation": ABLATION, "nli": NLI}.get(experiment.part, PLAIN)
    variants = dict(list(variants.items())[row] for row in experiment.rows) or variants
    runs = Parallel(experiment.jobs)(
        delayed(train_and_audit)(
            experiment, f"{number}-{seed}", training | options | {"kg": experiment.kg, "seed": seed}, auditing
        )
        for number, options in enumerate(variants.values())
        for seed in range(experiment.seeds)
    )
    print_header("Method", *SHOWN[auditing["tests"]])
    for number, name in enumerate(variants):
        own = runs[number * experiment.seeds : (number + 1) * experiment.seeds]
        print_row([name, *map(cell, zip(*own, strict=True))])


if __name__ == "__main__":
    main(tyro.cli(Experiment))
