"""Continued pretraining of an encoder or a generator on the user's text."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lm.models.anatomy import context_length, is_encoder
from lm.models.batching import Batch, Tokens, pad_tokens, windows
from lm.training.checkpoints import History
from lm.training.language_model import MaskedObjective, SimCTGObjective
from lm.training.masking import Masker
from lm.training.precision import safe_precision
from lm.training.settings import AdaptSettings
from lm.training.trainer import fit, validation_loss

_MOST_HELD_OUT = 500


def adapt_model(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: Sequence[str],
    settings: AdaptSettings,
    checkpoints: Path | None = None,
) -> History:
    """Train `model` in place. With several epochs, one text in twenty is kept for early stopping."""
    masker = Masker(tokenizer) if is_encoder(model.config) else None
    objective = MaskedObjective(model) if masker else SimCTGObjective(model, settings.margin)
    if not masker:
        settings = replace(settings, precision=safe_precision(model, tokenizer, settings.precision))
    rows, _ = windows(tokenizer, texts, min(settings.max_length, context_length(model)))
    order = np.random.default_rng(settings.seed).permutation(len(rows))
    held = min(len(rows) // 20, _MOST_HELD_OUT) if settings.epochs > 1 else 0
    validation, training = ([rows[index] for index in part] for part in (order[:held], order[held:]))

    def collate(chosen: list[Tokens], rngs: list[np.random.Generator]) -> Batch:
        return pad_tokens(list(map(masker, chosen, rngs)) if masker else chosen, tokenizer.pad_token_id)

    validate = validation_loss(objective, validation, collate, settings.batch_size)
    lengths = [len(row["input_ids"]) for row in training]
    return fit(objective, training, collate, settings, lengths=lengths, validate=validate, checkpoints=checkpoints)
