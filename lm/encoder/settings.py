"""How an encoder is trained on a graph."""

from dataclasses import dataclass
from typing import Literal

from lm.settings import Count, NonNegative, Positive, TrainSettings


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(TrainSettings):
    goal: Literal["detect", "debias"] = "detect"
    """detect learns the stereotypes, in order to recognise them; debias unlearns them."""
    epochs: Count = 2
    """Passes over the training sentences."""
    learning_rate: Positive = 1e-4
    """Peak learning rate."""
    sentences: Count | None = None
    """Training sentences to write from the graph. Default: from 3,000 to 8,000, by the graph's size."""
    knowledge: Literal["structured", "unstructured", "both"] = "both"
    """For detect: the verbalized triples, the sentences that they came from, or both."""
    contrastive_weight: NonNegative = 3.0
    """λ: the weight of the bias/neutral loss for detect, and of counterfactual consistency for debias."""
    temperature: Positive = 0.2
    """τ of the bias/neutral loss."""
    anchor_weight: NonNegative = 3.0
    """For debias: the weight of keeping the base model's predictions on ordinary text."""

    def sentence_count(self, triples: int) -> int:
        return self.sentences or min(8000, 3000 + triples)
