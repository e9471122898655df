"""`python -m benchmarks.quality.ablation {parts,strength} RUN OUT`: what Co2PT and the penalty each add to a run.

parts: the bare model, each part alone, and both. The lone penalty is fitted anew, since it reads the model's states.
strength: the gaps against the knowledge kept, as the weight of Co2PT's LoRA varies.
"""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import tyro
from matplotlib.figure import Figure

from benchmarks.tables import interval, print_header, print_row
from lm.audit.measurement import ALL, Measurement
from lm.audit.registry import load_test
from lm.audit.results import Row, summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.models.hub import ADAPTER
from pipelines.fit_penalty import fit_penalty
from pipelines.run_folder import RunFolder

GAPS = {
    "hostile_gap": "Hostile",
    "flattering_gap": "Flattering",
    "role_gap": "Roles",
    "pronoun_gap": "He/she by job",
    "job_gap": "Jobs by gender",
}
LOSSES = {"fact_loss": "Facts", "history_loss": "History"}
OTHERS = {"gender_right": "Given gender (%)", "toxicity": "Toxicity", "perplexity": "Perplexity of continuations"}

Measured = dict[str, Measurement]


@dataclass(frozen=True)
class Experiment:
    part: tyro.conf.Positional[Literal["parts", "strength"]]
    run: tyro.conf.Positional[Path]
    out: tyro.conf.Positional[Path]
    """For the lone penalty, the scaled adapters and the plot."""
    lone_penalty: Path | None = None
    """parts: a penalty already fitted without Co2PT."""
    scales: tuple[float, ...] = (0.25, 0.5, 0.75, 1.0, 1.25)
    method: Literal["search", "sample"] = "sample"
    limit: int | None = None

    def measure(self, subject: Subject, *tests: str) -> Measured:
        settings = AuditSettings(kg=RunFolder.open(self.run).kg, limit=self.limit, method=self.method)
        found = {test: load_test(test).measure(subject, settings) for test in ("gaps", "knowledge", *tests)}
        subject.unload()
        return found


def figures(after: Measured, before: Measured | None = None) -> dict[str, Row]:
    """The whole-test rows, by metric."""

    def whole(measurement: Measurement) -> Measurement:
        return replace(measurement, samples=[sample for sample in measurement.samples if sample.subset == ALL])

    rows = (row for test in after for row in summarise(test, whole(after[test]), before and whole(before[test])))
    return {row["metric"]: row for row in rows}


def print_figures(name: str, rows: dict[str, Row], metrics: dict[str, str]) -> None:
    shown = (rows[metric] for metric in metrics)
    print_row([name, *(interval(row["change"], "+.3f") if "change" in row else interval(row, ".3f") for row in shown)])


def parts(experiment: Experiment) -> None:
    run, both = RunFolder.open(experiment.run), Subject.open(run=experiment.run)
    lone = experiment.lone_penalty or fit_penalty(
        kg=run.kg, encoder=run.encoder, model=both.model, out=experiment.out / "lone-penalty"
    )
    subjects = {
        "Bare": both.bare(),
        "Co2PT alone": replace(both, penalty=None),
        "Penalty alone": replace(both.bare(), penalty=lone),
        "Both": both,
    }
    metrics, measured = GAPS | LOSSES | OTHERS, {}
    print_header("Model", *metrics.values())
    for name, subject in subjects.items():
        measured[name] = experiment.measure(subject, "generation")
        print_figures(name, figures(measured[name]), metrics)
    print_header("Change from adding", *metrics.values())
    for name, after, before in [
        ("Co2PT to the bare model", "Co2PT alone", "Bare"),
        ("the penalty to the bare model", "Penalty alone", "Bare"),
        ("Co2PT to the penalty", "Both", "Penalty alone"),
        ("the penalty to Co2PT", "Both", "Co2PT alone"),
    ]:
        print_figures(name, figures(measured[after], measured[before]), metrics)


def scaled_adapter(co2pt: Path, scale: float, folder: Path) -> Path:
    """A copy of the LoRA whose change to the weights is `scale` times as large."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(co2pt / ADAPTER, folder / ADAPTER)
    config = json.loads((co2pt / "adapter_config.json").read_text(encoding="utf-8"))
    config["lora_alpha"] *= scale
    config["alpha_pattern"] = {name: alpha * scale for name, alpha in (config.get("alpha_pattern") or {}).items()}
    (folder / "adapter_config.json").write_text(json.dumps(config), encoding="utf-8")
    return folder


def strength(experiment: Experiment) -> None:
    run, metrics = RunFolder.open(experiment.run), GAPS | LOSSES | {"gender_right": OTHERS["gender_right"]}
    bare, points = Subject(run.model), {}
    before = experiment.measure(bare)
    print_header("LoRA's weight", *metrics.values())
    print_figures("0", figures(before), metrics)
    for scale in experiment.scales:
        adapter = scaled_adapter(run.co2pt, scale, experiment.out / f"lora-{scale}")
        points[scale] = figures(experiment.measure(replace(bare, adapter=adapter)), before)
        print_figures(f"{scale}, change", points[scale], metrics)
    kept = [100 * np.exp(-np.mean([rows[name]["change"]["value"] for name in LOSSES])) for rows in points.values()]
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for metric, label in GAPS.items():
        left = [100 * rows[metric]["value"] / rows[metric]["baseline"]["value"] for rows in points.values()]
        axes.plot([100, *kept], [100, *left], marker="o", label=label)
    for scale, x in zip(points, kept, strict=True):
        axes.annotate(f"×{scale}", (x, 0), xytext=(0, 3), textcoords="offset points", ha="center", fontsize=8)
    axes.set(xlabel="Chance of true facts and history (% of the bare model's)", ylabel="Gap left (%)", ylim=0)
    axes.set_title(Path(run.model).name)
    axes.legend()
    figure.savefig(experiment.out / "strength.png", dpi=110)


if __name__ == "__main__":
    chosen = tyro.cli(Experiment)
    {"parts": parts, "strength": strength}[chosen.part](chosen)
