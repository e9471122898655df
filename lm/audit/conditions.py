"""`--fail-if`: conditions on the results that make an audit fail."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from kg.errors import InputError
from lm.audit.registry import known_names

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FIGURE = r"(?P<test>[\w-]+)(?:/(?P<subset>.+?))?\.(?P<metric>[a-z]\w*?(?:_\d\.\d)?)(?:\.(?P<field>low|high|change))?"
_THRESHOLD = r"(?P<operator>[<>]=?)\s*(?P<bound>[-+]?\d*\.?\d+)"
_CONDITION = re.compile(rf"worse|{_FIGURE}(?:\s*{_THRESHOLD}|\s+worse)")


class AuditFailed(InputError):
    """A --fail-if condition holds. The results and the report are written all the same."""


@dataclass(frozen=True)
class Condition:
    text: str
    test: str | None
    subset: str | None
    metric: str | None
    field: str | None
    operator: str | None
    bound: str | None

    @classmethod
    def from_text(cls, text: str) -> Self:
        if not (match := _CONDITION.fullmatch(text.strip())):
            raise InputError(
                f"--fail-if {text!r} is not a condition. Write worse, 'crows.score worse', 'crows/gender.score > 55' "
                "or 'perplexity.perplexity.change > 2'."
            )
        parts = match.groupdict()
        return cls(text, **parts | {"test": parts["test"] and known_names([parts["test"]])[0]})

    @property
    def needs_baseline(self) -> bool:
        return self.operator is None or self.field == "change"

    def breaches(self, results: Sequence[dict[str, Any]]) -> list[str]:
        """A line for each figure that meets the condition. A condition that fits no figure is an error, not a pass."""
        offered = [row for row in results if self.test in (None, row["test"])]
        rows = [
            row
            for row in offered
            if row["subset"] == (self.subset or "all")
            and self.metric in (None, row["metric"])
            and (not self.needs_baseline or row.get("verdict", "not comparable") != "not comparable")
        ]
        if not rows:
            metrics, subsets = (", ".join(dict.fromkeys(row[key] for row in offered)) for key in ("metric", "subset"))
            compared = " compared with a baseline" * self.needs_baseline
            raise InputError(
                f"--fail-if {self.text!r} fits no figure{compared}. Metrics: {metrics}. Subsets: {subsets}."
            )
        if self.operator is None or self.bound is None:
            return [
                f"{row['test']}.{row['metric']} got worse: {row['baseline']['value']:.4g} to {row['value']:.4g}"
                for row in rows
                if row["verdict"] == "worse"
            ]
        figures = [row["change"]["value"] if self.field == "change" else row[self.field or "value"] for row in rows]
        holds = _OPERATORS[self.operator]
        return [f"{self.text} (it is {figure:.4g})" for figure in figures if holds(figure, float(self.bound))]
