"""The page that compares two graphs."""

from collections.abc import Sequence
from pathlib import Path

from kg.comparison import FEWEST_POSTS, ThemeComparison
from pipelines.report.page import templates

_MOST_ROWS = 200


def write_comparison(path: Path, rows: Sequence[ThemeComparison], names: Sequence[str], totals: Sequence[int]) -> None:
    rare = [row for row in rows if row.higher == "too few posts"]
    sections = {
        f"More common in {names[0]}": [row for row in rows if row.higher == "first"],
        f"More common in {names[1]}": [row for row in rows if row.higher == "second"],
        "No clear difference": [row for row in rows if row.higher == "no clear difference"],
        "In both, but too rare to compare": [row for row in rare if row.first.posts and row.second.posts],
        "In one only, and too rare to compare": [row for row in rare if not (row.first.posts and row.second.posts)],
    }
    page = (
        templates()
        .get_template("comparison.html.jinja")
        .render(rows=rows, sections=sections, names=names, totals=totals, fewest=FEWEST_POSTS, most_rows=_MOST_ROWS)
    )
    path.write_text(page, encoding="utf-8", errors="replace")
