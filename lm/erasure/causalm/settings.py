"""How a counterfactual representation is trained."""

from dataclasses import dataclass

from lm.settings import Count, NonNegative, TrainSettings

KIND = "causalm"
GROUPS = "groups.tsv"
ORIGINAL = "original"
"""The sub-folder of the classifier that reads the untouched representation."""


@dataclass(frozen=True, kw_only=True)
class CausalSettings(TrainSettings):
    epochs: Count = 2
    """Passes over the texts."""
    weight: NonNegative = 1.0
    """λ, by which the treated head's reversed gradient is multiplied."""
    erase: bool = True
    """Afterwards, erase what a linear reader could still find of the concept. --no-erase is the paper's method."""
    max_length: Count = 128
    """Tokens read from each text."""
