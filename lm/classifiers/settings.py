"""How a task is learned."""

from dataclasses import dataclass
from typing import Literal

from lm.settings import Count, TrainSettings


@dataclass(frozen=True, kw_only=True)
class TaskSettings(TrainSettings):
    pooling: Literal["mean", "cls"] = "mean"
    """How token states become one vector. For a generator, cls means its last token."""
    max_length: Count = 256
    """Tokens read from each example."""
    augment: bool = False
    """Learn the task on each example's counterfactual too. Co2PT always does, unless --alpha is 0."""
    axis: str = ""
    """What counterfactuals swap: gender, "gender,race", "religion jewish>muslim" or all. Default: gender where texts
    have labels, since a swap must leave the label true, and all elsewhere."""
    names: Literal["keep", "swap", "anonymise"] = "keep"
    """What counterfactuals do to first names."""


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(TaskSettings):
    freeze: bool = False
    """Train the head alone. An encoder from `erase` is always frozen."""
    tag_groups: bool = False
    """Put each example's group before its text, in training and in prediction."""
    fusion: bool = False
    """Join each text's representation with its nearest triples from --kg."""
