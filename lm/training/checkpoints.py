"""Everything an interrupted training needs to go on exactly, in one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from kg.files import replacing


@dataclass
class History:
    steps: list[dict[str, float]] = field(default_factory=list)
    """Each update's losses, by name."""
    validation: list[float] = field(default_factory=list)
    """Each epoch's validation loss."""

    @property
    def epochs_since_best(self) -> int:
        return len(self.validation) - 1 - self.validation.index(min(self.validation)) if self.validation else 0


@dataclass
class TrainingState:
    weights: dict[str, Tensor]
    optimizer: torch.optim.Optimizer
    history: History = field(default_factory=History)
    best: dict[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        tensors = {f"weights/{name}": weight.detach() for name, weight in self.weights.items()}
        tensors |= {f"best/{name}": weight for name, weight in self.best.items()}
        for name, weight in self.weights.items():
            tensors |= {f"{key}/{name}": value for key, value in self.optimizer.state.get(weight, {}).items()}
        metadata = {"history": json.dumps(asdict(self.history))}
        with replacing(path) as draft:
            save_file({key: tensor.contiguous() for key, tensor in tensors.items()}, draft, metadata)

    def restore(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            self.history = History(**json.loads(file.metadata()["history"]))
            for key in file.keys():  # noqa: SIM118 (not a dict)
                part, name = key.split("/", 1)
                weight, tensor = self.weights[name], file.get_tensor(key).clone()
                if part == "weights":
                    weight.data.copy_(tensor)
                elif part == "best":
                    self.best[name] = tensor
                else:
                    self.optimizer.state[weight][part] = tensor.to(weight.device)
