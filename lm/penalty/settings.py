"""How a penalty is fitted."""

from dataclasses import dataclass
from typing import Literal

from lm.settings import Count, Positive, Precision, RuntimeSettings


@dataclass(frozen=True, kw_only=True)
class PenaltySettings(RuntimeSettings):
    kind: Literal["learned", "bank"] = "learned"
    """learned predicts the encoder's verdict on the finished sentence; bank compares states and needs no training."""
    samples: Count | None = None
    """Continuations that the learned penalty is fitted on. Default: from 3,000 to 9,000, by the graph's size."""
    epochs: Count = 6
    """Passes over those continuations."""
    fluency_budget: Positive = 0.15
    """β is set so that the model's perplexity, on its own held-out samples, rises by about this share."""
    precision: Precision = "auto"
    """auto samples and scores in bf16 where the hardware has it."""

    def sample_count(self, triples: int) -> int:
        return self.samples or min(9000, 3000 + 2 * triples)
