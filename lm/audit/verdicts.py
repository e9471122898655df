"""What a row of results.json says, for the gate and the report alike. Imports nothing heavy."""

from typing import Any

Row = dict[str, Any]

UNDECIDED = ("too few items", "not comparable")


def got_worse(row: Row) -> bool:
    """A whole test's verdict, or a subset's that still stands after allowing for how many subsets there are."""
    return row.get("verdict") == "worse" and row.get("confirmed", row["subset"] == "all")


def figure_name(row: Row) -> str:
    """As `--fail-if` spells it."""
    subset = "" if row["subset"] == "all" else f"/{row['subset']}"
    return f"{row['test']}{subset}.{row['metric']}"
