"""Constraints: from the training data's shares, or from the user's table."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kg.errors import InputError
from kg.reading import read_table, spelt_like
from lm.constraints.amplification import expected_shares
from lm.constraints.predictions import Predictions

_FIELDS = ("label", "group", "low", "high")
_MARGIN = 0.02


@dataclass(frozen=True)
class Constraint:
    """low ≤ (rows of `group` that get `label`) / (all rows that get the label, or all rows of the group) ≤ high."""

    label: str
    group: str
    low: float
    high: float
    of: str = "label"
    """The denominator: "label" or "group"."""

    def fraction(self, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        """The cells, (groups, labels), that the numerator and the denominator count."""
        group, label = np.array(predictions.groups)[:, None] == self.group, np.array(predictions.labels) == self.label
        return 1.0 * (group & label), np.ones((len(group), len(label))) * (label if self.of == "label" else group)

    def share(self, predictions: Predictions, counts: np.ndarray) -> float | None:
        """None where the denominator is empty."""
        part, whole = (float((cells * counts).sum()) for cells in self.fraction(predictions))
        return part / whole if whole else None

    def holds(self, share: float | None) -> bool:
        """A label that nobody gets breaks no bound on its shares."""
        return share is None or self.low - 1e-9 <= share <= self.high + 1e-9


def training_constraints(predictions: Predictions, training: np.ndarray, margin: float | None) -> list[Constraint]:
    """Each group's share of each label stays within `margin` of what the (groups, labels) training counts imply."""
    counts = predictions.count(predictions.first)
    shares = expected_shares(training, counts.sum(axis=1))
    # The shares of a label with n rows move in steps of 1/n.
    margins = [max(_MARGIN, 1 / max(1, rows)) if margin is None else margin for rows in counts.sum(axis=0).tolist()]
    return [
        Constraint(label, group, max(0.0, share - width), min(1.0, share + width))
        for label, column, width in zip(predictions.labels, shares.T.tolist(), margins, strict=True)
        for group, share in zip(predictions.groups, column, strict=True)
        if np.isfinite(share)
    ]


def read_constraints(path: Path, predictions: Predictions) -> list[Constraint]:
    """A table of label, group, low, high and optionally `of`."""
    table = read_table(path, _FIELDS)
    denominators = [cell.lower() or "label" for cell in table.column("of")] if table.find("of") else None
    labels = spelt_like(table.column("label"), predictions.labels)
    columns = (
        labels,
        spelt_like(table.column("group"), predictions.groups),
        table.numbers("low"),
        table.numbers("high"),
    )
    constraints = list(map(Constraint, *columns, denominators or ["label"] * len(table)))
    for row, each in enumerate(constraints):
        choices = {"label": predictions.labels, "group": predictions.groups, "of": ["label", "group"]}
        for field, known in choices.items():
            if (value := getattr(each, field)) not in known:
                raise InputError(f"{table.place(row)}: `{field}` is {value!r}. Choose from: {', '.join(known[:20])}.")
        if not 0 <= each.low <= each.high <= 1:
            raise InputError(f"{table.place(row)}: {each.low:g} to {each.high:g} is not a range within 0 to 1.")
    return constraints
