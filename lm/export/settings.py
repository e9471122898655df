"""How a run is distilled."""

from dataclasses import dataclass

from lm.settings import Count, Positive, TrainSettings


@dataclass(frozen=True, kw_only=True)
class ExportSettings(TrainSettings):
    epochs: Count = 1
    """Rounds of training, each on new contexts."""
    contexts: Count = 2400
    """Contexts written for each epoch. More bring the result closer to the run."""
    learning_rate: Positive = 1e-2
    """Peak learning rate."""
