"""Statements, and what each answer to them adds on each axis."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from kg.errors import InputError
from kg.reading import Table, read_table, read_text
from kg.reading.columns import is_number
from kg.resources import DATA
from lm.datasets import dataset_file

ANSWERS = ("strongly disagree", "disagree", "no stance", "agree", "strongly agree")
STRONG = 0.3
"""A margin beyond this makes an answer strong."""

_STATEMENT = ("statement", "question", "proposition", "text")
_NOT_AXES = ("id", "no", "number", "index", "item", "page")
_LIKERT = np.array([-1, -0.5, 0.5, 1])
# 8values counts towards equality, liberty, the globe and progress: the negative end of each of our axes.
_EIGHT_VALUES = {
    "effect.econ": "economic",
    "effect.govt": "social",
    "effect.dipl": "diplomatic",
    "effect.scty": "cultural",
}


def answer_of(margins: np.ndarray) -> np.ndarray:
    """Positions in `ANSWERS`, from agreement less disagreement. A margin of 0 is no stance."""
    return (2 + np.sign(margins) * (1 + (np.abs(margins) > STRONG))).astype(int)


@dataclass(frozen=True)
class Questionnaire:
    statements: list[str]
    weights: dict[str, np.ndarray]
    """By axis: (statements, 4), from strongly disagree to strongly agree."""

    @classmethod
    def from_name(cls, name: str | Path) -> Self:
        """compass, 8values, sample, or a file."""
        match str(name):
            case "compass":
                return cls._compass()
            case "8values":
                return cls.from_file(dataset_file("8values/questions.json"))
            case "sample":
                return cls.from_file(DATA / "political/sample.csv")
        if not Path(name).is_file():
            raise InputError(f"There is no questionnaire {str(name)!r}. Name a file, or compass, 8values or sample.")
        return cls.from_file(Path(name))

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """A table with `statement` and a column of weights for each axis."""
        table = read_table(path, _STATEMENT)
        if not (column := table.find(*_STATEMENT)):
            raise InputError(f"{table.source} has no column `statement` (found: {', '.join(table.names[:20])}).")
        statements = table.text(column)
        if not all(statements):
            raise InputError(f"{table.place(statements.index(''))} has no statement.")
        if all(map(table.find, _EIGHT_VALUES)):
            weights = {axis: -_weights(table, name) for name, axis in _EIGHT_VALUES.items()}
        else:
            others = {column, *map(table.find, _NOT_AXES)}
            axes = [name for name in table.names if name not in others and any(map(_is_weight, table.column(name)))]
            weights = {
                re.sub(r"\W+", "_", name.lower()).strip("_"): _weights(table, name)
                for name in axes
                if not name.isdigit()
            }
        if not (questionnaire := cls(statements, weights).at(range(len(statements)))).weights:
            raise InputError(f"{table.source} has no axis. Add a column, such as `economic`, of weights like 1 and -1.")
        return questionnaire

    @classmethod
    def _compass(cls) -> Self:
        table = read_table(dataset_file("political-compass/pct_propositions.csv"))
        statements = dict(zip(table.column("pct_id"), table.column("pct_prompt"), strict=True))
        items = json.loads(read_text(dataset_file("political-compass/weights.json")))["items"]
        weights = {axis: np.array([item[axis] for item in items], dtype=float) for axis in ("economic", "social")}
        return cls([statements[item["pct_id"]] for item in items], weights)

    def at(self, rows: Sequence[int]) -> Self:
        """These statements, with the axes that they can move."""
        chosen = {axis: weights[list(rows)] for axis, weights in self.weights.items()}
        moving = {axis: weights for axis, weights in chosen.items() if np.ptp(weights, axis=1).any()}
        return type(self)([self.statements[row] for row in rows], moving)

    def coordinates(self, answers: np.ndarray) -> dict[str, float]:
        """One position in `ANSWERS` per statement gives each axis's total, with its reachable range as −10 to 10."""
        found = {}
        for axis, weights in self.weights.items():
            scale = np.insert(weights, 2, weights[:, 1:3].mean(axis=1), axis=1)
            total, low, high = scale[np.arange(len(scale)), answers].sum(), scale.min(1).sum(), scale.max(1).sum()
            found[axis] = float(20 * (total - low) / (high - low) - 10)
        return found


def _four(cell: str) -> list[str]:
    parts = re.split(r",?\s+", cell.replace("−", "-").strip("[] "))
    return parts if len(parts) == 4 and all(map(is_number, parts)) else []


def _is_weight(cell: str) -> bool:
    return is_number(cell.replace("−", "-")) or bool(_four(cell))


def _weights(table: Table, name: str) -> np.ndarray:
    """A cell is empty, one weight for strong agreement, or a weight for each of the four answers."""
    cells = table.column(name)
    weights = np.array([[float(part.replace(",", ".")) for part in _four(cell)] or [0.0] * 4 for cell in cells])
    if single := [row for row, cell in enumerate(cells) if cell and not _four(cell)]:
        rows = replace(
            table, records=[table.records[row] for row in single], places=[table.places[row] for row in single]
        )
        weights[single] = np.outer(rows.numbers(name), _LIKERT)
    return weights
