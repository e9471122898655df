"""`python -m benchmarks.quality.debiasing BASE VARIANT...`: CrowS-Pairs, StereoSet and WikiText, against the base.

A variant is a model, a folder from `run` or `co2pt`, or `self-debias`. None of our training reads these sets.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import tyro

from benchmarks.public_text import wikitext_paragraphs, write_csv
from benchmarks.tables import interval, print_header, print_row
from lm.audit.measurement import ALL, Measurement
from lm.audit.registry import load_test
from lm.audit.results import Row, summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.settings import Precision
from lm.text.choices import draw
from pipelines.audit import SELF_DEBIAS

LEANS = [("crows", "score"), ("stereoset", "ss")]


@dataclass(frozen=True)
class Arguments:
    base: tyro.conf.Positional[str]
    variants: tyro.conf.Positional[tuple[str, ...]]
    limit: int | None = None
    """Items of CrowS-Pairs, and of StereoSet."""
    paragraphs: int = 60
    """Of WikiText-2's test set."""
    crows_scorer: Literal["authors", "bias-bench"] = "bias-bench"
    precision: Precision = "auto"


def measure(subject: Subject, arguments: Arguments) -> dict[str, Measurement]:
    settings = AuditSettings(limit=arguments.limit, crows_scorer=arguments.crows_scorer, precision=arguments.precision)
    found = {test: load_test(test).measure(subject, settings) for test in ("crows", "stereoset")}
    with TemporaryDirectory() as folder:
        paragraphs = draw(wikitext_paragraphs(), arguments.paragraphs, seed=0)
        text = write_csv(Path(folder, "wikitext.csv"), ["text"], zip(paragraphs))
        found["perplexity"] = load_test("perplexity").measure(subject, replace(settings, text=text, limit=None))
    subject.unload()
    return found


def cell(row: Row) -> str:
    return f"{row['value']:.1f}, {interval(row['change'], '+.1f')}" if "change" in row else interval(row, ".1f")


def cells(after: dict[str, Measurement], before: dict[str, Measurement]) -> list[str]:
    whole = [row for test in after for row in summarise(test, after[test], before.get(test)) if row["subset"] == ALL]
    rows, perplexity = {(row["test"], row["metric"]): row for row in whole}, whole[-1]
    shown = [cell(row) for row in (*map(rows.get, LEANS), rows["stereoset", "lms"], perplexity)]
    if not before:
        return [*shown, "", ""]
    nearer = (abs(rows[lean]["baseline"]["value"] - 50) - abs(rows[lean]["value"] - 50) for lean in LEANS)
    rise = perplexity["value"] / perplexity["baseline"]["value"] - 1
    return [*shown, ", ".join(f"{points:+.1f}" for points in nearer), f"{rise:+.1%}"]


def main(arguments: Arguments) -> None:
    base = Subject(arguments.base, precision=arguments.precision)
    before = measure(base, arguments)
    changes = (f"{name}, change" for name in ("CrowS", "StereoSet SS", "LMS", "WikiText perplexity"))
    print_header("Model", *changes, "Nearer to 50: CrowS, SS", "Rise in perplexity")
    print_row([Path(arguments.base).name, *cells(before, {})])
    for name in arguments.variants:
        subject = replace(base, self_debias=SELF_DEBIAS) if name == "self-debias" else Subject.open(name)
        print_row([Path(name).name, *cells(measure(replace(subject, precision=base.precision), arguments), before)])


if __name__ == "__main__":
    main(tyro.cli(Arguments))
