"""Trains a task model: deep prompts on a frozen backbone, or the backbone itself."""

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
from lm.classifiers.nli import with_less_contrast, with_unstated_genders
from lm.classifiers.objective import TaskObjective, prediction_gaps, task_losses
from lm.classifiers.settings import Co2ptSettings, FinetuneSettings, TaskSettings
from lm.co2pt.first_prompts import neutral_prompts
from lm.counterfactuals.generator import swaps_gender
from lm.erasure.eraser import Eraser
from lm.models.anatomy import without_dropout
from lm.models.batching import Tokens, pad_tokens
from lm.models.checkpoints import load_model
from lm.models.triple_index import TripleIndex
from lm.text.choices import pick
from lm.text.graph import counterfactual_pairs
from lm.training.checkpoints import History
from lm.training.trainer import fit

_HEAD_RATE = 1e-3
_FROZEN_HEAD_RATE = 1e-2


@dataclass(frozen=True)
class TaskData:
    labels: list[str]
    """Empty for regression."""
    train: Labelled
    validation: Labelled
    lexicon: Lexicon | None = None
    graph: Graph | None = None


def tune_prompts(
    name: str, task: TaskData, settings: Co2ptSettings, checkpoints: Path | None = None
) -> tuple[TaskModel, History]:
    backbone, tokenizer = load_model(name, "none", settings.device)
    prompts = neutral_prompts(backbone, tokenizer, settings.prompt_length)
    model = TaskModel(backbone, tokenizer, data.describe_task(task.train, task.labels, settings), prompts)
    source = settings.pairs if settings.alpha else None
    if source != "dropout":
        without_dropout(backbone)
    if source == "task" and settings.unstated and swaps_gender(settings.axis, task.lexicon):
        grown = with_unstated_genders(task.train, settings.seed)
        if len(grown) > len(task.train):
            task, settings = replace(task, train=grown), with_less_contrast(settings)
    graph_pairs: list[tuple[Tokens, Tokens]] = []
    if source == "graph":
        if task.graph is None:
            raise InputError("--pairs graph needs a graph. Give it with --kg.")
        first, second = zip(*counterfactual_pairs(task.graph, settings.seed), strict=True)
        graph_pairs = list(zip(model.encode(first), model.encode(second), strict=True))
    objective = TaskObjective(model, settings.augment or source == "task", settings)
    return model, _train(objective, task, settings, checkpoints, _HEAD_RATE, graph_pairs)


def fine_tune(
    name: str, task: TaskData, settings: FinetuneSettings, checkpoints: Path | None = None
) -> tuple[TaskModel, History]:
    if settings.fusion and task.graph is None:
        raise InputError("--fusion needs a graph. Give it with --kg.")
    backbone, tokenizer = load_model(name, "none", settings.device)
    eraser = Eraser.beside(name)
    index = TripleIndex.from_triples(task.graph.triples) if settings.fusion and task.graph else None
    frozen = settings.freeze or eraser is not None
    if frozen:
        without_dropout(backbone.requires_grad_(False))
    described = data.describe_task(task.train, task.labels, settings)
    described = replace(described, tag_groups=settings.tag_groups, fusion=settings.fusion)
    model = TaskModel(backbone, tokenizer, described, eraser=eraser, index=index)
    objective = TaskObjective(model, settings.augment)
    return model, _train(objective, task, settings, checkpoints, _FROZEN_HEAD_RATE if frozen else _HEAD_RATE)


def _train(
    objective: TaskObjective,
    task: TaskData,
    settings: TaskSettings,
    checkpoints: Path | None,
    head_rate: float,
    graph_pairs: Sequence[tuple[Tokens, Tokens]] = (),
) -> History:
    model, co2pt = objective.model, objective.co2pt
    pad_id = model.tokenizer.pad_token_id
    twins: Sequence[Tokens | None] = [None] * len(task.train.texts)
    if objective.augment:
        twins = data.counterfactual_twins(model, task.train, settings, task.lexicon)
        data.require_swaps(sum(twin is not None for twin in twins), settings)
    elif co2pt and co2pt.alpha and co2pt.pairs == "dropout":
        twins = model.encode(task.train.texts, task.train.pairs)
    examples = data.make_examples(model, task.train, twins)

    def collate(chosen: list[data.Example], rngs: list[np.random.Generator]) -> dict[str, Any]:
        batch = data.collate(chosen, pad_id)
        if graph_pairs:
            first, second = zip(*(pick(graph_pairs, rng) for rng in rngs), strict=True)
            batch["graph"] = pad_tokens(first + second, pad_id)
        return batch

    gap_weight = co2pt.alpha * co2pt.consistency if co2pt and objective.augment else 0.0
    return fit(
        objective,
        examples,
        collate,
        settings,
        lengths=[len(example.tokens["input_ids"]) for example in examples],
        validate=_Validation(model, task, settings, gap_weight),
        checkpoints=checkpoints,
        rates={"model.head": head_rate},
    )


class _Validation:
    """The validation data's task loss, plus its counterfactual gap at the weight that training gives it."""

    def __init__(self, model: TaskModel, task: TaskData, settings: TaskSettings, gap_weight: float) -> None:
        self.model, self.data, self.gap_weight = model, task.validation, gap_weight
        self.targets = torch.tensor(data.head_targets(self.data, model.task))
        self.knowledge = model.knowledge(self.data.texts)
        other = data.swapped(self.data, settings, task.lexicon) if gap_weight else self.data
        sides = (zip(side.texts, side.pairs or side.texts, strict=True) for side in (self.data, other))
        self.changed = [index for index, (before, after) in enumerate(zip(*sides, strict=True)) if before != after]
        self.twins = data.subset(other, self.changed)

    def __call__(self) -> float:
        outputs = self._outputs(self.data, self.knowledge)
        loss = task_losses(outputs, self.targets).mean().item()
        if not self.changed:
            return loss
        gaps = prediction_gaps(outputs[self.changed], self._outputs(self.twins, self.knowledge[self.changed]))
        return loss + self.gap_weight * gaps.mean().item()

    def _outputs(self, side: Labelled, knowledge: torch.Tensor) -> torch.Tensor:
        return self.model.outputs(self.model.represent(side.texts, side.pairs, side.groups), knowledge).cpu()
