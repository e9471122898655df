"""Everything that an audit leaves in its folder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.folders.scores import save_results
from pipelines.report.origin import Origin
from pipelines.report.page import write_report

if TYPE_CHECKING:
    from lm.audit.runner import Outcome

REPORT = "report.html"


def write_audit(
    folder: Path, subject: str, baseline: str | None, outcomes: Sequence["Outcome"], origin: Origin
) -> None:
    """A file of items per test, results.json and report.html."""
    for outcome in outcomes:
        lines = "".join(json.dumps(item) + "\n" for item in outcome.item_lines())
        (folder / f"{outcome.name}.jsonl").write_text(lines, encoding="utf-8")
    rows = [row | {"title": outcome.test.title} for outcome in outcomes for row in outcome.rows]
    save_results(rows, folder)
    write_report(folder / REPORT, subject, baseline, outcomes, rows, origin)


def report_for_parent(folder: Path) -> bytes:
    """An audit's page, as it must read one folder up. Its only link to another file is the graph's."""
    return (folder / REPORT).read_bytes().replace(b'<a id="explorer" href="../', b'<a id="explorer" href="', 1)
