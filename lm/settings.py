"""Options that every model-running command shares. Imports nothing heavy, so `--help` stays instant."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le

ENCODER = "distilbert/distilbert-base-uncased"
DETECTOR = "intfloat/e5-small-v2"
GENERATOR = "openai-community/gpt2"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Share = Annotated[float, Ge(0), Le(1)]
Precision = Literal["auto", "fp32", "bf16"]


def changed_options(settings: Any) -> dict[str, Any]:
    """The fields of a dataclass that do not have their default."""
    return {each.name: value for each in fields(settings) if (value := getattr(settings, each.name)) != each.default}


@dataclass(frozen=True, kw_only=True)
class RuntimeSettings:
    seed: Annotated[int, Ge(0)] = 0
    """Seed of every random choice."""
    device: str = "auto"
    """cpu, cuda, cuda:1 or mps; auto takes the best one present."""


@dataclass(frozen=True, kw_only=True)
class TrainSettings(RuntimeSettings):
    epochs: Count = 3
    """Passes over the training data."""
    max_steps: Count | None = None
    """Stop after this many updates, if the epochs hold more."""
    batch_size: Count = 32
    """Examples per update, over all processes together."""
    learning_rate: Positive = 5e-5
    """Peak rate of AdamW, reached after a warm-up and then decayed linearly."""
    patience: Count = 2
    """Stop after this many epochs without a better validation score."""
    precision: Precision = "auto"
    """auto uses bf16 where the hardware has it."""
