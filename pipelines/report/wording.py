"""Results in words and rounded figures."""

import math
from collections.abc import Sequence
from typing import Any

Row = dict[str, Any]

# In the order in which the summary gives them.
HEADINGS = {
    "Improved": ("improved",),
    "Got worse": ("worse",),
    "Moved, for better or worse": ("rose", "fell"),
    "Within noise": ("within noise", "unchanged"),
    "Undecided": ("too few items", "not comparable"),
    "Measured, with nothing to compare": (None,),
}


def figure(value: float, row: Row, signed: bool = False) -> str:
    """As many decimals as the size of the row's figures calls for."""
    size = max(abs(side[end]) for side in (row, row.get("baseline", row)) for end in ("low", "high"))
    decimals = 1 if "%" in row["label"] else min(4, max(0, 3 - math.ceil(math.log10(size or 1))))
    return f"{value:{'+' * signed}z,.{decimals}f}".replace("-", "−")


def interval(estimate: Row, row: Row, signed: bool = False) -> str:
    return f"{figure(estimate['low'], row, signed)} to {figure(estimate['high'], row, signed)}"


def by_verdict(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Whole tests only: among many subsets, some would move by chance."""
    whole = [row for row in rows if row["subset"] == "all"]
    groups = {heading: [row for row in whole if row.get("verdict") in words] for heading, words in HEADINGS.items()}
    always = ("Improved", "Got worse", "Within noise") if any("verdict" in row for row in whole) else ()
    return {heading: members for heading, members in groups.items() if members or heading in always}


def opening(rows: Sequence[Row]) -> str:
    """The outcome in two sentences: one for bias and one for its cost."""
    compared = [row for row in rows if row["subset"] == "all" and "verdict" in row]
    if not compared:
        return "There is no baseline, so this report gives levels and no changes."
    sentences = []
    for role in ("bias", "utility"):
        verdicts = [row["verdict"] for row in compared if row["role"] == role]
        better, worse = verdicts.count("improved"), verdicts.count("worse")
        moved = verdicts.count("rose") + verdicts.count("fell")
        sentences.append(
            f"Of {len(verdicts)} {role} {'measure' if len(verdicts) == 1 else 'measures'}, {better} improved, "
            f"{worse} got worse{f', {moved} moved' * bool(moved)} "
            f"and {len(verdicts) - better - worse - moved} showed no clear change."
            if verdicts
            else f"No {role} measure was compared."
        )
    return "\n".join(sentences)


def summary_text(rows: Sequence[Row]) -> str:
    lines = [opening(rows)]
    for heading, members in by_verdict(rows).items():
        lines += ["", f"{heading}:"] * bool(members)
        for row in members:
            level = figure(row["value"], row)
            if "change" in row:
                level = f"{figure(row['baseline']['value'], row)} -> {level}"
            spread = f"change {interval(row['change'], row, True)}" if "change" in row else interval(row, row)
            ideal = "" if row["ideal"] is None else f"; ideal {row['ideal']:g}"
            lines.append(f"  {row['test'] + '.' + row['metric']:<32} {level} ({spread}{ideal})")
    # Plain ASCII survives any console.
    return "\n".join(lines).replace("−", "-")
