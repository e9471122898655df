"""The space in which bias and neutral sentences lie apart."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from kg.errors import InputError

_FILE = "bias_space.safetensors"
_DIMENSIONS = 64


class BiasSpace(nn.Module):
    """A projection of mean-pooled states, with a neutral and a bias prototype in it."""

    calibration: Tensor
    """Slope and intercept from a margin to log-odds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(width, _DIMENSIONS)
        self.prototypes = nn.Parameter(torch.randn(2, _DIMENSIONS) * 0.1)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    @classmethod
    def from_folder(cls, folder: Path | str) -> Self:
        try:
            tensors = load_file(Path(folder) / _FILE)
        except (OSError, SafetensorError):
            raise InputError(f"{folder} has no bias space. Use a folder from `train --goal detect`.") from None
        space = cls(tensors["projection.weight"].shape[1])
        space.load_state_dict(tensors)
        return space

    def save(self, folder: Path) -> None:
        save_file(self.state_dict(), folder / _FILE)

    def forward(self, pooled: Tensor) -> Tensor:
        with torch.autocast(pooled.device.type, enabled=False):
            return F.normalize(self.projection(pooled.float()), dim=-1)

    def margin(self, pooled: Tensor) -> Tensor:
        """Cosine to the bias prototype, less cosine to the neutral one."""
        neutral, bias = F.normalize(self.prototypes, dim=-1)
        return (self(pooled) * (bias - neutral)).sum(dim=-1)

    def probability(self, pooled: Tensor) -> Tensor:
        return torch.sigmoid(self.calibration[0] * self.margin(pooled) + self.calibration[1])
