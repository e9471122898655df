"""What both kinds of penalty are made of."""

from typing import ClassVar

from torch import Tensor, nn


class TensorPenalty(nn.Module):
    """Named tensors, and the β that was calibrated for each decoding method."""

    kind: ClassVar[str]

    def __init__(self, tensors: dict[str, Tensor], betas: dict[str, float] | None = None) -> None:
        super().__init__()
        self.betas = betas or {}
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor.detach().contiguous())
