"""Trains a task model, whichever of its parts are left unfrozen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from kg import Graph, Lexicon
from kg.errors import InputError
from kg.reading import Labelled
from lm.classifiers import examples as data
from lm.classifiers.model import TaskModel
from lm.classifiers.objective import TaskObjective, task_losses
from lm.classifiers.settings import FinetuneSettings, TaskSettings
from lm.models.anatomy import without_dropout
from lm.models.batching import Tokens, pad_tokens
from lm.models.checkpoints import load_model
from lm.models.eraser import Eraser
from lm.models.spec import ModelSpec
from lm.models.triple_index import TripleIndex
from lm.text.choices import pick
from lm.training.checkpoints import History
from lm.training.trainer import fit

HEAD_RATE = 1e-3
_FROZEN_HEAD_RATE = 1e-2


@dataclass(frozen=True)
class TaskData:
    labels: list[str]
    """Empty for regression."""
    train: Labelled
    validation: Labelled
    lexicon: Lexicon | None = None
    graph: Graph | None = None


def fine_tune(
    name: str, task: TaskData, settings: FinetuneSettings, checkpoints: Path | None = None
) -> tuple[TaskModel, History]:
    if settings.fusion and task.graph is None:
        raise InputError("--fusion needs a graph. Give it with --kg.")
    backbone, tokenizer = load_model(name, "none", settings.device)
    eraser = Eraser.of(ModelSpec(name))
    index = TripleIndex.from_graph(task.graph, device=settings.device) if settings.fusion and task.graph else None
    frozen = settings.freeze or eraser is not None
    if frozen:
        without_dropout(backbone.requires_grad_(False))
    described = data.describe_task(task.train, task.labels, settings)
    described = replace(described, tag_groups=settings.tag_groups, fusion=settings.fusion)
    model = TaskModel(backbone, tokenizer, described, eraser=eraser, index=index)
    objective, rate = TaskObjective(model, settings.augment), _FROZEN_HEAD_RATE if frozen else HEAD_RATE
    return model, train_task(objective, task, settings, Validation(model, task.validation), checkpoints, rate)


class Validation:
    """The task loss on data that training does not see."""

    def __init__(self, model: TaskModel, held: Labelled) -> None:
        self.model, self.held = model, held
        self.targets = torch.tensor(data.head_targets(held, model.task))
        self.knowledge = model.knowledge(held.texts)

    def __call__(self) -> float:
        return task_losses(self.outputs(self.held, self.knowledge), self.targets).mean().item()

    def outputs(self, side: Labelled, knowledge: torch.Tensor) -> torch.Tensor:
        return self.model.outputs(self.model.represent(side.texts, side.pairs, side.groups), knowledge).cpu()


def train_task(
    objective: TaskObjective,
    task: TaskData,
    settings: TaskSettings,
    validate: Validation,
    checkpoints: Path | None = None,
    head_rate: float = HEAD_RATE,
    twins: Sequence[Tokens | None] = (),
    other_pairs: Sequence[tuple[Tokens, Tokens]] = (),
) -> History:
    """Each example's twin is its counterfactual, if the objective augments. `other_pairs` have no labels."""
    model, pad_id = objective.model, objective.model.tokenizer.pad_token_id
    if model.eraser and settings.pooling != "mean":
        raise InputError("This model's eraser was fitted on mean-pooled states. Leave out --pooling.")
    if objective.augment:
        if not settings.axis:
            data.refuse_gender_as_label(task.train)
        twins = data.counterfactual_twins(model, task.train, settings, task.lexicon)
        data.require_swaps(sum(twin is not None for twin in twins), settings)
    examples = data.make_examples(model, task.train, twins or [None] * len(task.train.texts))

    def collate(chosen: list[data.Example], rngs: list[np.random.Generator]) -> dict[str, Any]:
        batch = data.collate(chosen, pad_id)
        if other_pairs:
            first, second = zip(*(pick(other_pairs, rng) for rng in rngs), strict=True)
            batch["pairs"] = pad_tokens(first + second, pad_id)
        return batch

    lengths, rates = [len(example.tokens["input_ids"]) for example in examples], {"model.head": head_rate}
    return fit(
        objective, examples, collate, settings, lengths=lengths, validate=validate, checkpoints=checkpoints, rates=rates
    )
