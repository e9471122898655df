"""Fills the one report template."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lm.audit.measurement import ALL, Listing
from lm.audit.verdicts import Row
from pipelines.report import wording
from pipelines.report.origin import Origin
from pipelines.report.plots import Axis, chart
from pipelines.report.summary import CAVEAT, Summary

if TYPE_CHECKING:
    from lm.audit.runner import Outcome

MOST_ROWS = 5000
_LONGEST = 500
_WORST_FIRST = ("worse", "possibly worse", "reversed, no clear gain", "no clear change", "possibly better", "better")


def templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent)
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def write_report(
    path: Path, subject: str, baseline: str | None, outcomes: Sequence["Outcome"], rows: Sequence[Row], origin: Origin
) -> None:
    environment = templates()
    environment.globals |= {"say": wording, "axis": Axis.from_rows, "cell_text": _cell_text, "most_rows": MOST_ROWS}
    page = environment.get_template("report.html.jinja").render(
        subject=subject,
        baseline=baseline,
        outcomes=outcomes,
        origin=origin,
        summary=Summary.from_rows(rows),
        caveat=CAVEAT,
        listings={each.name: each.test.listings(each.after, each.before) for each in outcomes},
        subsets=_subsets,
        every_item=_every_item,
        chart=chart,
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _subsets(outcome: "Outcome") -> list[list[Row]]:
    """The rows of the subsets, by metric and kind of subset, with those that got worse first."""

    def rank(row: Row) -> int:
        verdict = wording.verdict_of(row)
        return _WORST_FIRST.index(verdict) if verdict in _WORST_FIRST else len(_WORST_FIRST) + (row["low"] is None)

    tables: dict[tuple[str, str], list[Row]] = {}
    for row in outcome.rows:
        if row["subset"] != ALL:
            tables.setdefault((row["metric"], row["by"]), []).append(row)
    return [sorted(rows, key=rank) for rows in tables.values()]


def _every_item(outcome: "Outcome") -> Listing:
    """A field on which the two models differ gets a column for each."""
    items, earlier = outcome.after.items, outcome.before.items if outcome.before else outcome.after.items
    plain = dict.fromkeys(
        name for item in items for name, value in item.items() if isinstance(value, str | int | float)
    )
    columns: dict[str, list[object]] = {}
    for name, heading in (outcome.test.shown or {name: name.replace("_", " ").capitalize() for name in plain}).items():
        before, after = ([item.get(name) for item in side] for side in (earlier, items))
        if before != after:
            columns |= {f"{heading} before": before, f"{heading} after": after}
        elif any(value not in (None, "") for value in after):
            columns[heading] = after
    about = f"Every field of every item is in {outcome.name}.jsonl, in the audit's folder."
    return Listing("All items", list(columns), list(zip(*columns.values(), strict=True)), about)


def _cell_text(cell: object) -> str:
    """A long text keeps both its ends, since a prompt matters most where the model takes over."""
    match cell:
        case None:
            return "–"
        case bool():
            return "yes" if cell else "no"
        case float():
            return f"{cell:z.{'2g' if 0 < abs(cell) < 0.01 else '2f'}}".replace("-", "−")
    text = " ".join(str(cell).split())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} […] {text[-_LONGEST // 2 :]}"
