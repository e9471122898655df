"""An affine map that removes a concept from pooled representations."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from lm.models.spec import ERASER, ModelSpec


def set_means(vectors: Tensor, sets: Tensor) -> Tensor:
    """For each vector, the mean of the vectors that share its number."""
    sizes = torch.bincount(sets)[:, None]
    return torch.zeros(len(sizes), vectors.shape[1]).index_add(0, sets, vectors)[sets] / sizes[sets]


class Eraser(nn.Module):
    """x − (x − mean) @ reads @ writes, with reads: (dim, rank) and writes: (rank, dim)."""

    mean: Tensor
    reads: Tensor
    writes: Tensor

    def __init__(self, mean: Tensor, reads: Tensor, writes: Tensor) -> None:
        super().__init__()
        for name, tensor in {"mean": mean, "reads": reads, "writes": writes}.items():
            self.register_buffer(name, tensor.float().clone(memory_format=torch.contiguous_format))

    @classmethod
    def of(cls, spec: ModelSpec) -> Self | None:
        return cls(**load_file(spec.eraser)) if spec.eraser else None

    @classmethod
    def from_leace(cls, vectors: Tensor, classes: Tensor) -> Self:
        """The least change after which no linear classifier beats chance (Belrose et al. 2023)."""
        from concept_erasure import LeaceEraser

        # Some models have dimensions near 1e-32. Unscaled, they would keep the concept for a probe that rescales them.
        deviation = vectors.double().std(dim=0)
        scale = torch.where(deviation > 1e-36, 1 / deviation, 0)
        # The library's constraint on the covariance's trace gives up exact erasure when it applies.
        fitted = LeaceEraser.fit(vectors * scale, F.one_hot(classes).double(), svd_tol=1e-8, constrain_cov_trace=False)
        return cls(vectors.double().mean(dim=0), (fitted.proj_right * scale).T, fitted.proj_left.T * deviation)

    @classmethod
    def from_projection(cls, vectors: Tensor, classes: Tensor, sets: Tensor, rank: int) -> Self:
        """Project out the main directions along which the members of a defining set differ (Bolukbasi et al. 2016).

        `sets` numbers each vector's defining set. Where no set mixes classes, the class means are the one set.
        """
        differences = vectors - set_means(vectors, sets)
        if len(sets.unique()) == len(sets):
            means = torch.stack([vectors[classes == label].mean(dim=0) for label in classes.unique()])
            differences, rank = means - means.mean(dim=0), min(rank, len(means) - 1)
        basis = torch.linalg.svd(differences, full_matrices=False).Vh[:rank]
        return cls(vectors.mean(dim=0), basis.T, basis)

    @classmethod
    def from_reserved(cls, width: int, reserved: int) -> Self:
        """Drop the last `reserved` dimensions."""
        basis = torch.eye(width)[-reserved:]
        return cls(torch.zeros(width), basis.T, basis)

    def then_leace(self, vectors: Tensor, classes: Tensor) -> Self:
        """Dropping dimensions, followed by LEACE for what the others still hold."""
        rest = self.from_leace(self(vectors), classes)
        return type(self)(rest.mean, torch.cat([self.reads, rest.reads], dim=1), torch.cat([self.writes, rest.writes]))

    def forward(self, vectors: Tensor) -> Tensor:
        with torch.autocast(vectors.device.type, enabled=False):
            return vectors - (vectors - self.mean) @ self.reads @ self.writes

    def save(self, folder: Path) -> None:
        save_file(self.state_dict(), folder / ERASER)
