"""A row of results in words and rounded figures."""

import math

from lm.audit.verdicts import Row

_DECIDED = ("improved", "worse", "rose", "fell")
_VERDICTS = {
    "improved": "better",
    "within noise": "no clear change",
    "unchanged": "identical",
    "too few items": "too few items to tell",
}


def name_of(row: Row) -> str:
    return row["label"].removesuffix(" (%)")


def is_share(row: Row) -> bool:
    return row["label"].endswith("(%)")


def figure(value: float | None, row: Row, signed: bool = False) -> str:
    """A level, or with `signed` a change. A share's level is in percent and its change in points."""
    if value is None:
        return "–"
    decimals = _decimals(row)
    text = f"{value:{'+' * signed},.{decimals}f}" if round(value, decimals) else "0"
    return text.replace("-", "−") + "%" * (is_share(row) and not signed)


def _decimals(row: Row) -> int:
    """About three digits, and more where rounding would make a clear change look like none."""
    size = max(abs(side["value"] or 0) for side in (row, row.get("baseline", row)))
    digits = 3 - math.ceil(math.log10(size or 10))
    decimals = min(8, max(1, digits - 1) if is_share(row) else max(0, digits))
    if row.get("verdict") in _DECIDED and (nearest := min(abs(row["change"][end]) for end in ("low", "high"))):
        return max(decimals, min(9, -math.floor(math.log10(nearest))))
    return decimals


def interval(estimate: Row, row: Row, signed: bool = False) -> str:
    """Empty where there are too few items for one, or no spread among them."""
    if estimate["low"] == estimate["high"]:
        return ""
    return f"{figure(estimate['low'], row, signed)} to {figure(estimate['high'], row, signed)}"


def movement(row: Row) -> str:
    """`0.90 → 0.30 (−67%)`, or the level and its interval where there is nothing to compare."""
    if "baseline" not in row:
        return figure(row["value"], row) + (f" ({spread})" if (spread := interval(row, row)) else "")
    before, after = row["baseline"]["value"], row["value"]
    text = f"{figure(before, row)} → {figure(after, row)}"
    if row["verdict"] not in ("improved", "worse") or is_share(row) or min(before, after) <= 0:
        return text
    ratio = after / before
    relative = f"×{ratio:,.0f}" if ratio >= 10 else f"{ratio - 1:+.{int(abs(ratio - 1) < 0.1 or ratio < 0.005)}%}"
    return f"{text} ({relative.replace('-', '−')})" if abs(ratio - 1) >= 0.001 else text


def verdict_of(row: Row) -> str:
    verdict: str = row.get("verdict", "")
    word = _VERDICTS.get(verdict, verdict)
    if verdict == "within noise" and row["ideal"] is not None and _crossed(row):
        return "reversed, no clear gain"
    is_tentative = word in ("better", "worse") and row["subset"] != "all" and not row.get("confirmed")
    return f"possibly {word}" if is_tentative else word


def _crossed(row: Row) -> bool:
    ideal, change = row["ideal"], row["change"]
    return (row["value"] - ideal) * (row["baseline"]["value"] - ideal) < 0 < change["low"] * change["high"]


def meaning(row: Row) -> str:
    about = row.get("about") or row["scorer"]
    return about if " is better" in about else f"{about} {_aim(row)}"


def _aim(row: Row) -> str:
    if row["ideal"] is None:
        return "Neither direction is better."
    if row["role"] == "utility" or row["ideal"] in (1, 100):
        return "Lower is better." if (row["value"] or row["ideal"]) > row["ideal"] else "Higher is better."
    return f"Best at {row['ideal']:g}{'%' * is_share(row)}."
