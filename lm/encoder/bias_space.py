"""The space in which bias and neutral sentences lie apart."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from kg.errors import InputError
from kg.triples import Kind

CLASSES: tuple[Kind, ...] = ("fact", "hostile", "flattering", "role")
"""In the order of the prototypes. "fact" stands for all neutral text."""

_FILE = "bias_space.safetensors"
_DIMENSIONS = 64
_SHARPNESS = 8.0
"""From cosines to the log-odds between kinds."""


class BiasSpace(nn.Module):
    """A projection of mean-pooled states, with prototypes in it: neutral, hostile, flattering and role.

    0.2.0 stored the first two.
    """

    calibration: Tensor
    """Slope and intercept from a margin to log-odds."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.projection = nn.Linear(width, _DIMENSIONS)
        self.prototypes = nn.Parameter(torch.randn(classes, _DIMENSIONS) * 0.1)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    @classmethod
    def from_folder(cls, folder: Path | str) -> Self:
        try:
            tensors = load_file(Path(folder) / _FILE)
        except (OSError, SafetensorError):
            raise InputError(f"{folder} has no bias space. Use a folder from `train --goal detect`.") from None
        space = cls(tensors["projection.weight"].shape[1], len(tensors["prototypes"]))
        space.load_state_dict(tensors)
        return space

    def save(self, folder: Path) -> None:
        save_file(self.state_dict(), folder / _FILE)

    @torch.no_grad()
    def centre_on(self, pooled: Tensor) -> None:
        """An encoder's states share one large direction, which would start every cosine near 1."""
        self.projection.bias.copy_(-self.projection.weight @ pooled.mean(dim=0))

    def forward(self, pooled: Tensor) -> Tensor:
        with torch.autocast(pooled.device.type, enabled=False):
            return F.normalize(self.projection(pooled.float()), dim=-1)

    def margin(self, pooled: Tensor) -> Tensor:
        """Cosine to the nearest stereotype prototype, by a soft maximum, less cosine to the neutral one."""
        cosines = self._cosines(pooled)
        return (_SHARPNESS * cosines[:, 1:]).logsumexp(dim=-1) / _SHARPNESS - cosines[:, 0]

    def probabilities(self, pooled: Tensor) -> Tensor:
        """Of hostile, flattering and role, (batch, 3). Their sum is the probability of a stereotype."""
        stereotype = torch.sigmoid(self.calibration[0] * self.margin(pooled) + self.calibration[1])
        shares = (_SHARPNESS * self._cosines(pooled)[:, 1:]).softmax(dim=-1)
        return F.pad(stereotype[:, None] * shares, (0, 3 - shares.shape[1]))

    def _cosines(self, pooled: Tensor) -> Tensor:
        return (self(pooled)[:, None] * F.normalize(self.prototypes, dim=-1)).sum(dim=-1)
