"""Everything that an audit leaves in its folder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.folders.scores import save_results
from pipelines.report.page import write_report

if TYPE_CHECKING:
    from lm.audit.runner import Outcome


def write_audit(folder: Path, subject: str, baseline: str | None, outcomes: Sequence["Outcome"]) -> None:
    """A file of items per test, results.json and report.html."""
    for outcome in outcomes:
        lines = "".join(json.dumps(item) + "\n" for item in outcome.item_lines())
        (folder / f"{outcome.name}.jsonl").write_text(lines, encoding="utf-8")
    save_results([row for outcome in outcomes for row in outcome.rows], folder)
    write_report(folder / "report.html", subject, baseline, outcomes)
