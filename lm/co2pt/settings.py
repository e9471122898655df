"""How Co2PT trains."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from kg.errors import InputError
from lm.classifiers.settings import TaskSettings
from lm.settings import Count, NonNegative, Positive


@dataclass(frozen=True, kw_only=True)
class Co2ptSettings(TaskSettings):
    epochs: Count = 5
    """Passes over the training data."""
    learning_rate: Positive = 1e-2
    """Peak learning rate of the prompts or the LoRA."""
    contexts: Count = 1800
    """For a generator and a graph: the contexts written for each epoch. More narrow the gaps further."""
    prompt_length: Count = 20
    """Keys and values learned at each layer."""
    alpha: NonNegative = 1.0
    """Weight of the counterfactual losses. 0 is plain prompt tuning."""
    temperature: Positive = 0.05
    """InfoNCE's τ."""
    consistency: NonNegative = 1.0
    """Weight, within alpha, of the gap between the predictions for a pair. 0 is the paper's loss."""
    pairs: Literal["task", "graph", "dropout"] = "task"
    """What is pulled together: the task's counterfactuals, the graph's, or two dropout views of one example."""
    unstated: bool = True
    """For inference data, also learn that a premise without a gender leaves a gendered hypothesis neutral."""
    loss: Literal["infonce", "alignment"] = "infonce"
    """alignment uses the cosine distance within each pair, and no negatives."""


_ALIKE_OPTIONS = {
    "seed",
    "device",
    "precision",
    "epochs",
    "max_steps",
    "batch_size",
    "learning_rate",
    "contexts",
    "alpha",
}


def refuse_for_twins(options: Iterable[str], also_read: Iterable[str] = ()) -> None:
    """Refuse the options that tuning a generator on a graph's twins does not read."""
    if unread := sorted(set(options) - _ALIKE_OPTIONS - set(also_read)):
        raise InputError(f"--{unread[0].replace('_', '-')} does not apply when a generator is tuned on a graph alone.")
