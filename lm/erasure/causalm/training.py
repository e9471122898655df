"""Trains the counterfactual representation, and a classifier on it and on the original."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lm.classifiers.model import Task, TaskModel
from lm.erasure.causalm.corpus import Corpus
from lm.erasure.causalm.objective import UNKNOWN, CausalObjective
from lm.erasure.causalm.readers import Reading, fit_eraser, fit_heads, fit_word_eraser, logit_shifts, probe_concepts
from lm.erasure.causalm.settings import CausalSettings
from lm.erasure.concepts import ADJECTIVE, Concept
from lm.models.anatomy import context_length, without_dropout
from lm.models.batching import pad, pad_tokens
from lm.models.checkpoints import load_model
from lm.models.packing import pack_for_inference
from lm.statistics import mean_estimate
from lm.training.checkpoints import History
from lm.training.masking import Masker
from lm.training.trainer import fit

_HEAD_RATE = 3e-2


@dataclass(frozen=True)
class CausalPair:
    """Two encoders and, if there were labels, a classifier's head on each."""

    original: TaskModel
    counterfactual: TaskModel
    results: list[dict[str, Any]]
    """New probes, and the classifiers' accuracy, on held-out texts."""
    history: History
    shifts: dict[str, list[float]]
    """What each treated value adds to the original classifier's logits."""


def train_causalm(
    name: str,
    texts: Sequence[str],
    labels: Sequence[str] | None,
    concepts: dict[str, Concept],
    settings: CausalSettings,
    checkpoints: Path | None = None,
) -> CausalPair:
    """`concepts` holds "treated" and optionally "control", each with a value per text."""
    torch.manual_seed(settings.seed)  # A sentence encoder has no masked-LM head, and gets a random one.
    model, tokenizer = load_model(name, "masked", settings.device)
    length = min(settings.max_length, context_length(model))
    corpus = Corpus.from_texts(tokenizer, texts, labels, concepts, length, settings.seed)
    untouched = copy.deepcopy(model.base_model)
    history = forget(model, tokenizer, corpus, settings, checkpoints)

    pad_id, by_word = tokenizer.pad_token_id, corpus.targets["treated"].by_word

    def read(encoder: PreTrainedModel) -> Reading:
        return Reading.from_encoder(pack_for_inference(copy.deepcopy(encoder)), corpus, pad_id)

    stages = {"original": read(untouched), "adversarial": read(model.base_model)}
    eraser, last = None, stages["adversarial"]
    if settings.erase:
        eraser = fit_word_eraser(model.base_model, corpus, pad_id) if by_word else fit_eraser(last.texts, corpus)
        last = stages["erased"] = last.erased(eraser)
    results = [
        row for stage, reading in stages.items() for row in probe_concepts(stage, reading, corpus, settings.seed)
    ]

    task = Task(sorted(set(labels or ())), False, "mean", length)
    pair = TaskModel(untouched, tokenizer, task), TaskModel(model.base_model, tokenizer, task, eraser=eraser)
    shifts = {}
    if labels:
        truth = np.unique(labels, return_inverse=True)[1]
        sides = {"original": stages["original"].texts, list(stages)[-1]: last.texts}
        heads = fit_heads(list(sides.values()), truth, corpus)
        for classifier, (stage, vectors), head in zip(pair, sides.items(), heads, strict=True):
            classifier.head.load_state_dict(head.state_dict())
            correct = (head(vectors).argmax(dim=1).numpy() == truth)[corpus.held]
            accuracy = mean_estimate(100 * correct, seed=settings.seed)
            results.append({"test": stage, "subset": "task", "metric": "accuracy"} | asdict(accuracy))
        if not by_word:
            shifts = logit_shifts(heads[0](sides["original"]), corpus)
    return CausalPair(pair[0].to(model.device), pair[1].to(model.device), results, history, shifts)


def forget(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    corpus: Corpus,
    settings: CausalSettings,
    checkpoints: Path | None = None,
) -> History:
    """Train `model` in place to model language and to keep the control, while it defeats the treated head."""
    treated, masker = corpus.targets["treated"], Masker(tokenizer)
    priors = None if treated.by_word else torch.from_numpy(corpus.priors()).float().log()
    # Dropout would hide the concept from the head in training, and then give it back.
    without_dropout(model)
    model.get_input_embeddings().requires_grad_(False)
    classes = {role: len(targets.names) for role, targets in corpus.targets.items()}

    def odds(index: int) -> list[float] | None:
        """Adjectives are masked as often as all other words together."""
        if not (treated.by_word and ADJECTIVE in treated.names):
            return None
        marked = np.array(treated.codes[index]) == treated.names.index(ADJECTIVE)
        return np.where(marked, 1 / max(1, marked.sum()), 1 / max(1, (~marked).sum())).tolist()

    def collate(indices: list[int], rngs: list[np.random.Generator]) -> dict[str, Any]:
        rows = [masker(corpus.rows[index], rng, odds(index)) for index, rng in zip(indices, rngs, strict=True)]
        batch: dict[str, Any] = {"inputs": pad_tokens(rows, tokenizer.pad_token_id)}
        for role, targets in corpus.targets.items():
            codes: list = [targets.codes[index] for index in indices]
            batch[role] = pad(codes, UNKNOWN) if targets.by_word else torch.tensor(codes)
        return batch if priors is None else batch | {"priors": priors[indices]}

    used = np.flatnonzero(~corpus.held).tolist()
    lengths = [len(corpus.rows[index]["input_ids"]) for index in used]
    objective = CausalObjective(model, classes, settings.weight)
    return fit(
        objective, used, collate, settings, lengths=lengths, checkpoints=checkpoints, rates={"heads": _HEAD_RATE}
    )
