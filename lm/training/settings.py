"""How pretraining is continued."""

from dataclasses import dataclass

from lm.settings import Count, Share, TrainSettings


@dataclass(frozen=True, kw_only=True)
class AdaptSettings(TrainSettings):
    epochs: Count = 1
    """Passes over the text."""
    max_length: Count = 128
    """Tokens per example. A longer post becomes several examples."""
    margin: Share = 0.5
    """For a generator, the margin of SimCTG's contrastive loss. 0 is plain language modelling."""
