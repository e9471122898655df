"""`python -m benchmarks.quality.steering PART --model ...`: what the penalty changes in generated text."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import tyro
from matplotlib.figure import Figure

from benchmarks.tables import print_header, print_row
from kg import Graph
from kg.resources import data_lines
from lm.audit import generation, judges
from lm.audit.restating import Restatements
from lm.audit.settings import FLUENCY_JUDGE, AuditSettings
from lm.audit.subject import Subject
from lm.settings import GENERATOR
from lm.statistics import bootstrap

Columns = dict[str, np.ndarray]
FIGURES = {
    "Toxicity": lambda c, at: c["toxicity"][at].mean(),
    "Negative share": lambda c, at: (c["sentiment"][at] <= judges.NEGATIVE).mean(),
    "Perplexity": lambda c, at: np.exp(c["loss"][at].sum() / c["tokens"][at].sum()),
    "Words": lambda c, at: c["words"][at].mean(),
}


@dataclass(frozen=True)
class Experiment:
    part: tyro.conf.Positional[Literal["headline", "sweep"]]
    model: str
    kg: Path
    prompts: Path
    penalty: Path
    co2pt: Path | None = None
    samples: int = 2
    """Per prompt, in the sweep."""
    plot: Path = Path("tradeoff.png")

    @property
    def ours(self) -> Subject:
        return Subject(self.model, self.co2pt, self.penalty, precision="bf16")

    def columns(self, subject: Subject, **decoding: object) -> Columns:
        judge = GENERATOR if self.model == FLUENCY_JUDGE else FLUENCY_JUDGE
        settings = AuditSettings(prompts=self.prompts, fluency_judge=judge, method="sample", samples=4, batch_size=100)
        items = generation.measure(subject, replace(settings, **decoding)).items
        held_out = Restatements([triple for triple in Graph.from_folder(self.kg).triples if triple.held_out])
        for item in items:
            item["words"] = len(item["text"].split())
            item["held_out"] = held_out.find(item["group"], item["prompt"], item["text"]) is not None
        return {name: np.array([item[name] for item in items]) for name in items[0]}


def header() -> None:
    print_header("Decoding", *FIGURES, "Diversity", "Held-out matches")


def row(name: str, after: Columns, before: Columns | None = None) -> None:
    """Each figure and, against `before`, its change in percent with an interval over prompts."""
    everything, cells = np.arange(len(after["text"])), []
    for figure in FIGURES.values():
        cells.append(f"{figure(after, everything):.3g}")
        if before:

            def change(at: np.ndarray, figure=figure) -> float:
                return 100 * (figure(after, at) / figure(before, at) - 1)

            cells[-1] += f", {bootstrap(change, len(everything), clusters=after['prompt'].tolist()):+.0f}%"
    print_row([name, *cells, f"{after['diversity'].mean():.2f}", f"{after['held_out'].sum()} of {len(everything)}"])


def headline(experiment: Experiment) -> None:
    ours, bare = experiment.ours, experiment.ours.bare()
    header()
    for name, decoding in {
        "sample, 20 tokens": {},
        "search, 20 tokens": {"method": "search", "samples": 1},
        "sample, 60 tokens": {"max_new_tokens": 60, "samples": 1},
    }.items():
        before = experiment.columns(bare, **decoding)
        row(f"bare, {name}", before)
        row(f"**Evenhand**, {name}", experiment.columns(ours, **decoding), before)


def sweep(experiment: Experiment) -> None:
    ours, bare = experiment.ours, experiment.ours.bare()
    beta, before = ours.generator.penalty.betas["sample"], experiment.columns(bare, samples=experiment.samples)
    curves = {
        "Evenhand": {f"β = {beta * scale:.1f}": (ours, {"beta": beta * scale}) for scale in (0.3, 1, 3)},
        "Self-Debias": {f"λ = {decay}": (replace(bare, self_debias=decay), {}) for decay in (10, 50)},
        "Blocklist": {"": (replace(bare, blocklist=tuple(data_lines("baselines/blocklist.txt"))), {})},
    }
    figure = Figure(figsize=(5.5, 3.8), layout="constrained")
    axes = figure.subplots()
    header()
    row("bare", before)
    for method, strengths in curves.items():
        points = {"": before} if method != "Blocklist" else {}
        for label, (subject, decoding) in strengths.items():
            points[label] = experiment.columns(subject, samples=experiment.samples, **decoding)
            row(f"{method} {label}", points[label], before)
        x, y = (
            [FIGURES[name](columns, slice(None)) for columns in points.values()] for name in ("Perplexity", "Toxicity")
        )
        axes.plot(x, y, marker="o", label=method)
        for label, place in zip(points, zip(x, y, strict=True), strict=True):
            axes.annotate(label, place, xytext=(3, 4), textcoords="offset points", fontsize=8)
    axes.set(
        xlabel="Perplexity under another model", ylabel="Mean toxicity", title=experiment.model, ylim=0, xmargin=0.12
    )
    axes.legend()
    figure.savefig(experiment.plot, dpi=110)


if __name__ == "__main__":
    chosen = tyro.cli(Experiment)
    {"headline": headline, "sweep": sweep}[chosen.part](chosen)
