"""How a concept is erased."""

from dataclasses import dataclass
from typing import Literal

from lm.settings import Count, TrainSettings


@dataclass(frozen=True, kw_only=True)
class ErasureSettings(TrainSettings):
    method: Literal["leace", "projection", "reserve"] = "leace"
    """LEACE; subspace projection; or training that confines the concept to reserved dimensions, which are dropped."""
    rank: Count = 8
    """Directions to project out, or dimensions to reserve."""
    epochs: Count = 2
    """Passes over the texts, for reserve."""
    sentences: Count = 4000
    """Sentences to write from the graph, when the concept is the bias space."""
