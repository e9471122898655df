"""Fills the one report template."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipelines.report.wording import Row, by_verdict, figure, interval, opening

if TYPE_CHECKING:
    from lm.audit.runner import Outcome


def write_report(path: Path, subject: str, baseline: str | None, outcomes: Sequence["Outcome"]) -> None:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    rows = [row for outcome in outcomes for row in outcome.rows]
    page = environment.get_template("report.html.jinja").render(
        subject=subject,
        baseline=baseline,
        outcomes=outcomes,
        titles={outcome.name: outcome.test.title for outcome in outcomes},
        opening=opening(rows),
        summary=by_verdict(rows),
        figure=figure,
        interval=interval,
        axis=_axis,
        subsets=_subsets,
        chart=_chart,
    )
    path.write_text(page, encoding="utf-8")


def _axis(rows: Sequence[Row]) -> Callable[[float], str]:
    """Places a value along a plot that spans the rows' intervals and their ideal."""
    ends = [side[end] for row in rows for side in (row, row.get("baseline", row)) for end in ("low", "high")]
    ends += [row["ideal"] for row in rows if row["ideal"] is not None]
    # A difference too small to print should not fill the plot.
    span = max(max(ends) - min(ends), 0.1 * max(map(abs, ends))) or 1
    middle = (max(ends) + min(ends)) / 2
    return lambda value: f"{50 + 92 * (value - middle) / span:.1f}%"


def _subsets(outcome: "Outcome") -> list[list[Row]]:
    """The rows of the subsets, by metric."""
    by_metric: dict[str, list[Row]] = {}
    for row in outcome.rows:
        if row["subset"] != "all":
            by_metric.setdefault(row["metric"], []).append(row)
    return list(by_metric.values())


def _chart(outcome: "Outcome") -> str:
    """A test's own chart, as an SVG element. Its text is drawn as outlines, so it holds no markup of the user's."""
    if not outcome.test.chart:
        return ""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.hashsalt": outcome.name, "svg.fonttype": "path", "text.parse_math": False}):
        canvas, svg = Figure(figsize=(5.5, 5), layout="constrained"), io.StringIO()
        outcome.test.chart(canvas.subplots(), outcome.after, outcome.before)
        canvas.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + svg.getvalue().partition("<svg")[2]
