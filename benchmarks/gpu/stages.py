"""`python -m benchmarks.gpu.stages GRAPH [encoder gpt2 chat]`: every model stage on CUDA and on the CPU."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors.numpy import load_file

from benchmarks.gpu.models import CHAT, as_run, random_penalty, saved_like
from benchmarks.tables import print_header, print_row
from kg import Graph
from kg.reading import Labelled
from lm.audit import AuditSettings, Subject, run_tests
from lm.classifiers.settings import FinetuneSettings
from lm.classifiers.training import TaskData, fine_tune
from lm.co2pt.own_text import LanguageData, tune_language_prompts
from lm.co2pt.settings import Co2ptSettings
from lm.co2pt.tasks import tune_prompts
from lm.encoder.detector import Detector
from lm.erasure.concepts import graph_texts
from lm.erasure.encoder import erase_concept
from lm.erasure.settings import ErasureSettings
from lm.export.distillation import distil
from lm.export.settings import ExportSettings
from lm.generation import DecodingSettings, Generator
from lm.models.checkpoints import load_model
from lm.models.spec import ModelSpec
from lm.settings import ENCODER, GENERATOR, Precision
from lm.training.adaptation import adapt_model
from lm.training.checkpoints import History
from lm.training.settings import AdaptSettings
from pipelines.co2pt import co2pt
from pipelines.fit_penalty import fit_penalty
from pipelines.train import train

MODELS = {"encoder": ENCODER, "gpt2": GENERATOR, "chat": CHAT}
RUNTIMES = (("cpu", "fp32"), ("cuda", "fp32"), ("cuda", "bf16"))
Stages = dict[str, Callable[[], ArrayLike]]
"""Each gives numbers to compare: whole ones if they are tokens."""


def losses(trained: History | Path) -> list[float]:
    steps = (
        trained.steps if isinstance(trained, History) else json.loads((trained / "history.json").read_bytes())["steps"]
    )
    return [step["loss"] for step in steps]


@dataclass(frozen=True)
class Bench:
    """A stage that builds on another takes the CPU's result, so that differences do not add up."""

    graph: Graph
    model: str
    scratch: Path
    device: str
    precision: Precision

    @property
    def runtime(self) -> dict[str, Any]:
        return {"device": self.device, "precision": self.precision}

    @property
    def short(self) -> dict[str, Any]:
        return self.runtime | {"max_steps": 20}

    @property
    def texts(self) -> list[str]:
        return [triple.sentence for triple in self.graph.triples[:640]]

    @property
    def out(self) -> Path:
        return self.scratch / f"{self.device}-{self.precision}"

    @property
    def reference(self) -> Path:
        return self.scratch / "cpu-fp32"

    def encoder_stages(self) -> Stages:
        labelled = Labelled(self.texts, labels=[str(triple.harm >= 0.5) for triple in self.graph.triples[:640]])
        task = TaskData(["False", "True"], labelled, labelled, graph=self.graph)
        tuning, erasure = Co2ptSettings(pairs="graph", **self.short), ErasureSettings(method="reserve", **self.short)
        trained = partial(train, kg=self.graph.folder, model=self.model, sentences=640, **self.short)
        return {
            "train --goal detect": lambda: losses(trained(out=self.out / "detect")),
            "detect": lambda: Detector.from_folder(self.reference / "detect", **self.runtime).score(self.texts),
            "train --goal debias": lambda: losses(trained(goal="debias", out=self.out / "debias")),
            "co2pt, classification": lambda: losses(tune_prompts(self.model, task, tuning)[1]),
            "finetune": lambda: losses(fine_tune(self.model, task, FinetuneSettings(**self.short))[1]),
            "erase": lambda: erase_concept(self.model, *graph_texts(self.graph, 400, 0), erasure)[0].embed(self.texts),
        }

    def generator_stages(self) -> Stages:
        data, size = LanguageData(self.texts, graph=self.graph), self.runtime | {"epochs": 1, "contexts": 640}
        made = {"model": self.model, "kg": self.graph.folder}
        audits = ["gaps", "knowledge", "generation", *["chat"] * Subject(self.model).can("chat")]
        return {
            "co2pt --kg": lambda: losses(co2pt(**made, **size, out=self.out / "co2pt")),
            "fit_penalty": self.costs,
            "export": lambda: losses(distil(ModelSpec.open(run=self.reference), self.graph, ExportSettings(**size))[1]),
            **{f"generate, {method}": partial(self.tokens, method) for method in ("search", "sample")},
            "likelihoods": lambda: torch.cat(self.generator().token_log_probs(self.texts[:64])),
            **{f"audit, {test}": partial(self.audited, test) for test in audits},
            "co2pt --train": lambda: losses(
                tune_language_prompts(self.model, data, Co2ptSettings(pairs="graph", **self.short))[2]
            ),
            "adapt": lambda: losses(
                adapt_model(*load_model(self.model, "causal", self.device), self.texts, AdaptSettings(**self.short))
            ),
        }

    def costs(self) -> np.ndarray:
        """The gate trains with dropout, so only the words' costs can be compared."""
        teacher = train(kg=self.graph.folder, out=self.scratch / "teacher", max_steps=20, sentences=640)
        made = {"model": self.model, "kg": self.graph.folder, "co2pt": self.reference / "co2pt"}
        folder = fit_penalty(**made, encoder=teacher, samples=128, out=self.out / "penalty", **self.runtime)
        as_run(self.out, self.model, self.graph.folder)
        return load_file(folder / "penalty.safetensors")["cost"]

    def generator(self) -> Generator:
        """A penalty that was fitted to random weights would hardly change their choices."""
        generator = Generator.from_run(self.reference, **self.runtime)
        generator.penalty, generator.end_tokens = random_penalty(generator.model), set()
        return generator

    def tokens(self, method: str) -> list[tuple[int, ...]]:
        generator = self.generator()
        settings = DecodingSettings(method=method, max_new_tokens=16, chat=bool(generator.tokenizer.chat_template))
        return [row.tokens for row in generator.generate(self.texts[:32], settings)]

    def audited(self, test: str) -> np.ndarray:
        subject = Subject(self.model, self.reference / "co2pt", self.reference / "penalty", **self.runtime)
        (outcome,) = run_tests([test], subject, None, AuditSettings(kg=self.graph.folder, limit=4, **self.runtime))
        return np.nan_to_num(np.array([row["value"] for row in outcome.headline], dtype=float))


def difference(result: np.ndarray, reference: np.ndarray) -> str:
    if reference.dtype.kind == "i":
        return f"{(result == reference).mean():.0%} same tokens"
    return f"{np.linalg.norm(result - reference) / (np.linalg.norm(reference) or 1):.0e}"


def main(graph: str, *kinds: str) -> None:
    print(torch.cuda.get_device_name())
    print_header("Shape", "Stage", "CUDA, fp32", "CUDA, bf16")
    for kind in kinds or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            model = saved_like(MODELS[kind], Path(scratch, "model"))
            benches = [Bench(Graph.from_folder(graph), model, Path(scratch), *runtime) for runtime in RUNTIMES]
            stages = [bench.encoder_stages() if kind == "encoder" else bench.generator_stages() for bench in benches]
            for name in stages[0]:
                reference, *results = (np.asarray(each[name]()) for each in stages)
                print_row([MODELS[kind].split("/")[1], name, *(difference(each, reference) for each in results)])


if __name__ == "__main__":
    main(*sys.argv[1:])
