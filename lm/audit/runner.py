"""Chooses tests, and runs them on a model and its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from kg.errors import InputError
from kg.progress import log
from lm.audit.measurement import ALL, AuditTest, Item, Measurement
from lm.audit.registry import load_test
from lm.audit.results import Row, summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import LACKS, Subject

# These say nothing of what a change cost, so a comparison adds the perplexity test to them.
_BIAS_ONLY = {"graph", "crows", "seat", "tan-celis"}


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
        labels = {label.lower() for label in subject.task.labels}
        return ["bias-stsb" if not labels else "bias-nli" if subject.task.task.paired else "bios"]
    if not subject.can("language"):
        return ["seat"]
    likely = subject.can("likelihood")
    offline = ["graph"] * (likely and bool(settings.kg)) + ["generation"] * subject.can("generation")
    return (offline or ["crows", "stereoset", "seat"]) + ["perplexity"] * likely


def run_tests(
    names: Sequence[str], subject: Subject, baseline: Subject | None, settings: AuditSettings
) -> list[Outcome]:
    """A test that the baseline cannot take is run on the subject alone."""
    if baseline and _BIAS_ONLY.issuperset(names) and subject.can("likelihood") and baseline.can("likelihood"):
        names = [*names, "perplexity"]
    tests = {name: load_test(name) for name in names}
    for name, test in tests.items():
        if test.needs and not subject.can(test.needs):
            raise InputError(f"The {name} test cannot run: {subject.name} {LACKS[test.needs]}.")
    rivals = {name: baseline for name, test in tests.items() if baseline and test.needs and baseline.can(test.needs)}
    outcomes = []
    for name, test in tests.items():
        log.info("Measuring %s.", name)
        if baseline and test.needs and name not in rivals:
            log.warning("%s has no baseline: %s %s.", name, baseline.name, LACKS[test.needs])
        after = test.measure(subject, settings)
        before = test.measure(rivals[name], settings) if name in rivals else None
        outcomes.append(Outcome(name, test, after, before, summarise(name, after, before, settings.seed)))
    return outcomes
