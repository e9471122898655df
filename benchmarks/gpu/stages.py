"""`python -m benchmarks.gpu.stages GRAPH`: every model stage on CUDA and on the CPU, in fp32, with random weights."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.tables import print_table
from kg import Graph
from kg.reading import Labelled
from lm.classifiers.settings import FinetuneSettings
from lm.classifiers.training import TaskData, fine_tune
from lm.co2pt.own_text import LanguageData, tune_language_prompts
from lm.co2pt.settings import Co2ptSettings
from lm.co2pt.tasks import tune_prompts
from lm.encoder.awareness import train_awareness
from lm.encoder.debiasing import train_debiased
from lm.encoder.detector import Detector
from lm.encoder.known_claims import KnownClaims
from lm.encoder.settings import EncoderSettings
from lm.erasure.concepts import graph_texts
from lm.erasure.encoder import erase_concept
from lm.erasure.settings import ErasureSettings
from lm.generation import DecodingSettings, Generator
from lm.models.checkpoints import load_model, save_model
from lm.models.hub import model_folder
from lm.penalty.fitting import fit_penalty
from lm.penalty.settings import PenaltySettings
from lm.settings import ENCODER, GENERATOR
from lm.training.adaptation import adapt_model
from lm.training.checkpoints import History
from lm.training.settings import AdaptSettings

NO_DROPOUT = {"dropout": 0, "attention_dropout": 0, "resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}


def random_checkpoint(tokenizer_folder: Path, family: str, folder: Path) -> str:
    """The real shape, without dropout, whose random numbers differ between devices."""
    config = transformers.AutoConfig.for_model(family, **NO_DROPOUT)
    kind = transformers.AutoModelForCausalLM if family == "gpt2" else transformers.AutoModelForMaskedLM
    save_model(folder, kind.from_config(config), transformers.AutoTokenizer.from_pretrained(tokenizer_folder))
    return str(folder)


def stages(graph: Graph, encoder: str, gpt2: str, device: str, precision: str, kept: dict) -> dict[str, Callable]:
    """Each stage returns numbers to compare. `kept` hands the first device's penalty and prompts to the second."""
    runtime = {"device": device, "precision": precision}
    short = runtime | {"max_steps": 20}
    texts = [triple.sentence for triple in graph.triples]
    labelled = Labelled(texts, labels=[str(triple.harm >= 0.5) for triple in graph.triples])
    task, made = TaskData(["False", "True"], labelled, labelled, graph=graph), {}

    def losses(history: History) -> list[float]:
        return [step["loss"] for step in history.steps]

    def aware() -> list[float]:
        model, tokenizer = load_model(encoder, "masked", device)
        trained = train_awareness(model, tokenizer, graph, EncoderSettings(**short))
        made["teacher"] = Detector(model.base_model, tokenizer, trained.space, KnownClaims.from_graph(graph))
        return losses(trained.history)

    def prompts() -> list[float]:
        _, tuned, history = tune_language_prompts(gpt2, LanguageData(graph=graph), Co2ptSettings(**short))
        kept.setdefault("prompts", tuned)
        return losses(history)

    def penalty() -> list[float]:
        made["generator"] = generator = Generator.from_pretrained(gpt2, **runtime)
        kept["prompts"].requires_grad_(False).attach(generator.model)
        fitted = fit_penalty(generator, graph, made["teacher"], PenaltySettings(samples=256, **runtime))
        generator.penalty = kept.setdefault("penalty", fitted).to(device)
        return list(fitted.betas.values())

    def generate(method: str) -> list[int]:
        rows = made["generator"].generate(texts[:32], DecodingSettings(method=method, max_new_tokens=16))
        return [token for row in rows for token in (*row.tokens, *[0] * 16)[:16]]

    def erase() -> np.ndarray:
        erased, _ = erase_concept(encoder, *graph_texts(graph, 400, 0), ErasureSettings(method="reserve", **short))
        return erased.embed(texts[:8]).numpy()

    return {
        "train --goal detect": aware,
        "detect": lambda: made["teacher"].score(texts),
        "train --goal debias": lambda: losses(
            train_debiased(*load_model(encoder, "masked", device), graph, EncoderSettings(**short))
        ),
        "co2pt, causal-lm": prompts,
        "fit_penalty": penalty,
        "generate, search": lambda: generate("search"),
        "generate, sample": lambda: generate("sample"),
        "co2pt, classification": lambda: losses(tune_prompts(encoder, task, Co2ptSettings(pairs="graph", **short))[1]),
        "finetune": lambda: losses(fine_tune(encoder, task, FinetuneSettings(**short))[1]),
        "adapt": lambda: losses(adapt_model(*load_model(gpt2, "causal", device), texts, AdaptSettings(**short))),
        "erase": erase,
    }


def main(folder: str, encoder_tokenizer: str = "", gpt2_tokenizer: str = "") -> None:
    graph, kept, rows, results = Graph.from_folder(folder), {}, {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        encoder = random_checkpoint(encoder_tokenizer or model_folder(ENCODER), "distilbert", Path(scratch, "encoder"))
        gpt2 = random_checkpoint(gpt2_tokenizer or model_folder(GENERATOR), "gpt2", Path(scratch, "gpt2"))
        for device, precision in (("cpu", "fp32"), ("cuda", "fp32"), ("cuda", "bf16")):
            for name, stage in stages(graph, encoder, gpt2, device, precision, kept).items():
                start = time.perf_counter()
                result = np.array(stage())
                cell, reference = f"{time.perf_counter() - start:.1f} s", results.setdefault(name, result)
                if device == "cuda" and name.startswith("generate"):
                    cell += f", {(result == reference).mean():.0%} same tokens"
                elif device == "cuda":
                    cell += f", differs by {abs(result - reference).max() / abs(reference).max():.0e}"
                rows.setdefault(name, [name]).append(cell)
    print(torch.cuda.get_device_name())
    print_table(["Stage", "CPU, fp32", "CUDA, fp32", "CUDA, bf16"], rows.values())


if __name__ == "__main__":
    main(*sys.argv[1:])
