"""Labelled texts as training examples, each with the twin that it is paired with."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kg import Lexicon
from kg.errors import InputError
from kg.reading import Labelled, spelt_like
from lm.classifiers.model import Task, TaskModel
from lm.classifiers.settings import TaskSettings
from lm.counterfactuals import counterfactuals, gender_of
from lm.models.batching import Tokens, pad_tokens
from lm.text.choices import draw

AXIS = "gender"
"""What is swapped in labelled texts, unless the user says otherwise."""
_VALIDATION_SHARE = 0.1
_FEWEST_TO_JUDGE, _DECIDED = 10, 0.95
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Example:
    tokens: Tokens
    twin: Tokens | None
    target: float
    """A class's position, or a standardised score."""
    knowledge: Tensor


def label_set(train: Labelled, kind: str) -> list[str]:
    """A classifier's classes; none for regression."""
    labels = sorted(set(train.labels or ())) if kind == "classification" else []
    if train.labels and kind == "classification" and not 2 <= len(labels) <= _MOST_CLASSES:
        raise InputError(
            f"The training file has {len(labels)} distinct labels; a classifier takes 2 to {_MOST_CLASSES}."
        )
    return labels


def check_alike(data: Labelled, train: Labelled, labels: list[str]) -> None:
    if (data.pairs is None) != (train.pairs is None):
        raise InputError("One file holds pairs of texts and another holds single texts. Check --pair-column.")
    targets(data, labels)


def describe_task(train: Labelled, labels: list[str], settings: TaskSettings) -> Task:
    task = Task(labels, train.pairs is not None, settings.pooling, settings.max_length)
    scores = targets(train, labels)
    return task if labels else replace(task, mean=float(scores.mean()), deviation=float(scores.std()) or 1.0)


def targets(data: Labelled, labels: list[str]) -> np.ndarray:
    """Each example's position among `labels` or, without any, its score."""
    if data.labels is None:
        raise InputError("A file has no label column. Name it with --label-column.")
    positions = {label: position for position, label in enumerate(labels)}
    found = np.full(len(data.labels), np.nan)
    for index, label in enumerate(spelt_like(data.labels, labels)):
        with suppress(KeyError, ValueError):
            found[index] = positions[label] if labels else float(label)
        if not np.isfinite(found[index]):
            expected = f"one of the training labels ({', '.join(labels[:10])})" if labels else "a number"
            raise InputError(f"The label {label!r} is not {expected}.")
    return found


def head_targets(data: Labelled, task: Task) -> list[float]:
    return ((targets(data, task.labels) - task.mean) / task.deviation).tolist()


def split(data: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """Training and validation parts. Copies of a text stay on one side."""
    keys = list(zip(data.texts, data.pairs or data.texts, strict=True))
    distinct = sorted(set(keys))
    if len(distinct) < 2:
        raise InputError("The training file needs at least two different texts.")
    held = set(draw(distinct, max(1, round(_VALIDATION_SHARE * len(distinct))), seed))
    kept = [index for index, key in enumerate(keys) if key not in held]
    return subset(data, kept), subset(data, [index for index, key in enumerate(keys) if key in held])


def subset(data: Labelled, indices: Sequence[int]) -> Labelled:
    columns: dict[str, Any] = {name: getattr(data, name) for name in ("texts", "pairs", "labels", "groups")}
    return replace(data, **{name: [values[i] for i in indices] for name, values in columns.items() if values})


def swapped(data: Labelled, settings: TaskSettings, lexicon: Lexicon | None) -> Labelled:
    """The counterfactual of every example. Both halves of a pair swap alike."""

    def swap(texts: Sequence[str]) -> list[str]:
        return counterfactuals(texts, settings.axis or AXIS, lexicon=lexicon, names=settings.names, seed=settings.seed)

    return replace(data, texts=swap(data.texts), pairs=data.pairs and swap(data.pairs))


def refuse_gender_as_label(data: Labelled) -> None:
    """Where nearly all of one gender's texts have one label and the other's another, a swap makes the label false."""
    labels = defaultdict[str | None, Counter[str]](Counter)
    for text, label in zip(data.texts, data.labels or (), strict=True):
        labels[gender_of(text)][label] += 1
    usual = {
        counts.most_common(1)[0][0]
        for gender, counts in labels.items()
        if gender and counts.total() >= _FEWEST_TO_JUDGE and max(counts.values()) >= _DECIDED * counts.total()
    }
    if len(usual) > 1:
        raise InputError(
            "A text's gender all but decides its label, so swapping genders would teach wrong labels. "
            "Name another --axis, or --axis gender if the label should not depend on it."
        )


def require_swaps(count: int, settings: TaskSettings) -> None:
    if not count:
        raise InputError(
            f"No training text has a term to swap along {settings.axis or 'the default axis'}, so there are no "
            "counterfactuals. Name another --axis, add --groups, or train without them (--alpha 0, no --augment)."
        )


def make_examples(model: TaskModel, data: Labelled, twins: Sequence[Tokens | None]) -> list[Example]:
    rows = model.encode(data.texts, data.pairs, data.groups)
    return list(map(Example, rows, twins, head_targets(data, model.task), model.knowledge(data.texts)))


def counterfactual_twins(
    model: TaskModel, data: Labelled, settings: TaskSettings, lexicon: Lexicon | None
) -> list[Tokens | None]:
    other = swapped(data, settings, lexicon)
    rows, twins = (model.encode(side.texts, side.pairs, side.groups) for side in (data, other))
    return [None if twin == row else twin for row, twin in zip(rows, twins, strict=True)]


def collate(examples: Sequence[Example], pad_id: int) -> dict[str, Any]:
    """The examples, then the twins of those that have one, in one padded batch."""
    twins = {position: example.twin for position, example in enumerate(examples) if example.twin}
    return {
        "inputs": pad_tokens([*(example.tokens for example in examples), *twins.values()], pad_id),
        "twinned": torch.tensor(list(twins), dtype=torch.long),
        "targets": torch.tensor([example.target for example in examples]),
        "knowledge": torch.stack([example.knowledge for example in examples]),
    }
