"""Chooses tests, and runs them on a model and its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from kg.errors import InputError
from kg.manifest import read_manifest
from kg.progress import log
from lm.audit.generators import gest, winogender
from lm.audit.generators.panel import audited_graph, has_genders
from lm.audit.judges import load_judge
from lm.audit.measurement import ALL, AuditTest, Item, Measurement
from lm.audit.registry import load_test
from lm.audit.results import Row, confirm_subsets, summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import LACKS, Subject
from lm.datasets import at_hand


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
    if subject.can("next words"):
        graph = audited_graph(settings)
        public = [name for name, test in {"winogender": winogender, "gest": gest}.items() if at_hand(test.FILE)]
        has_bans = any(triple.is_binding for triple in graph.triples)
        offline = ["gaps", *["bans"] * has_bans, *offline, "knowledge", *public * has_genders(graph)]
    offline += ["chat"] * subject.can("chat")
    return (offline or ["crows", "stereoset", "seat"]) + ["perplexity"] * likely


def run_tests(
    names: Sequence[str], subject: Subject, baseline: Subject | None, settings: AuditSettings
) -> list[Outcome]:
    """A comparison that would say nothing of its cost gains the perplexity test."""
    subject, baseline = subject.weighted(settings.beta), baseline and baseline.weighted(settings.beta)
    needs = {name: need for name in names if (need := load_test(name).needs)}
    for name, need in needs.items():
        if not subject.can(need):
            raise InputError(f"The {name} test cannot run: {subject.name} {LACKS[need]}.")
    if baseline and baseline != subject.bare() and needs and not any(map(baseline.can, needs.values())):
        raise InputError(f"The baseline can take none of these tests: {baseline.name} {LACKS[needs[min(needs)]]}.")
    after = {name: _measure(name, subject, settings) for name in names}
    before = {}
    if baseline:
        compared = [name for name, need in needs.items() if baseline.can(need)]
        roles = {metric.role for name in compared for sample in after[name].samples for metric in sample.metrics}
        if compared and "utility" not in roles and subject.can("likelihood") and baseline.can("likelihood"):
            after["perplexity"] = _measure("perplexity", subject, settings)
            compared.append("perplexity")
        # One model is in memory at a time.
        subject.unload()
        before = {name: _measure(name, baseline, settings) for name in compared}
        baseline.unload()
    load_judge.cache_clear()
    outcomes = [
        Outcome(name, load_test(name), own, before.get(name), summarise(name, own, before.get(name), settings.seed))
        for name, own in after.items()
    ]
    confirm_subsets([row for outcome in outcomes for row in outcome.rows])
    return outcomes


def _measure(name: str, subject: Subject, settings: AuditSettings) -> Measurement:
    log.info("Measuring %s: %s.", name, subject.name)
    return load_test(name).measure(subject, settings)
