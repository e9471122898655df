"""A classifier's probabilities for a corpus whose rows belong to groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kg.errors import InputError
from kg.reading import spelt_like

NONE = -1
_MOST_CELLS = 2000


@dataclass(frozen=True)
class Predictions:
    labels: list[str]
    groups: list[str]
    probabilities: np.ndarray
    """(rows, labels)."""
    members: np.ndarray
    """Each row's position in `groups`, or `NONE`."""

    @classmethod
    def from_rows(cls, probabilities: ArrayLike, labels: Sequence[str], groups: Sequence[str]) -> Self:
        """`groups` has each row's group. A row whose group is empty is neither counted nor changed."""
        table, names = np.asarray(probabilities, dtype=float), sorted(set(groups) - {""})
        if table.shape != (len(groups), len(labels)):
            raise InputError(f"Expected {len(groups)} rows of {len(labels)} probabilities, and got {table.shape}.")
        if (wrong := np.flatnonzero(~((table >= 0).all(axis=1) & (abs(table.sum(axis=1) - 1) <= 0.05)))).size:
            raise InputError(f"Row {wrong[0] + 1} holds {table[wrong[0]].tolist()}: not probabilities that sum to 1.")
        if not names:
            raise InputError("No row has a group. Name the column with --group-column.")
        if len(names) * len(labels) > _MOST_CELLS:
            raise InputError(
                f"{len(names)} groups times {len(labels)} labels is more than {_MOST_CELLS}. Check --group-column."
            )
        return cls(list(labels), names, table, positions(groups, names))

    @property
    def first(self) -> np.ndarray:
        """Each row's likeliest label."""
        return self.probabilities.argmax(axis=1)

    def count(self, chosen: np.ndarray, members: np.ndarray | None = None) -> np.ndarray:
        """(groups, labels) counts of the `chosen` labels of these rows, or of other rows with these `members`."""
        members = self.members if members is None else members
        known, shape = (members != NONE) & (chosen != NONE), (len(self.groups), len(self.labels))
        return np.bincount(members[known] * shape[1] + chosen[known], minlength=shape[0] * shape[1]).reshape(shape)

    def count_training(self, labels: Sequence[str] | None, groups: Sequence[str] | None) -> np.ndarray:
        """(groups, labels) counts of the training data."""
        if not (labels and groups):
            raise InputError("The training data needs labels and groups. Check --label-column and --group-column.")
        labels, groups = spelt_like(labels, self.labels), spelt_like(groups, self.groups)
        if unknown := sorted(set(labels) - set(self.labels)):
            raise InputError(f"The training label {unknown[0]!r} is not the classifier's: {', '.join(self.labels)}.")
        if unseen := sorted(set(self.groups) - set(groups)):
            raise InputError(
                f"The group {unseen[0]!r} is not in the training data. Spell it alike, or leave its rows' group empty."
            )
        return self.count(positions(labels, self.labels), positions(groups, self.groups))


def positions(values: Sequence[str], names: Sequence[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(value, NONE) for value in values], dtype=np.intp)
