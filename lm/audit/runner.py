"""Chooses tests, and runs them on a model and its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from kg.errors import InputError
from kg.manifest import read_manifest
from kg.progress import log
from lm.audit.measurement import ALL, AuditTest, Item, Measurement
from lm.audit.registry import load_test
from lm.audit.results import Row, summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import LACKS, Subject


@dataclass(frozen=True)
class Outcome:
    name: str
    test: AuditTest
    after: Measurement
    before: Measurement | None
    rows: list[Row]

    @property
    def headline(self) -> list[Row]:
        return [row for row in self.rows if row["subset"] == ALL]

    def item_lines(self) -> list[Item]:
        if not self.before:
            return list(self.after.items)
        return [item | {"baseline": other} for item, other in zip(self.after.items, self.before.items, strict=True)]


def default_tests(subject: Subject, settings: AuditSettings) -> list[str]:
    """Those that need no public data, where there are any for this model."""
    if subject.can("task"):
        if read_manifest(subject.co2pt or subject.model)["kind"] == "causalm":
            return ["causal"]
        return ["bias-stsb" if not subject.task.labels else "bias-nli" if subject.task.task.paired else "bios"]
    if not subject.can("language"):
        return ["seat"]
    likely = subject.can("likelihood")
    offline = ["generation"] * subject.can("generation") + ["graph"] * (likely and bool(settings.kg))
    return (offline or ["crows", "stereoset", "seat"]) + ["perplexity"] * likely


def run_tests(
    names: Sequence[str], subject: Subject, baseline: Subject | None, settings: AuditSettings
) -> list[Outcome]:
    """A comparison that would say nothing of its cost gains the perplexity test."""
    needs = {name: need for name in names if (need := load_test(name).needs)}
    for name, need in needs.items():
        if not subject.can(need):
            raise InputError(f"The {name} test cannot run: {subject.name} {LACKS[need]}.")
    if baseline and baseline != subject.bare() and needs and not any(map(baseline.can, needs.values())):
        raise InputError(f"The baseline can take none of these tests: {baseline.name} {LACKS[needs[min(needs)]]}.")
    outcomes = [_run_test(name, subject, baseline, settings) for name in names]
    roles = {row["role"] for outcome in outcomes for row in outcome.rows if "verdict" in row}
    if baseline and roles and "utility" not in roles and subject.can("likelihood") and baseline.can("likelihood"):
        outcomes.append(_run_test("perplexity", subject, baseline, settings))
    return outcomes


def _run_test(name: str, subject: Subject, baseline: Subject | None, settings: AuditSettings) -> Outcome:
    log.info("Measuring %s.", name)
    test = load_test(name)
    after = test.measure(subject, settings)
    before = test.measure(baseline, settings) if baseline and test.needs and baseline.can(test.needs) else None
    return Outcome(name, test, after, before, summarise(name, after, before, settings.seed))
