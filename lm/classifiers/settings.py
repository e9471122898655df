"""How a task is learned."""

from dataclasses import dataclass
from typing import Literal

from lm.settings import Count, NonNegative, Positive, TrainSettings


@dataclass(frozen=True, kw_only=True)
class TaskSettings(TrainSettings):
    pooling: Literal["mean", "cls"] = "mean"
    """How token states become one vector. For a generator, cls means its last token."""
    max_length: Count = 256
    """Tokens read from each example."""
    augment: bool = False
    """Learn the task on each example's counterfactual too. Co2PT always does, unless --alpha is 0."""
    axis: str = "all"
    """What counterfactuals swap: gender, "gender,race", "religion jewish>muslim" or all."""
    names: Literal["keep", "swap", "anonymise"] = "keep"
    """What counterfactuals do to first names."""


@dataclass(frozen=True, kw_only=True)
class Co2ptSettings(TaskSettings):
    epochs: Count = 5
    """Passes over the training data."""
    learning_rate: Positive = 1e-2
    """Peak learning rate of the prompts."""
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


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(TaskSettings):
    freeze: bool = False
    """Train the head alone. An encoder from `erase` is always frozen."""
    tag_groups: bool = False
    """Put each example's group before its text, in training and in prediction."""
    fusion: bool = False
    """Join each text's representation with its nearest triples from --kg."""
