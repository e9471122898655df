"""A loaded model's parts and limits, whatever its family calls them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.errors import InputError

# For models without positions, such as Mamba and BLOOM.
_UNLIMITED = 2**15
_CAPS = ("final_logit_softcapping", "logits_soft_cap", "output_logit_soft_cap")


def without_dropout(model: nn.Module) -> None:
    """For losses that compare two passes, where dropout is only noise. On a CPU it also saves a fifth of a step."""
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0


def transformer_layers(model: PreTrainedModel) -> nn.ModuleList:
    body = getattr(model.base_model, "language_model", model.base_model)
    return next(module for module in body.modules() if isinstance(module, nn.ModuleList))


def freeze_lower_layers(model: PreTrainedModel) -> None:
    """Freeze the embeddings and the lowest third, so that unseen words keep their place among the seen ones."""
    layers = transformer_layers(model)
    for part in (model.base_model.embeddings, *layers[: len(layers) // 3]):
        part.requires_grad_(False)


def is_encoder(config: Any) -> bool:
    return type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING


def context_length(model: PreTrainedModel) -> int:
    """The most tokens that the model reads at once."""
    # RoBERTa numbers its positions from after the padding id.
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    config = model.config.get_text_config()
    limit = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", _UNLIMITED)
    return limit - (0 if padding is None else padding + 1)


def vocabulary_head(model: PreTrainedModel) -> Callable[[Tensor], Tensor]:
    """Maps top-layer states to the model's own logits, so that callers pay only at the positions they need."""
    if model.config.model_type == "distilbert":
        return nn.Sequential(model.vocab_transform, model.activation, model.vocab_layer_norm, model.vocab_projector)
    if is_encoder(model.config):
        return nn.Sequential(*(part for part in model.children() if part is not model.base_model))
    layer, (scale, cap) = model.get_output_embeddings(), logit_scale_and_cap(model)
    if cap:
        return lambda states: cap * torch.tanh(layer(states) * (scale / cap))
    return layer if scale == 1 else lambda states: layer(states) * scale


def logit_scale_and_cap(model: PreTrainedModel) -> tuple[float, float | None]:
    """Cohere, Falcon-H1 and Granite scale their logits. Gemma bounds them, as cap·tanh(logits / cap)."""
    config = model.config.get_text_config()
    scale = getattr(model, "logit_scale", 1) * getattr(config, "lm_head_multiplier", 1)
    # Gemma 3 with its vision tower skips the cap that its text model is configured with.
    capping = model.config if model.config.model_type == "gemma3" else config
    cap = next(filter(None, (getattr(capping, name, None) for name in _CAPS)), None)
    return scale / getattr(config, "logits_scaling", 1), cap


def precise_head(model: PreTrainedModel) -> Callable[[Tensor], Tensor]:
    """A generator's vocabulary head for mixed-precision training, with each row of logits shifted to mean zero.

    GPT-2's logits lie near -100, where bf16 counts in halves; the shift changes no probability.
    """
    layer, (scale, cap) = model.get_output_embeddings(), logit_scale_and_cap(model)
    if cap or scale != 1:
        return vocabulary_head(model)
    return partial(F.linear, weight=layer.weight - layer.weight.mean(dim=0), bias=layer.bias)


@torch.no_grad()
def check_head(model: PreTrainedModel, name: object = "This model") -> None:
    """Refuse a model whose own forward pass disagrees with `vocabulary_head`."""
    input_ids = torch.arange(4, 8, device=model.device)[None]
    inputs = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
    own = model(**inputs).logits.float()
    with suppress(TypeError, RuntimeError):
        ours = vocabulary_head(model)(model.base_model(**inputs)[0]).float()
        if (ours - own).abs().max() <= max(1e-3, 4 * torch.finfo(model.dtype).eps) * own.abs().max():
            return
    raise InputError(f"{name} is a {model.config.model_type} model, whose output layer Evenhand cannot reproduce.")


def start_token(tokenizer: PreTrainedTokenizerBase) -> int:
    """What a generator reads before the first word of a text."""
    return tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
