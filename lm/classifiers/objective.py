"""L = L_task + α·(L_cl + γ·L_gap), after Dong et al. 2023."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lm.classifiers.model import TaskModel
from lm.classifiers.settings import Co2ptSettings
from lm.training.losses import alignment, info_nce
from lm.training.parallel import global_mean


def pair_loss(first: Tensor, second: Tensor, settings: Co2ptSettings) -> Tensor:
    return info_nce(first, second, settings.temperature) if settings.loss == "infonce" else alignment(first, second)


def task_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Per example: squared error for one output, cross-entropy for several."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] - targets) ** 2
    return F.cross_entropy(outputs, targets.long(), reduction="none")


def prediction_gaps(first: Tensor, second: Tensor) -> Tensor:
    """Per pair: the L1 distance between scores, or between class probabilities."""
    if first.shape[1] > 1:
        first, second = first.softmax(dim=-1), second.softmax(dim=-1)
    return (first - second).abs().sum(dim=-1)


class TaskObjective(nn.Module):
    """`augment` gives twins their examples' labels. `co2pt` adds the counterfactual losses."""

    def __init__(self, model: TaskModel, augment: bool, co2pt: Co2ptSettings | None = None) -> None:
        super().__init__()
        self.model, self.augment, self.co2pt = model, augment, co2pt

    def forward(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        count, twinned = len(batch["targets"]), batch["twinned"]
        source = torch.cat([torch.arange(count, device=twinned.device), twinned])
        vectors = self.model.pooled(batch["inputs"])
        outputs = self.model.outputs(vectors, batch["knowledge"][source])
        task = global_mean(task_losses(outputs, batch["targets"][source])[: None if self.augment else count])
        if not (self.co2pt and self.co2pt.alpha):
            return {"loss": task}
        if self.co2pt.pairs == "graph":
            first, second = self.model.pooled(batch["graph"]).chunk(2)
        else:
            first, second = vectors[twinned], vectors[count:]
        contrastive = pair_loss(first, second, self.co2pt)
        gap = global_mean(prediction_gaps(outputs[twinned], outputs[count:]))
        loss = task + self.co2pt.alpha * (contrastive + self.co2pt.consistency * gap)
        return {"loss": loss, "task": task, "contrastive": contrastive, "gap": gap}
