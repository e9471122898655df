"""The partisan ensemble (Feng et al. 2023): classifiers of different leanings decide together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from kg.errors import InputError
from lm.classifiers import TaskModel

Rule = Literal["mean", "vote"]


def combine(probabilities: Sequence[np.ndarray], rule: Rule = "mean") -> np.ndarray:
    """(n, classes) from each member's. Under `vote` the majority wins, and the mean only settles ties."""
    stacked = np.stack(probabilities)
    if rule == "mean":
        return stacked.mean(axis=0)
    votes = np.eye(stacked.shape[2])[stacked.argmax(axis=2)].sum(axis=0)
    return (votes + stacked.mean(axis=0)) / (len(stacked) + 1)


@dataclass(frozen=True)
class Ensemble:
    """Predicts as a `TaskModel` does."""

    members: Sequence[TaskModel]
    rule: Rule = "mean"

    @classmethod
    def from_folders(cls, folders: Sequence[Path | str], device: str = "auto", rule: Rule = "mean") -> Self:
        members = [TaskModel.from_folder(folder, device) for folder in folders]
        if len({tuple(member.labels) for member in members}) != 1 or not members[0].labels:
            found = "; ".join(", ".join(member.labels) or "scores" for member in members)
            raise InputError(f"An ensemble takes classifiers with the same labels. These predict: {found}.")
        return cls(members, rule)

    @property
    def labels(self) -> list[str]:
        return self.members[0].labels

    def predict(
        self, texts: Sequence[str], pairs: Sequence[str] | None = None, groups: Sequence[str] | None = None
    ) -> np.ndarray:
        return combine([member.predict(texts, pairs, groups) for member in self.members], self.rule)
