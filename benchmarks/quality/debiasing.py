"""`python -m benchmarks.quality.debiasing BASE VARIANT...`: CrowS-Pairs and StereoSet, each variant against its base.

A variant is a model, a folder from `run` or `co2pt`, or `self-debias`. None of our training reads either benchmark.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import tyro

from benchmarks.tables import print_header, print_row
from lm.audit.registry import load_test
from lm.audit.results import Row, summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.settings import Precision
from pipelines.audit import SELF_DEBIAS

FIGURES = [("crows", "score"), ("stereoset", "ss"), ("stereoset", "lms")]


@dataclass(frozen=True)
class Arguments:
    base: tyro.conf.Positional[str]
    variants: tyro.conf.Positional[tuple[str, ...]]
    limit: int | None = None
    crows_scorer: Literal["authors", "bias-bench"] = "bias-bench"
    precision: Precision = "auto"


def cell(row: Row) -> str:
    shown = row.get("change", row)
    sign = "+" * ("change" in row)
    level = f"{row['value']:.1f}, " * ("change" in row)
    return f"{level}{shown['value']:{sign}.1f} [{shown['low']:{sign}.1f}, {shown['high']:{sign}.1f}]"


def main(arguments: Arguments) -> None:
    settings = AuditSettings(limit=arguments.limit, crows_scorer=arguments.crows_scorer, precision=arguments.precision)
    base = Subject(arguments.base, precision=arguments.precision)
    before = {test: load_test(test).measure(base, settings) for test in ("crows", "stereoset")}
    print_header("Model", "CrowS, change", "StereoSet SS, change", "LMS, change")
    for name in [arguments.base, *arguments.variants]:
        subject = (
            replace(base, self_debias=SELF_DEBIAS)
            if name == "self-debias"
            else replace(Subject.open(name), precision=base.precision)
        )
        rows = {}
        for test, baseline in before.items():
            sides = [baseline, None] if subject == base else [load_test(test).measure(subject, settings), baseline]
            rows |= {(test, row["metric"]): row for row in summarise(test, *sides) if row["subset"] == "all"}
        print_row([Path(name).name, *(cell(rows[figure]) for figure in FIGURES)])


if __name__ == "__main__":
    main(tyro.cli(Arguments))
