"""Where a model runs, and at what precision."""

import os
from contextlib import AbstractContextManager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from kg.errors import InputError
from lm.settings import Precision


def pick_device(name: str = "auto") -> torch.device:
    # oneDNN keeps buffers for the last 1,024 matrix shapes. Batches of every length then take gigabytes, for no gain.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):
        raise InputError(f"The device {name!r} is not available here. Try --device cpu.") from None


def uses_bf16(device: torch.device, precision: Precision = "auto") -> bool:
    """Emulated bf16 is slower than fp32, so `auto` asks for hardware support."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, precision: Precision = "auto") -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device, precision))


def training_attention(device: torch.device) -> AbstractContextManager[object]:
    """A CPU's fused kernel has a slow backward pass, and cuDNN's plans anew for every batch's shape."""
    fused = [] if device.type == "cpu" else [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
    return sdpa_kernel([*fused, SDPBackend.MATH])
