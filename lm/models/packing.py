"""Faster inference on a CPU: linear layers keep their weights in oneDNN's own layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from lm.models.devices import uses_bf16
from lm.settings import Precision


class PackedLinear(nn.Module):
    """A linear layer for inference only. It multiplies in `dtype` and answers in its input's dtype."""

    def __init__(self, layer: nn.Linear | Conv1D, dtype: torch.dtype, reorder: bool = True) -> None:
        super().__init__()
        # The original stays visible, so that tied embeddings and weight signatures are unaffected.
        self.weight, self.bias = layer.weight, layer.bias
        weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        plain = weight.detach().to(dtype).contiguous()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(plain, 64) if reorder else plain
        self.packed_bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        cast = inputs.to(self.packed.dtype)
        return torch.ops.mkldnn._linear_pointwise(cast, self.packed, self.packed_bias, "none", [], "").to(inputs.dtype)


_COPIES: WeakKeyDictionary[nn.Module, tuple[Tensor, PackedLinear]] = WeakKeyDictionary()


def pack_for_inference(model: PreTrainedModel, precision: Precision = "fp32", reorder: bool = True) -> PreTrainedModel:
    """Freeze `model` and, on an x86 CPU, pack its linear layers in place.

    The vocabulary layer stays in fp32: GPT-2's logits lie near -100, where bf16 counts in halves.
    To `reorder` is to copy every weight, which only pays for a model that makes many passes over few tokens.
    """
    model.requires_grad_(False).eval()
    if not _can_pack(model):
        return model
    # oneDNN cannot emulate bf16 on a CPU with AVX2 alone.
    half = uses_bf16(model.device, precision) and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    dtype = torch.bfloat16 if half else torch.float32
    vocabulary = model.get_output_embeddings()
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear | Conv1D):
                setattr(parent, name, PackedLinear(child, torch.float32 if child is vocabulary else dtype, reorder))
    return model


@contextmanager
def borrowing_packed(model: PreTrainedModel) -> Iterator[None]:
    """Run someone else's model on packed copies of its linear layers, and hand it back as it was."""
    plain = [layer for layer in model.modules() if type(layer) in (nn.Linear, Conv1D) and "forward" not in vars(layer)]
    layers = plain if _can_pack(model) else []
    try:
        for layer in layers:
            # Its owner may have trained it since the copy was made.
            answer = _answer_to_noise(layer)
            if layer not in _COPIES or not torch.equal(_COPIES[layer][0], answer):
                _COPIES[layer] = answer, PackedLinear(layer, torch.float32)
            layer.forward = _COPIES[layer][1].forward
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def _answer_to_noise(layer: nn.Linear | Conv1D) -> Tensor:
    """Changes when the weights do. Their sum would not: the gradient of a layer before a softmax adds up to zero."""
    width = layer.nx if isinstance(layer, Conv1D) else layer.in_features
    return layer.forward(torch.randn(1, width, generator=torch.Generator().manual_seed(0)))


def _can_pack(model: PreTrainedModel) -> bool:
    on_x86 = model.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return on_x86 and torch.backends.mkldnn.is_available() and model.dtype == torch.float32
