"""The scale of an interval plot, and a test's own chart."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from lm.audit.verdicts import Row

if TYPE_CHECKING:
    from lm.audit.runner import Outcome


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        """Round numbers around the rows' intervals. A cost's ideal is out of reach, and would squeeze them."""
        ends = [
            side[end] for row in rows for side in (row, row.get("baseline", row)) for end in ("value", "low", "high")
        ]
        ends = [end for end in ends + [row["ideal"] for row in rows if row["role"] != "utility"] if end is not None]
        # A difference too small to print should not fill the plot.
        third = (max(max(ends) - min(ends), 0.05 * max(map(abs, ends))) or 1) / 3
        unit = 10 ** math.floor(math.log10(third))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= third)
        first = math.floor(min(ends) / step + 1e-9)
        last = max(first + 1, math.ceil(max(ends) / step - 1e-9))
        return cls([number * step for number in range(first, last + 1)])

    def at(self, value: float) -> str:
        return f"{8 + 84 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.1f}%"


def chart(outcome: "Outcome") -> str:
    """An SVG element. Its text is drawn as outlines, so it holds no markup of the user's."""
    if not outcome.test.chart:
        return ""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.hashsalt": outcome.name, "svg.fonttype": "path", "text.parse_math": False}):
        canvas, svg = Figure(figsize=(5.5, 5), layout="constrained"), io.StringIO()
        outcome.test.chart(canvas.subplots(), outcome.after, outcome.before)
        canvas.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + svg.getvalue().partition("<svg")[2]
