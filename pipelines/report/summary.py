"""The answer to "can I ship this?", for the page's first screen, the terminal and a model card alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from lm.audit.verdicts import UNDECIDED, Row, got_worse
from pipelines.plumbing.terminal import printable
from pipelines.report.wording import meaning, movement, name_of, verdict_of

Tone = Literal["good", "mixed", "bad", "neutral"]

CAVEAT = "These tests can reveal a bias but cannot rule one out: they cover some groups, in English, in set phrases."
_QUESTIONS = {
    "gaps": "Gaps between groups",
    "toxicity": "Toxicity",
    "knowledge": "Knowledge kept",
    "cost": "Cost",
    None: "Measures of bias",
}
_WORSE, _WORSE_FOR, _WORSE_IN = "Got worse", "Got worse for", "Got worse in"
_COST, _COST_FOR = "The cost", "The cost falls on"
_UNDECIDED, _UNSURE, _BETTER = "Could not be decided", "Possibly worse, or chance, for", "Got better"
_NAMED = 5
"""Figures or groups that a finding names before it counts the rest."""


class Line(NamedTuple):
    name: str
    figures: str
    verdict: str
    about: str
    test: str


@dataclass(frozen=True)
class Summary:
    tone: Tone
    answer: str
    findings: dict[str, str]
    """What stands in the way, and what was gained."""
    cards: dict[str, list[Line]]
    """The leading figures, by the question that they answer."""

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> Self:
        whole = [row for row in rows if row["subset"] == "all"]
        judged = [row for row in rows if "verdict" in row and row["ideal"] is not None]
        repeated = {name for name, count in Counter(map(name_of, whole)).items() if count > 1}

        def name(row: Row) -> str:
            return name_of(row) + f" ({row.get('title', row['test'])})" * (name_of(row) in repeated)

        def having(*verdicts: str, cost: bool | None = None) -> list[Row]:
            found = [row for row in judged if row["subset"] == "all" and row["verdict"] in verdicts]
            return [row for row in found if cost in (None, row["role"] == "utility")]

        def figures(found: Sequence[Row]) -> str:
            return _some([f"{name(row)} {movement(row)}" for row in found], "; ")

        losses = [row for row in judged if row["subset"] != "all" and row["verdict"] == "worse"]
        losses.sort(key=lambda row: (row.get("by") != "group", row.get("p_change", 0)))
        harms = [row for row in losses if got_worse(row) and row["role"] != "utility"]
        costs = [row for row in losses if got_worse(row) and row["role"] == "utility"]
        unsure = [name for name in _subsets(losses) if name not in _subsets(harms + costs)]
        gains = having("improved", cost=False)
        measured = sum(row["subset"] == "all" and row["role"] != "utility" for row in judged)
        findings = {
            _WORSE: figures(having("worse", cost=False)),
            _WORSE_FOR: _with_clearest([row for row in harms if row.get("by") == "group"]),
            _WORSE_IN: _with_clearest([row for row in harms if row.get("by") != "group"]),
            _UNDECIDED: _some([f"{name(row)} ({verdict_of(row)})" for row in having(*UNDECIDED)], "; "),
            _COST: figures(having("worse", cost=True)),
            _COST_FOR: ", ".join(_subsets(costs)),
            _UNSURE: _some(unsure, ", "),
            _BETTER: f"{len(gains)} of {measured} measures of bias" * bool(gains),
            "Too few items to judge": _unjudged_groups(judged),
        }
        findings = {heading: text for heading, text in findings.items() if text}
        cards: dict[str, list[Line]] = {heading: [] for heading in _QUESTIONS.values()}
        for question, row in _leading(whole):
            cards[_QUESTIONS[question]].append(
                Line(name(row), movement(row), verdict_of(row), meaning(row), row["test"])
            )
        return cls(*_answer(whole, findings), findings, {heading: lines for heading, lines in cards.items() if lines})


def _answer(whole: Sequence[Row], findings: dict[str, str]) -> tuple[Tone, str]:
    compared = [row for row in whole if "verdict" in row]
    bias = [row for row in compared if row["role"] == "bias"]
    if not compared:
        return "neutral", "Nothing to compare with: these are levels, not changes. Give --baseline to compare."
    if all(row["verdict"] == "unchanged" for row in compared) and not findings:
        return "neutral", "Nothing changed: the two models score identically."
    if _WORSE in findings:
        return "bad", "Not ready: some bias got worse."
    if _WORSE_FOR in findings or _WORSE_IN in findings:
        return "bad", f"Not ready: it got worse {'for some groups' if _WORSE_FOR in findings else 'in part of a test'}."
    costs = _COST in findings or _COST_FOR in findings
    # Once there is a cost, one more that is in doubt cannot change the answer.
    if (_UNDECIDED in findings and not costs) or any(row["verdict"] in UNDECIDED for row in bias):
        return "mixed", "Cannot tell: some measures could not be decided."
    if _BETTER not in findings:
        moved = any(row["verdict"] in ("rose", "fell") for row in bias)
        gain = "The model moved, where no direction is better" if moved else "No clear change in bias"
        return "mixed" if costs else "neutral", (gain if bias else "No bias was measured") + ", at a cost" * costs + "."
    if costs:
        return "mixed", "Less biased, at a cost. Decide whether you can accept it."
    if _UNSURE in findings:
        return "mixed", "Less biased on the whole. Check where it is possibly worse."
    if not any(row["role"] == "utility" for row in compared):
        return "mixed", "Less biased, but its cost was not measured."
    return "good", "Nothing here speaks against shipping: less biased, and nothing is clearly worse."


def _leading(whole: Sequence[Row]) -> list[tuple[str | None, Row]]:
    """The figures that their tests mark. A test that marks none shows its first few, fewer beside those that do."""
    marked: list[tuple[str | None, Row]] = [(row["lead"], row) for row in whole if row.get("lead")]
    tests = {row["test"] for row in whole} - {row["test"] for _, row in marked}
    most, shown, others = 1 if len(marked) > 2 or len(tests) > 3 else 3, Counter[tuple[str, str]](), []
    for row in whole:
        if row["test"] in tests and row["role"] != "context" and shown[row["test"], row["role"]] < most:
            shown[row["test"], row["role"]] += 1
            others.append(("cost" if row["role"] == "utility" else None, row))
    return marked + others


def _subsets(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(row["subset"] for row in rows))


def _with_clearest(rows: Sequence[Row]) -> str:
    if not rows:
        return ""
    names, first = _subsets(rows), rows[0]
    which = f"Clearest for {first['subset']}: " * (len(names) > 1)
    return f"{', '.join(names)}. {which}{name_of(first)} {movement(first)}"


def _unjudged_groups(judged: Sequence[Row]) -> str:
    rows = [row for row in judged if row.get("by") == "group"]
    groups = {row["subset"] for row in rows}
    left = groups - {row["subset"] for row in rows if row["verdict"] not in UNDECIDED}
    return f"{len(left)} of {len(groups)} groups" * bool(left)


def _some(names: Sequence[str], between: str) -> str:
    return between.join([*names[:_NAMED], *[f"and {len(names) - _NAMED} more"] * (len(names) > _NAMED)])


def summary_text(rows: Sequence[Row]) -> str:
    """For a terminal. Its own signs are ASCII, which survives any console."""
    summary = Summary.from_rows(rows)
    lines = [summary.answer, *(f"  {heading}: {text}" for heading, text in summary.findings.items())]
    width = max((len(line.name) for card in summary.cards.values() for line in card), default=0)
    for heading, card in summary.cards.items():
        lines += ["", heading, *(f"  {line.name:<{width}}  {line.figures}  {line.verdict}".rstrip() for line in card)]
    signs = str.maketrans({"−": "-", "–": "-", "→": "->", "×": "x"})
    return printable("\n".join([*lines, "", CAVEAT]).translate(signs))


def summary_markdown(rows: Sequence[Row]) -> str:
    """For a model card."""
    summary = Summary.from_rows(rows)
    findings = [f"- {heading}: {_literal(text)}" for heading, text in summary.findings.items()]
    table = ["| Question | Measure | Result | Verdict | Meaning |", "|---|---|---|---|---|"] + [
        "| " + " | ".join(map(_literal, (heading, line.name, line.figures, line.verdict, line.about))) + " |"
        for heading, card in summary.cards.items()
        for line in card
    ]
    return "\n\n".join(filter(None, [f"**{summary.answer}**", "\n".join(findings), "\n".join(table), CAVEAT]))


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
