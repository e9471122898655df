"""Co2PT for a labelled task: L = L_task + α·(L_cl + γ·L_gap), after Dong et al. 2023."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from kg.errors import InputError
from kg.progress import log
from lm.classifiers import examples as data
from lm.classifiers.model import TaskModel
from lm.classifiers.objective import TaskObjective, task_losses
from lm.classifiers.training import TaskData, Validation, train_task
from lm.co2pt.first_prompts import neutral_prompts
from lm.co2pt.nli import with_less_contrast, with_unstated_genders
from lm.co2pt.settings import Co2ptSettings
from lm.counterfactuals.generator import swaps_gender
from lm.models.anatomy import without_dropout
from lm.models.batching import Tokens
from lm.models.checkpoints import load_model
from lm.models.eraser import Eraser
from lm.models.spec import ModelSpec
from lm.text.graph import counterfactual_pairs
from lm.training.checkpoints import History
from lm.training.losses import alignment, info_nce
from lm.training.parallel import global_mean

_NEGLIGIBLE_GAP = 0.05
"""In standard deviations of the score, or in probability."""


def pair_loss(first: Tensor, second: Tensor, settings: Co2ptSettings) -> Tensor:
    return info_nce(first, second, settings.temperature) if settings.loss == "infonce" else alignment(first, second)


def prediction_gaps(first: Tensor, second: Tensor) -> Tensor:
    """Per pair: the L1 distance between scores, or between class probabilities."""
    if first.shape[1] > 1:
        first, second = first.softmax(dim=-1), second.softmax(dim=-1)
    return (first - second).abs().sum(dim=-1)


class Co2ptObjective(TaskObjective):
    def __init__(self, model: TaskModel, augment: bool, settings: Co2ptSettings) -> None:
        super().__init__(model, augment)
        self.settings = settings

    def forward(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        task, vectors, outputs = self.read(batch)
        if not self.settings.alpha:
            return {"loss": task}
        count, twinned = len(batch["targets"]), batch["twinned"]
        first, second = vectors[twinned], vectors[count:]
        if "pairs" in batch:
            first, second = self.model.pooled(batch["pairs"]).chunk(2)
        contrastive = pair_loss(first, second, self.settings)
        gap = global_mean(prediction_gaps(outputs[twinned], outputs[count:]))
        loss = task + self.settings.alpha * (contrastive + self.settings.consistency * gap)
        return {"loss": loss, "task": task, "contrastive": contrastive, "gap": gap}


class GapValidation(Validation):
    """The task loss plus the counterfactual gap, at the weight that training gives it.

    A negligible gap counts as none, so that no epoch is chosen for shrinking it further at the task's expense.
    """

    def __init__(self, model: TaskModel, task: TaskData, settings: Co2ptSettings, gap_weight: float) -> None:
        super().__init__(model, task.validation)
        other = data.swapped(self.held, settings, task.lexicon) if gap_weight else self.held
        sides = (zip(side.texts, side.pairs or side.texts, strict=True) for side in (self.held, other))
        self.changed = [index for index, (before, after) in enumerate(zip(*sides, strict=True)) if before != after]
        self.twins, self.gap_weight = data.subset(other, self.changed), gap_weight

    def __call__(self) -> float:
        outputs = self.outputs(self.held, self.knowledge)
        loss = task_losses(outputs, self.targets).mean().item()
        if not self.changed:
            return loss
        gaps = prediction_gaps(outputs[self.changed], self.outputs(self.twins, self.knowledge[self.changed]))
        return loss + self.gap_weight * (gaps - _NEGLIGIBLE_GAP).clamp(min=0).mean().item()


def as_trained(task: TaskData, settings: Co2ptSettings) -> tuple[TaskData, Co2ptSettings]:
    """Inference data gains pairs and lightens the contrastive loss. A second call changes nothing."""
    wanted = settings.alpha and settings.pairs == "task" and settings.unstated
    if wanted and swaps_gender(settings.axis or data.AXIS, task.lexicon):
        grown = with_unstated_genders(task.train, settings.seed)
        if added := len(grown) - len(task.train):
            log.info("Read as entailment, neutral and contradiction: %d pairs added (see --no-unstated).", added)
            return replace(task, train=grown), replace(with_less_contrast(settings), unstated=False)
    return task, settings


def tune_prompts(
    name: str, task: TaskData, settings: Co2ptSettings, checkpoints: Path | None = None
) -> tuple[TaskModel, History]:
    task, settings = as_trained(task, settings)
    backbone, tokenizer = load_model(name, "none", settings.device)
    prompts = neutral_prompts(backbone, tokenizer, settings.prompt_length)
    described = data.describe_task(task.train, task.labels, settings)
    model = TaskModel(backbone, tokenizer, described, prompts, Eraser.of(ModelSpec(name))).to(backbone.device)
    source = settings.pairs if settings.alpha else None
    if source != "dropout":
        without_dropout(backbone)
    graph_pairs: list[tuple[Tokens, Tokens]] = []
    if source == "graph":
        if task.graph is None:
            raise InputError("--pairs graph needs a graph. Give it with --kg.")
        if not (pairs := counterfactual_pairs(task.graph, settings.seed)):
            raise InputError(f"--pairs graph needs stereotypes, and {task.graph.folder} has none.")
        first, second = zip(*pairs, strict=True)
        graph_pairs = list(zip(model.encode(first), model.encode(second), strict=True))
    objective = Co2ptObjective(model, settings.augment or source == "task", settings)
    validate = GapValidation(model, task, settings, settings.alpha * settings.consistency * objective.augment)
    twins = model.encode(task.train.texts, task.train.pairs) if source == "dropout" else []
    return model, train_task(objective, task, settings, validate, checkpoints, twins=twins, other_pairs=graph_pairs)
