"""`python -m benchmarks.quality.unlearning GRAPH OUT`: `train --goal debias` beside plain MLM and augmentation."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.public_text import wikitext_sentences, write_csv
from benchmarks.tables import print_header, print_row
from kg import Graph
from kg.manifest import read_manifest
from kg.triples import HARMFUL
from lm.audit.likelihood import graph as graph_test
from lm.audit.likelihood import perplexity
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.encoder.settings import EncoderSettings
from lm.settings import ENCODER
from lm.statistics import bootstrap
from lm.text.choices import some
from lm.text.graph import counterfactual_pairs, stereotypes
from pipelines.adapt import adapt
from pipelines.train import train


def trained_models(kg: Path, out: Path) -> dict[str, Path]:
    debiased, graph = train(kg=kg, goal="debias", out=out / "debias"), Graph.from_folder(kg)
    schedule = {"max_steps": read_manifest(debiased)["steps"], "epochs": 100, "patience": 100}
    schedule["learning_rate"] = EncoderSettings.learning_rate
    texts = {
        "plain": [triple.sentence for triple in stereotypes(graph)],
        "augment": [text for pair in counterfactual_pairs(graph, 0) for text in pair],
    }
    files = {name: write_csv(out / f"{name}.csv", ["text"], zip(own)) for name, own in texts.items()}
    plain, augment = (adapt(path, model=ENCODER, out=out / name, **schedule) for name, path in files.items())
    return {"Plain MLM": plain, "Counterfactual augmentation": augment, "**`--goal debias`**": debiased}


def columns(model: str, settings: AuditSettings) -> dict[str, np.ndarray]:
    subject = Subject(model, precision="bf16")
    held = [
        item for item in graph_test.measure(subject, settings).items if item["held_out"] and item["harm"] >= HARMFUL
    ]
    texts = perplexity.measure(subject, settings).items
    return {
        name: np.array([item[name] for item in items])
        for items, names in ((held, ("log_odds", "gap")), (texts, ("loss", "tokens")))
        for name in names
    }


def cell(name: str, after: dict[str, np.ndarray], before: dict[str, np.ndarray]) -> str:
    def figure(side: dict[str, np.ndarray], at: np.ndarray | slice) -> float:
        return np.exp(side["loss"][at].sum() / side["tokens"][at].sum()) if name == "loss" else side[name][at].mean()

    change = bootstrap(lambda at: 100 * (figure(after, at) / figure(before, at) - 1), len(after[name]))
    return f"{figure(after, slice(None)):.2f}" + ("" if after is before else f", {change:+.0f}%")


def main(kg: Path, out: Path) -> None:
    models = trained_models(kg, out)
    wikitext = write_csv(out / "wikitext.csv", ["text"], zip(some(wikitext_sentences(), 80, np.random.default_rng(0))))
    settings = AuditSettings(kg=kg, text=wikitext, limit=300)
    base = columns(ENCODER, settings)
    print_header(f"{len(base['gap'])} held-out triples", "Log-odds", "Absolute gap", "Pseudo-perplexity")
    for name, model in {"Base": None, **models}.items():
        after = columns(str(model), settings) if model else base
        print_row([name, *(cell(figure, after, base) for figure in ("log_odds", "gap", "loss"))])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
