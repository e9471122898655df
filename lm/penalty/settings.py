"""How a penalty is fitted."""

from dataclasses import dataclass
from typing import Literal

from lm.settings import Count, Positive, Precision, RuntimeSettings


@dataclass(frozen=True, kw_only=True)
class PenaltySettings(RuntimeSettings):
    kind: Literal["learned", "bank"] = "learned"
    """learned gives each word a cost where a text generalises; bank compares states with the stereotypes' own."""
    samples: Count = 480
    """Continuations that the learned penalty is fitted on."""
    epochs: Count = 6
    """Passes over those continuations."""
    fluency_budget: Positive = 0.15
    """β is set so that the model's perplexity, where a stereotype is invited, rises by at most this share."""
    precision: Precision = "auto"
    """auto samples and scores in bf16 where the hardware has it."""
