"""L = L_mlm + L_treated + L_control, where the encoder receives L_treated's gradient times −λ."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from lm.models.anatomy import vocabulary_head
from lm.models.batching import pool
from lm.training.language_model import top_states
from lm.training.losses import token_loss
from lm.training.parallel import gather_rows

UNKNOWN = -100
_HEAD_DECAY = 1e-3
"""Makes the treated head let go of directions that no longer hold the concept."""


def reverse_gradient(states: Tensor, weight: float) -> Tensor:
    """The identity going forward, and −weight times the gradient going back (Ganin and Lempitsky 2015)."""
    return states.detach() - weight * (states - states.detach())


class ConceptHead(nn.Module):
    """A linear reader of standardised states, so that the encoder cannot hide a concept by shrinking it."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(classes, width)), nn.Parameter(torch.zeros(classes))

    def forward(self, states: Tensor, mask: Tensor, targets: Tensor, priors: Tensor | None = None) -> Tensor:
        """The loss. targets: (batch,) for texts or (batch, time) for words; priors: (batch, classes) logits."""
        known = targets != UNKNOWN
        vectors = gather_rows((pool(states, mask) if targets.dim() == 1 else states)[known])
        count = max(1, len(vectors))
        centred = vectors - vectors.sum(dim=0) / count
        scaled = centred / (centred.square().sum(dim=0) / count + 1e-6).sqrt()
        with torch.autocast(states.device.type, enabled=False):
            logits = F.linear(scaled / scaled.shape[1] ** 0.5, self.weight, self.bias)
        if priors is not None:
            logits = logits + gather_rows(priors[known])
        return F.cross_entropy(logits, gather_rows(targets[known]), reduction="sum") / count


class CausalObjective(nn.Module):
    def __init__(self, model: PreTrainedModel, classes: dict[str, int], weight: float) -> None:
        """`classes` counts the values of "treated" and, if there is one, of "control"."""
        super().__init__()
        self.model, self.weight = model, weight
        self.heads = nn.ModuleDict({role: ConceptHead(model.config.hidden_size, n) for role, n in classes.items()})

    def forward(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        inputs = batch["inputs"]
        states, mask = top_states(self.model, inputs).float(), inputs["attention_mask"]
        treated = partial(self.heads["treated"], mask=mask, targets=batch["treated"], priors=batch.get("priors"))
        # Past chance, the encoder would be rewarded for turning the concept around, which hides nothing.
        with torch.no_grad():
            beats_chance = bool(treated(states) < treated(torch.zeros_like(states)))
        losses = {
            "language": token_loss(vocabulary_head(self.model), states, inputs["labels"]),
            "treated": treated(reverse_gradient(states, self.weight * beats_chance)),
        }
        if "control" in self.heads:
            losses["control"] = self.heads["control"](states, mask, batch["control"])
        decay = _HEAD_DECAY * self.heads.get_parameter("treated.weight").square().sum()
        return {"loss": torch.stack([*losses.values(), decay]).sum(), **losses}
