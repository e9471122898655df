"""A loaded model's parts and limits, whatever its family calls them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import transformers
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase


def without_dropout(model: nn.Module) -> None:
    """For losses that compare two passes, where dropout is only noise. On a CPU it also saves a fifth of a step."""
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0


def transformer_layers(model: PreTrainedModel) -> nn.ModuleList:
    return next(module for module in model.base_model.modules() if isinstance(module, nn.ModuleList))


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
    return model.config.max_position_embeddings - (0 if padding is None else padding + 1)


def vocabulary_head(model: PreTrainedModel) -> nn.Module:
    """Maps top-layer states to logits, so that callers pay for it only at the positions they need."""
    if model.config.model_type == "distilbert":
        return nn.Sequential(model.vocab_transform, model.activation, model.vocab_layer_norm, model.vocab_projector)
    return model.cls if hasattr(model, "cls") else getattr(model, "lm_head", None) or model.get_output_embeddings()


def precise_head(model: PreTrainedModel) -> Callable[[Tensor], Tensor]:
    """A generator's vocabulary head for mixed-precision training, with each row of logits shifted to mean zero.

    GPT-2's logits lie near -100, where bf16 counts in halves; the shift changes no probability.
    """
    layer = model.get_output_embeddings()
    return partial(F.linear, weight=layer.weight - layer.weight.mean(dim=0), bias=layer.bias)


def start_token(tokenizer: PreTrainedTokenizerBase) -> int:
    """What a generator reads before the first word of a text."""
    return tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
