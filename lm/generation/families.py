"""Which models decode through our shared cache. Any other uses its own, which is slower to search."""

import sys
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lm.generation.cache import SharedCache
from lm.generation.own_cache import OwnCache
from lm.models.batching import pad

Cache = SharedCache | OwnCache

# The shared cache reproduces these families' attention exactly.
FAMILIES = (
    *("gemma", "gemma2", "gemma3_text", "gpt2", "gpt_neox", "llama"),
    *("mistral", "phi3", "qwen2", "qwen3", "smollm3"),
)


def steady_length(config: Any) -> int:
    """The longest text whose positions do not depend on its length. LongRoPE rescales all of them past this."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return rope["original_max_position_embeddings"]
    return sys.maxsize


def shares_cache(model: PreTrainedModel, length: int) -> bool:
    """Whether texts of up to `length` tokens can use the shared cache, and so be padded to one length."""
    config, devices = model.config, set(getattr(model, "hf_device_map", {}).values())
    # Dynamic RoPE branches on the positions' values, which a CUDA graph cannot.
    is_dynamic = (getattr(config, "rope_parameters", None) or {}).get("rope_type") == "dynamic"
    return config.model_type in FAMILIES and length <= steady_length(config) and len(devices) <= 1 and not is_dynamic


def left_padded(rows: list[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Input ids and their attention mask."""
    return pad(rows, 0, left=True).to(device), pad([[1] * len(row) for row in rows], 0, left=True).to(device)


def open_cache(model: PreTrainedModel, attention_mask: Tensor, steps: int, siblings: int = 1) -> Cache:
    """An empty cache for left-padded prompts, which then grow by `steps` tokens, each one of `siblings` candidates."""
    if shares_cache(model, attention_mask.shape[1] + steps):
        return SharedCache(model, attention_mask, steps, siblings)
    return OwnCache(model, attention_mask)
