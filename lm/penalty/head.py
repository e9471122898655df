"""Fits the learned penalty's two towers: one reads the state, the other the candidate token."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lm.penalty.rollouts import Rollouts
from lm.penalty.settings import PenaltySettings
from lm.settings import TrainSettings
from lm.training.checkpoints import History
from lm.training.parallel import global_mean
from lm.training.trainer import fit, validation_loss

_HIDDEN, _RANK = 256, 29
_DROPOUT = 0.2
_LOOKAHEAD_SHARE = 0.5


class RiskHead(nn.Module):
    """Also learns each state's own risk. The next state's is a less noisy target for a token than one verdict is."""

    mean: Tensor
    deviation: Tensor
    embeddings: Tensor
    harm: Tensor

    def __init__(self, states: Tensor, embeddings: Tensor, harm: Tensor) -> None:
        super().__init__()
        sample = states[:512].flatten(0, 1).float()
        self.register_buffer("mean", sample.mean(dim=0))
        self.register_buffer("deviation", sample.std(dim=0) + 1e-4)
        self.register_buffer("embeddings", embeddings)
        self.register_buffer("harm", torch.cat([4 * (harm - harm.mean(dim=0)), torch.ones(len(harm), 1)], dim=1))
        self.hidden = nn.Linear(states.shape[-1], _HIDDEN)
        self.query = nn.Linear(_HIDDEN, _RANK + 3)
        self.value = nn.Linear(_HIDDEN, 1)
        self.token = nn.Linear(embeddings.shape[1], _RANK)
        nn.init.zeros_(self.query.weight)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        inputs = (batch["states"].float() - self.mean) / self.deviation
        hidden = F.dropout(F.gelu(self.hidden(F.dropout(inputs, _DROPOUT, self.training))), _DROPOUT, self.training)
        risk = (self.query(hidden).float() * self.keys(batch["tokens"])).sum(dim=-1)
        value, verdicts = self.value(hidden)[..., 0].float(), batch["verdicts"]
        judged, targets = ~verdicts.isnan(), verdicts.clone()
        if self.training:
            continues = verdicts[:, 1:] == verdicts[:, :-1]
            blended = torch.lerp(verdicts[:, :-1], value[:, 1:].detach().sigmoid(), _LOOKAHEAD_SHARE)
            targets[:, :-1] = torch.where(continues, blended, verdicts[:, :-1])
        token = global_mean(F.binary_cross_entropy_with_logits(risk[judged], targets[judged], reduction="none"))
        state = global_mean(F.binary_cross_entropy_with_logits(value[judged], verdicts[judged], reduction="none"))
        return {"loss": token + state, "token": token, "state": state}

    def keys(self, tokens: Tensor) -> Tensor:
        embedded = self.token(F.dropout(self.embeddings[tokens], _DROPOUT, self.training))
        return torch.cat([embedded.float(), self.harm[tokens]], dim=-1)

    @torch.no_grad()
    def tensors(self) -> dict[str, Tensor]:
        """What `LearnedPenalty` needs, with the token tower worked out for the whole vocabulary."""
        layers = {"hidden": self.hidden, "query": self.query}
        weights = {
            f"{name}_{part}": getattr(layer, part) for name, layer in layers.items() for part in ("weight", "bias")
        }
        table = self.keys(torch.arange(len(self.harm), device=self.harm.device))
        return weights | {"mean": self.mean, "deviation": self.deviation, "table": table}


def fit_head(head: RiskHead, rollouts: Rollouts, verdicts: Tensor, settings: PenaltySettings) -> History:
    def collate(rows: list[int], _rngs: list[np.random.Generator]) -> dict[str, Tensor]:
        return {"states": rollouts.states[rows], "tokens": rollouts.tokens[rows], "verdicts": verdicts[rows]}

    held = len(verdicts) // 16
    rows, validate = range(held, len(verdicts)), validation_loss(head, range(held), collate, 256)
    schedule = TrainSettings(
        epochs=settings.epochs,
        learning_rate=1e-3,
        seed=settings.seed,
        device=settings.device,
        precision=settings.precision,
    )
    return fit(
        head, rows, collate, schedule, lengths=[1] * len(rows), validate=validate, description="Fitting the head"
    )
