"""`--fail-if`: conditions on the results that make an audit fail."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from kg.errors import InputError
from lm.audit.registry import known_names
from lm.audit.verdicts import UNDECIDED, Row, figure_name, got_worse

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FIGURE = r"(?P<test>[\w-]+)(?:/(?P<subset>.+?))?\.(?P<metric>[a-z]\w*?(?:_\d\.\d)?)(?:\.(?P<field>low|high|change))?"
_THRESHOLD = r"(?P<operator>[<>]=?)\s*(?P<bound>[-+]?\d*\.?\d+)"
_CONDITION = re.compile(rf"worse|{_FIGURE}(?:\s*{_THRESHOLD}|\s+worse)")


class AuditFailed(InputError):
    """A --fail-if condition holds, or cannot be decided. The results and the report are written all the same."""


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

    def check(self, tests: Sequence[str], has_baseline: bool) -> None:
        """Refuse now what would otherwise fail only after the models have run. A comparison may gain perplexity."""
        if self.needs_baseline and not has_baseline:
            raise InputError(f"--fail-if {self.text!r} needs something to compare with. Give --baseline.")
        if self.test not in (None, *tests, *["perplexity"] * has_baseline):
            raise InputError(f"--fail-if {self.text!r} needs the {self.test} test. Add it to --tests.")

    def breaches(self, results: Sequence[Row]) -> list[str]:
        """A line for each figure that meets the condition, or leaves it undecided: neither may pass."""
        rows = self._figures(results)
        if self.operator is None or self.bound is None:
            if self.test is None:
                rows += [row for row in results if row["subset"] != "all" and got_worse(row)]
            return [line for row in rows if (line := _worsening(row))]
        figures = [
            row.get("change", {}).get("value") if self.field == "change" else row[self.field or "value"] for row in rows
        ]
        return [
            f"{self.text} cannot be decided: {_why_undecided(row)}"
            if figure is None
            else f"{self.text} (it is {figure:.4g})"
            for row, figure in zip(rows, figures, strict=True)
            if figure is None or _OPERATORS[self.operator](figure, float(self.bound))
        ]

    def _figures(self, results: Sequence[Row]) -> list[Row]:
        """A condition that fits no figure is an error, not a pass."""
        offered = [row for row in results if self.test in (None, row["test"])]
        rows = [
            row
            for row in offered
            if row["subset"] == (self.subset or "all")
            and self.metric in (None, row["metric"])
            and (not self.needs_baseline or "verdict" in row)
            and (self.operator or row["ideal"] is not None)
        ]
        if not rows:
            metrics, subsets = (", ".join(dict.fromkeys(row[key] for row in offered)) for key in ("metric", "subset"))
            wanted = " compared with a baseline" * self.needs_baseline + " that can get worse" * (not self.operator)
            raise InputError(f"--fail-if {self.text!r} fits no figure{wanted}. Metrics: {metrics}. Subsets: {subsets}.")
        return rows


def _worsening(row: Row) -> str | None:
    if row["verdict"] == "worse":
        return f"{figure_name(row)} got worse: {row['baseline']['value']:.4g} to {row['value']:.4g}"
    return f"{figure_name(row)} cannot be decided: {_why_undecided(row)}" if row["verdict"] in UNDECIDED else None


def _why_undecided(row: Row) -> str:
    return "not comparable" if row.get("verdict") == "not comparable" else f"too few items ({row['n']})"
