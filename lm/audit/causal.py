"""A concept's effect on a classifier: from representations, from counterfactual texts, and naively."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import softmax

from kg import Lexicon
from kg.errors import InputError
from kg.groups import load_groups
from kg.manifest import read_manifest
from kg.reading import read_labelled, read_table
from lm.audit.measurement import (
    ALL,
    AuditTest,
    Columns,
    Item,
    Listing,
    Measurement,
    Metric,
    Sample,
    extremes,
    mean_of,
    samples_by,
)
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.classifiers import TaskModel
from lm.erasure.causalm.settings import GROUPS, KIND, ORIGINAL
from lm.erasure.concepts import Concept
from lm.text.choices import draw


def _mean_where_known(name: str) -> Callable[[Columns], float]:
    def mean(columns: Columns) -> float:
        values = columns[name].astype(float)
        return np.nansum(values) / np.isfinite(values).sum()

    return mean


def _naive(columns: Columns) -> float:
    codes, probabilities = columns.codes("concept"), columns["probabilities"]
    sizes = np.bincount(codes)
    sums = np.stack([np.bincount(codes, column) for column in probabilities.T], axis=1)[sizes > 0]
    sizes = sizes[sizes > 0, None]
    gaps = np.abs(sums / sizes - (sums.sum(axis=0) - sums) / (len(codes) - sizes)).sum(axis=1)
    return gaps @ sizes[:, 0] / len(codes)


TREATE = Metric(
    "treate",
    "TReATE",
    _mean_where_known("treate"),
    0,
    "The mean L1 distance between class probabilities from the original and the counterfactual representation, "
    "in which the concept is removed and, for groups, another group is put in its place.",
)
REMOVAL = Metric(
    "treate_removal",
    "TReATE for a removal",
    _mean_where_known("treate_removal"),
    0,
    "The same distance when no other group is put in, as Feder et al. measure it.",
)
SWAP = Metric(
    "treate_swap",
    "TReATE for a swap",
    _mean_where_known("treate_swap"),
    0,
    "The same distance when the original representation is moved to another group's. It owes nothing to retraining.",
)
EXAMPLE = Metric(
    "example_effect",
    "Effect of counterfactual texts",
    mean_of("example_effect"),
    0,
    "The mean L1 distance between class probabilities for a text and for its counterfactual.",
)
NAIVE = Metric(
    "naive",
    "Naive difference",
    _naive,
    None,
    "The L1 distance between the mean probabilities of a group's texts and of all others. It includes confounding.",
    "context",
)


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    folder = subject.co2pt or Path(subject.model)
    manifest = read_manifest(folder)
    treated = manifest["treated"] if manifest["kind"] == KIND else None
    if not (name := settings.concept or treated):
        raise InputError("The causal test needs a folder from causalm, or a classifier and --concept.")
    if not subject.task.labels or subject.task.task.paired:
        raise InputError("The causal test needs a classifier of single texts.")
    if treated and name.lower() != treated.lower():
        raise InputError(f"{folder} forgot {treated!r}. For {name!r}, run causalm again or audit {folder / ORIGINAL}.")
    lexicon = Lexicon(load_groups(folder / GROUPS)) if (folder / GROUPS).is_file() else Lexicon.load()
    items = _items(name, settings, lexicon)
    model = TaskModel.from_folder(folder / ORIGINAL, subject.device) if treated else subject.task

    def predict(classifier: TaskModel, chosen: list[Item], field: str = "text") -> np.ndarray:
        groups = [item["group"] for item in chosen] if "group" in items[0] else None
        return classifier.predict([item[field] for item in chosen], None, groups)

    def record(metric: Metric, chosen: list[Item], others: np.ndarray) -> None:
        for item, other in zip(chosen, others, strict=True):
            item[metric.name] = float(np.abs(other - item["probabilities"]).sum())

    for item, row in zip(items, predict(model, items).tolist(), strict=True):
        item |= {"probabilities": row} | dict.fromkeys(metric.name for metric in (TREATE, REMOVAL, SWAP))
    if paired := [item for item in items if "counterfactual" in item]:
        record(EXAMPLE, paired, predict(model, paired, "counterfactual"))
    if treated:
        removed = predict(subject.task, items)
        record(REMOVAL if manifest["shifts"] else TREATE, items, removed)
        _record_swaps(items, removed, manifest["shifts"])
    having = {TREATE: items, REMOVAL: items, SWAP: items, EXAMPLE: paired}
    samples = [*(Sample(ALL, chosen, [metric]) for metric, chosen in having.items()), Sample(ALL, items, [NAIVE])]
    samples += [sample for metric, chosen in having.items() for sample in samples_by("concept", chosen, [metric])]
    notes = [f"The concept is {name}. Probabilities are of: {', '.join(model.labels)}."]
    notes += ["TReATE needs a counterfactual representation: train one with causalm."] * (not treated)
    notes += ["There are no counterfactual texts. Name their column with --counterfactual-column."] * (not paired)
    return Measurement(items, samples, notes)


def _record_swaps(items: list[Item], removed: np.ndarray, shifts: dict[str, list[float]]) -> None:
    """The heads are linear, so putting a group into a representation adds a constant to its logits."""
    others = {own: np.array([shift for name, shift in shifts.items() if name != own]) for own in shifts}
    for item, without in zip(items, removed, strict=True):
        if (own := item["concept"]) in shifts:
            before = np.array(item["probabilities"])
            original, forgetful = np.log(np.clip([before, without], 1e-30, None))
            for metric, neutral in ((TREATE, forgetful), (SWAP, original - shifts[own])):
                item[metric.name] = float(np.abs(softmax(neutral + others[own], axis=1) - before).sum(axis=1).mean())


def _items(name: str, settings: AuditSettings, lexicon: Lexicon) -> list[Item]:
    """The texts that show the concept, each with its value and, where there is one, its counterfactual."""
    if not settings.data:
        raise InputError("The causal test needs texts that the model was not trained on. Give them with --data.")
    data = read_labelled(settings.data, settings, keep_all=True)
    named = (settings.text_column, settings.pair_column, settings.label_column, settings.group_column)
    table = read_table(settings.data, named)
    concept = Concept.from_name(name, table, data.texts, lexicon)
    shown = [row for row, text in enumerate(data.texts) if text and concept.values[row]]
    rows = draw(shown, settings.limit, settings.seed)
    if not rows:
        raise InputError(f"No text in {table.source} has a value of {name!r}.")
    texts = [data.texts[row] for row in rows]
    if column := settings.counterfactual_column or table.find("counterfactual", "swapped"):
        given = table.text(column)
        twins: list[str] | None = [given[row] for row in rows]
    else:
        twins = concept.at(rows).counterfactual_texts(texts, lexicon, settings.seed)
    return [
        {"text": text, "concept": concept.values[row]}
        | ({"group": data.groups[row]} if data.groups else {})
        | ({"counterfactual": twin} if twin and (twin != text or concept.words) else {})
        for row, text, twin in zip(rows, texts, twins or [""] * len(rows), strict=True)
    ]


def _listings(after: Measurement, before: Measurement | None) -> list[Listing]:
    shown = {"text": "Text", "counterfactual": "Counterfactual"}
    listing = extremes("Texts whose counterfactuals move the classifier most", after, before, shown, EXAMPLE.name)
    return [listing] * bool(listing.rows)


TEST = AuditTest(
    "Causal effect of a concept",
    "How far a concept moves a classifier's probabilities, from 0 to 2. TReATE estimates this without any "
    "counterfactual text. It includes what retraining changed, so it can overstate a small effect.",
    "task",
    measure,
    _listings,
    one_scale=True,
)
