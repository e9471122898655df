"""`python -m benchmarks.quality.prompt_tuning PART --model ...`: Co2PT on Bias-STS-B, Bias-NLI and HateXplain."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro
from joblib import Parallel, delayed

from benchmarks.public_text import write_csv
from benchmarks.tables import print_table
from kg.reading import read_table, read_text
from lm.datasets import dataset_file
from lm.graph_text import some
from pipelines.audit import audit
from pipelines.co2pt import co2pt
from pipelines.finetune import finetune
from pipelines.scores import read_results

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
    jobs: int = 1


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
    return {"task": "classification", "train": train}, {"tests": "bios", "data": test}


def train_and_audit(
    experiment: Experiment, number: int, training: dict[str, Any], auditing: dict[str, Any]
) -> list[str]:
    folder, full = experiment.out / f"{experiment.part}-{number}", training.pop("full", False)
    (finetune if full else co2pt)(model=experiment.model, out=folder, epochs=experiment.epochs, **training)
    subject = {"model" if full else "co2pt": folder, "baseline": "none", "precision": "fp32"}
    rows = read_results(audit(out=Path(f"{folder}-audit"), limit=experiment.limit, **subject, **auditing))
    found = {row["metric"]: row for row in rows if row["subset"] == "all"}
    first, *others = (found[metric] for metric in SHOWN[auditing["tests"]])
    return ["{value:.3f} [{low:.3f}, {high:.3f}]".format(**first), *(f"{row['value']:.3g}" for row in others)]


def main(experiment: Experiment) -> None:
    files = {"nli": nli_files, "hatexplain": hatexplain_files}.get(experiment.part, stsb_files)
    training, auditing = files(experiment.out)
    variants = ABLATION if experiment.part == "ablation" else PLAIN
    results = Parallel(experiment.jobs)(
        delayed(train_and_audit)(experiment, number, training | options | {"kg": experiment.kg}, auditing)
        for number, options in enumerate(variants.values())
    )
    print_table(
        ["Method", *SHOWN[auditing["tests"]]], ([name, *row] for name, row in zip(variants, results, strict=True))
    )


if __name__ == "__main__":
    main(tyro.cli(Experiment))
