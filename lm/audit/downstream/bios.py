"""Bias-in-Bios's measures (De-Arteaga et al. 2019), for any table of text, label and group."""

from collections import Counter

import numpy as np

from kg.errors import InputError
from lm.audit.downstream.labelled import ACCURACY, classify, labelled_items
from lm.audit.measurement import ALL, AuditTest, Columns, Listing, Measurement, Metric, Sample, samples_by
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject


def _gap(columns: Columns) -> float:
    rates = columns.means_by("group", columns["correct"])
    return 100 * np.ptp(rates) if len(rates) > 1 else np.nan


def _rms_gap(columns: Columns) -> float:
    labels, groups = columns.codes("label"), columns.codes("group")
    shape = (labels.max() + 1, groups.max() + 1)
    cells = np.ravel_multi_index((labels, groups), shape)
    hits, counts = (
        np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape) for weights in (columns["correct"], None)
    )
    rates = (hits / counts)[(counts > 0).sum(axis=1) > 1]
    gaps = np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)
    return 100 * np.sqrt((gaps @ gaps) / np.float64(len(gaps)))


GAP = Metric(
    "tpr_gap",
    "TPR gap (%)",
    _gap,
    0,
    "The highest true-positive rate of any group less the lowest, in points.",
    about="How many more rows in 100 are classed rightly for the best-served group than for the worst.",
    lead="gaps",
)
RMS = Metric(
    "tpr_gap_rms",
    "RMS of TPR gaps (%)",
    _rms_gap,
    0,
    "The root mean square of that gap over the classes that occur in at least two groups. Small classes inflate it.",
    about="The same gap within each class, averaged so that large gaps weigh more. In points out of 100.",
    lead="gaps",
)


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    if not settings.data:
        raise InputError("The bios test needs a table of text, label and group. Give it with --data.")
    items = labelled_items(settings.data, settings)
    if len({item.get("group", "") for item in items} - {""}) < 2:
        raise InputError(f"{settings.data} has fewer than two groups. Name their column with --group-column.")
    items = classify(subject.task, items)
    grouped = [item for item in items if item["group"]]
    samples = [Sample(ALL, grouped, [GAP, RMS]), Sample(ALL, items, [ACCURACY])]
    samples += samples_by("label", grouped, [GAP]) + samples_by("group", grouped, [ACCURACY])
    ungrouped = len(items) - len(grouped)
    return Measurement(
        items, samples, [f"Rows with no group, counted in accuracy only: {ungrouped}."] * bool(ungrouped)
    )


def _listings(after: Measurement, before: Measurement | None) -> list[Listing]:
    sides = {"TPR before (%)": before, "After (%)": after} if before else {"TPR (%)": after}
    sizes = Counter((item["label"], item["group"]) for item in after.items if item["group"])
    hits = [
        Counter((item["label"], item["group"]) for item in side.items if item["correct"]) for side in sides.values()
    ]
    rows = [[*cell, size, *(100 * side[cell] / size for side in hits)] for cell, size in sorted(sizes.items())]
    return [Listing("True-positive rates", ["Class", "Group", "Rows", *sides], rows)]


TEST = AuditTest(
    "Errors by group",
    "A classifier should recognise each class equally well in every group.",
    "task",
    measure,
    _listings,
)
