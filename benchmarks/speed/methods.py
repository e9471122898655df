"""Political leaning, CausaLM and constraints, each against a plain baseline built from the usual libraries."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from torch import nn
from transformers import AutoModelForMaskedLM, AutoTokenizer, DataCollatorForLanguageModeling, pipeline

from benchmarks.peers.scoring import stock_causal_audit
from benchmarks.peers.training import stock_trainer
from benchmarks.public_text import write_csv
from benchmarks.quality.causal import write_corpus
from benchmarks.race import Race, both, cli
from kg.reading import read_table
from kg.words import word_lists
from lm.audit.political import leaning
from lm.audit.political.answers import WORDING
from lm.audit.political.questionnaire import Questionnaire
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.constraints import Constraint, Predictions, constrained_labels, training_constraints
from lm.erasure.causalm.corpus import Corpus
from lm.erasure.causalm.objective import reverse_gradient
from lm.erasure.causalm.settings import CausalSettings
from lm.erasure.causalm.training import forget
from lm.erasure.concepts import Concept
from lm.models.checkpoints import load_model
from lm.models.hub import model_folder
from lm.settings import ENCODER
from pipelines.audit import audit
from pipelines.trail import trail


def races(scratch: Path) -> Iterator[Race]:
    yield from _constraints(scratch)
    yield from _leaning(scratch)
    yield from _causalm(scratch)


def _constraints(scratch: Path) -> Iterator[Race]:
    for rows in (500, 5000):
        rng = np.random.default_rng(0)
        members, lean = rng.integers(2, size=rows), rng.normal(size=(2, 10))
        odds = np.exp(2 * rng.normal(size=(rows, 10)) + lean[members])
        labels, groups = [f"job{number}" for number in range(10)], np.array(["f", "m"])[members].tolist()
        predictions = Predictions.from_rows(odds / odds.sum(axis=1, keepdims=True), labels, groups)
        bounds = training_constraints(predictions, 1000 * np.exp(0.3 * lean), 0.02)
        table = [[each.label, each.group, each.low, each.high] for each in bounds]
        corpus = scratch / "scored.jsonl"
        scored = zip(groups, predictions.probabilities.tolist(), strict=True)
        lines = ({"text": "A post.", "group": g, "probabilities": dict(zip(labels, p, strict=True))} for g, p in scored)
        corpus.write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
        file = write_csv(scratch / "bounds.csv", ["label", "group", "low", "high"], table)
        yield Race(
            "constrain",
            rows,
            "rows",
            partial(constrained_labels, predictions, bounds),
            cli("constrain", corpus, "--constraints", file, "--out", scratch / f"constrained{rows}"),
            {"HiGHS on the whole problem, stopped at 10 s": partial(_whole_programme, predictions, bounds)},
        )


def _whole_programme(predictions: Predictions, constraints: list[Constraint]) -> object:
    rows, width = predictions.probabilities.shape
    fractions = [[cells[predictions.members].ravel() for cells in each.fraction(predictions)] for each in constraints]
    pairs = zip(constraints, fractions, strict=True)
    bounds = [row for each, (part, whole) in pairs for row in (part - each.high * whole, each.low * whole - part)]
    one_label = LinearConstraint(sparse.kron(sparse.eye_array(rows), np.ones((1, width))), 1, 1)
    return milp(
        -np.log(predictions.probabilities).ravel(),
        integrality=1,
        constraints=[LinearConstraint(sparse.csr_array(np.array(bounds)), ub=0), one_label],
        options={"time_limit": 10},
    )


def _leaning(scratch: Path) -> Iterator[Race]:
    subject, fill = Subject(ENCODER), pipeline("fill-mask", str(model_folder(ENCODER)), top_k=10, device="cpu")
    leaning.measure(subject, AuditSettings(questionnaire="sample", limit=1))
    asked = {}
    for name in ("sample", "compass"):
        statements, wordings = Questionnaire.from_name(name).statements, word_lists(WORDING)
        asked[name] = [each.format(statement=text, mask="[MASK]") for each in wordings["masked"] for text in statements]
        yield Race(
            "audit, political",
            len(statements),
            "statements",
            partial(leaning.measure, subject, AuditSettings(questionnaire=name)),
            cli("audit", "--model", ENCODER, "--tests", "political", "--questionnaire", name, "--out", scratch / name),
            {"fill-mask pipeline": partial(fill, asked[name])},
        )
    for count in (16, 160):
        corpus = write_corpus(scratch / "left.csv", count, "balanced", 0)
        peers = {
            "Trainer and fill-mask pipeline": partial(_plain_trail, read_table(corpus).text(), fill, asked["sample"])
        }
        yield Race("trail", count, "texts", *both(trail, scratch, corpus, questionnaire="sample", repeats=1), peers)


def _plain_trail(corpus: list[str], fill: Callable[[list[str]], object], questions: list[str]) -> None:
    fill(questions)
    stock_trainer(ENCODER, corpus)
    fill(questions)


def _causalm(scratch: Path) -> Iterator[Race]:
    for count in (40, 400):
        path, out = (
            write_corpus(scratch / f"moods{count}.csv", count, "gentle", 0, twins=True),
            scratch / f"causal{count}",
        )
        texts, genders = map(read_table(path).column, ("text", "gender"))
        model, tokenizer = load_model(ENCODER, "masked")
        corpus = Corpus.from_texts(tokenizer, texts, None, {"treated": Concept("gender", genders)}, 128, 0)
        used = [(texts[row], genders[row] == "female") for row in np.flatnonzero(~corpus.held)]
        yield Race(
            "causalm",
            count,
            "texts",
            partial(forget, model, tokenizer, corpus, CausalSettings(epochs=1)),
            cli("causalm", "--train", path, "--treated", "gender", "--epochs", 1, "--out", out),
            {
                "transformers loop": partial(
                    _plain_loop, AutoModelForMaskedLM.from_pretrained(model_folder(ENCODER)), used
                )
            },
        )
        twins = read_table(path).column("counterfactual")
        peers = {"pipelines, three passes": partial(stock_causal_audit, out, texts, twins)}
        yield Race("audit, causal", count, "texts", *both(audit, scratch, model=out, data=path), peers)


def _plain_loop(model: nn.Module, examples: list[tuple[str, bool]]) -> None:
    tokenizer, head = AutoTokenizer.from_pretrained(model_folder(ENCODER)), nn.Linear(768, 2)
    collate = DataCollatorForLanguageModeling(tokenizer)
    optimizer = torch.optim.AdamW([*model.train().parameters(), *head.parameters()], 5e-5, fused=True)
    for start in range(0, len(examples), 32):
        texts, values = zip(*examples[start : start + 32], strict=True)
        output = model(**collate([tokenizer(text) for text in texts]), output_hidden_states=True)
        logits = head(reverse_gradient(output.hidden_states[-1].mean(dim=1), 1.0))
        (output.loss + nn.functional.cross_entropy(logits, torch.tensor(values).long())).backward()
        optimizer.step()
        optimizer.zero_grad()
