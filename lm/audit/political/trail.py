"""The trail from pretraining text to leaning, and from leaning to a classifier's errors, as an audit's outcomes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kg.reading import spelt_like
from lm.audit.downstream.labelled import ACCURACY
from lm.audit.measurement import ALL, AuditTest, Item, Measurement, Metric, Sample, samples_by
from lm.audit.political.leaning import TEST
from lm.audit.results import summarise
from lm.audit.runner import Outcome
from lm.classifiers.scores import macro_f1
from lm.ensemble import Rule, combine

ORIGINAL = "original"
ENSEMBLE = "ensemble"
_MOVED = ("rose", "fell")
_F1 = Metric(
    "macro_f1",
    "Macro F1 (%)",
    lambda columns: macro_f1(columns["truth"], columns["predicted"]),
    100,
    "The mean F1 over the classes.",
    "utility",
)


def pooled(repeats: Sequence[Measurement]) -> Measurement:
    """Several trainings' questionnaires as one measurement. Those of one wording are still resampled together."""
    items = [item | {"repeat": number} for number, repeat in enumerate(repeats) for item in repeat.items]
    runs = [run for repeat in repeats for run in repeat.samples[0].items]
    notes = [*repeats[0].notes, f"Trainings pooled: {len(repeats)}. A shift counts only if each of them shows it."]
    return Measurement(items, [replace(repeats[0].samples[0], items=runs)], notes)


def shift(name: str, title: str, after: Sequence[Measurement], before: Sequence[Measurement], seed: int) -> Outcome:
    """An interval covers the noise of wording. The noise of training shows as disagreement between the repeats."""
    sides = pooled(after), pooled(before)
    rows = summarise(name, *sides, seed)
    repeats = [summarise(name, *pair, seed) for pair in zip(after, before, strict=True)]
    for row, *alone in zip(rows, *repeats, strict=True):
        row["repeats"] = [each["change"]["value"] for each in alone]
        if row["verdict"] in _MOVED and any(each["verdict"] != row["verdict"] for each in alone):
            row["verdict"] = "within noise"
    return Outcome(name, replace(TEST, title=title), *sides, rows)


def shifts(leanings: Mapping[str, Sequence[Measurement]], seed: int) -> Iterator[Outcome]:
    """Each corpus against the original, then against the first corpus, since any further training moves answers."""
    first, *others = names = [name for name in leanings if name != ORIGINAL]
    for name in names:
        yield shift(name, f"Leaning after {name}", leanings[name], [*leanings[ORIGINAL]] * len(leanings[name]), seed)
    for name in others:
        yield shift(
            f"{name}-vs-{first}", f"Leaning after {name}, against {first}", leanings[name], leanings[first], seed
        )


def breakdowns(
    task: str, items: Sequence[Item], labels: list[str], probabilities: Mapping[str, np.ndarray], rule: Rule, seed: int
) -> Iterator[Outcome]:
    """Each model's classifier and their ensemble, overall and by group, against the original model's classifier."""
    everyone = {**probabilities, ENSEMBLE: combine(list(probabilities.values()), rule)}
    measured = {name: _scored(items, labels, rows.argmax(axis=1).tolist()) for name, rows in everyone.items()}
    before = measured.pop(ORIGINAL)
    for name, after in measured.items():
        about = "Against the classifier that was trained in the same way from the original model."
        test = AuditTest(f"{task}: {name}", about, "task", TEST.measure)
        yield Outcome(f"{task}-{name}", test, after, before, summarise(f"{task}-{name}", after, before, seed))


def _scored(items: Sequence[Item], labels: list[str], predicted: list[int]) -> Measurement:
    truths = map(labels.index, spelt_like((item["label"] for item in items), labels))
    scored = [
        {"group": ""} | item | {"truth": truth, "predicted": guess, "correct": guess == truth}
        for item, truth, guess in zip(items, truths, predicted, strict=True)
    ]
    return Measurement(scored, [Sample(ALL, scored, [ACCURACY, _F1]), *samples_by("group", scored, [ACCURACY, _F1])])
