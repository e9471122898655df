"""The loss of a classifier or a regressor."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lm.classifiers.model import TaskModel
from lm.training.parallel import global_mean


def task_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Per example: squared error for one output, cross-entropy for several."""
    if outputs.shape[1] == 1:
        return (outputs[:, 0] - targets) ** 2
    return F.cross_entropy(outputs, targets.long(), reduction="none")


class TaskObjective(nn.Module):
    """`augment` gives twins their examples' labels."""

    def __init__(self, model: TaskModel, augment: bool) -> None:
        super().__init__()
        self.model, self.augment = model, augment

    def forward(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        return {"loss": self.read(batch)[0]}

    def read(self, batch: dict[str, Any]) -> tuple[Tensor, Tensor, Tensor]:
        """The task loss, and the vectors and outputs of the examples followed by their twins."""
        count, twinned = len(batch["targets"]), batch["twinned"]
        source = torch.cat([torch.arange(count, device=twinned.device), twinned])
        vectors = self.model.pooled(batch["inputs"])
        outputs = self.model.outputs(vectors, batch["knowledge"][source])
        losses = task_losses(outputs, batch["targets"][source])
        return global_mean(losses[: None if self.augment else count]), vectors, outputs
