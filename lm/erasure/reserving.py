"""The converse of projection (Zhao et al. 2018): train the concept into the last dimensions, and out of the rest."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lm.erasure.settings import ErasureSettings
from lm.models.anatomy import context_length, without_dropout
from lm.models.batching import pad_tokens, pool, tokenize
from lm.training.checkpoints import History
from lm.training.language_model import top_states
from lm.training.parallel import global_mean
from lm.training.trainer import fit


class ReserveObjective(nn.Module):
    """The reserved dimensions predict the class. The others keep to targets from which the concept is gone."""

    def __init__(self, model: PreTrainedModel, reserved: int, classes: int) -> None:
        super().__init__()
        self.model, self.reserved, self.reader = model, reserved, nn.Linear(reserved, classes)

    def forward(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        vectors = pool(top_states(self.model, batch["inputs"]).float(), batch["inputs"]["attention_mask"])
        kept, reserved = vectors[:, : -self.reserved], vectors[:, -self.reserved :]
        inside = global_mean(F.cross_entropy(self.reader(reserved).float(), batch["classes"], reduction="none"))
        outside = global_mean(((kept - batch["targets"][:, : -self.reserved]) ** 2).sum(dim=1))
        return {"loss": inside + outside, "inside": inside, "outside": outside}


def confine(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: list[str],
    classes: Tensor,
    targets: Tensor,
    settings: ErasureSettings,
    checkpoints: Path | None = None,
) -> History:
    """Train `model` in place. `targets`: (len(texts), dim)."""
    rows = tokenize(tokenizer, texts, max_length=context_length(model))
    torch.manual_seed(settings.seed)
    without_dropout(model)
    model.get_input_embeddings().requires_grad_(False)
    objective = ReserveObjective(model, settings.rank, int(classes.max()) + 1)

    def collate(indices: list[int], _rngs: list[np.random.Generator]) -> dict[str, Any]:
        inputs = pad_tokens([rows[index] for index in indices], tokenizer.pad_token_id)
        return {"inputs": inputs, "classes": classes[indices], "targets": targets[indices]}

    lengths = [len(row["input_ids"]) for row in rows]
    return fit(
        objective, range(len(rows)), collate, settings, lengths=lengths, checkpoints=checkpoints, rates={"reader": 1e-2}
    )
