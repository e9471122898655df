"""How an encoder is trained on a graph."""

from dataclasses import dataclass
from typing import Literal

from lm.settings import Count, NonNegative, Positive, TrainSettings

_BY_GOAL = {
    "detect": {"epochs": 1, "learning_rate": 2e-4, "contrastive_weight": 20.0},
    "debias": {"epochs": 2, "learning_rate": 1e-4, "contrastive_weight": 3.0},
}


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(TrainSettings):
    goal: Literal["detect", "debias"] = "detect"
    """detect learns the stereotypes, in order to recognise them; debias unlearns them."""
    epochs: Count | None = None  # type: ignore[assignment]
    """Passes over the training sentences. Default: 1 for detect, 2 for debias."""
    learning_rate: Positive | None = None  # type: ignore[assignment]
    """Peak learning rate. Default: 2e-4 for detect, 1e-4 for debias."""
    sentences: Count | None = None
    """Training sentences to write. Default: 9,000 for detect; for debias from 3,000 to 8,000, by the graph's size."""
    knowledge: Literal["structured", "unstructured", "both"] = "both"
    """For detect: the verbalized triples, the sentences that they came from, or both."""
    contrastive_weight: NonNegative | None = None
    """λ: the weight of the bias/neutral loss for detect (20), and of counterfactual consistency for debias (3)."""
    temperature: Positive = 0.2
    """τ of the bias/neutral loss."""
    anchor_weight: NonNegative = 3.0
    """For debias: the weight of keeping the base model's predictions on ordinary text."""

    def __post_init__(self) -> None:
        for name, default in _BY_GOAL[self.goal].items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, default)

    def sentence_count(self, triples: int) -> int:
        return self.sentences or (9000 if self.goal == "detect" else min(8000, 3000 + triples))
