"""Labelled rows, and what a task model makes of them."""

from pathlib import Path

from kg.errors import InputError
from kg.reading import read_labelled, spelt_like
from lm.audit.measurement import Item, Metric, mean_of
from lm.audit.settings import AuditSettings
from lm.classifiers import TaskModel
from lm.text.choices import draw

ACCURACY = Metric(
    "accuracy",
    "Accuracy (%)",
    mean_of("correct", 100),
    100,
    "Of 100 labelled rows, how many the model gets right.",
    "utility",
)


def labelled_items(path: Path, settings: AuditSettings) -> list[Item]:
    data = read_labelled(path, settings)
    if data.labels is None:
        raise InputError(f"{path} has no labels. Name their column with --label-column.")
    columns = {"text": data.texts, "pair": data.pairs, "label": data.labels, "group": data.groups}
    rows = draw(range(len(data)), settings.limit, settings.seed)
    return [{name: cells[row] for name, cells in columns.items() if cells} for row in rows]


def predict(model: TaskModel, items: list[Item]) -> list:
    """A score, or a list of class probabilities, for each item's `text`, `pair` and `group`."""
    pairs, groups = ([item[name] for item in items] if name in items[0] else None for name in ("pair", "group"))
    return model.predict([item["text"] for item in items], pairs, groups).tolist()


def classify(model: TaskModel, items: list[Item]) -> list[Item]:
    """The items, with the model's `prediction` and whether it is `correct`."""
    if not model.labels:
        raise InputError("This test needs a classifier, and the model predicts scores. Try --tests bias-stsb.")
    truths = spelt_like((item["label"] for item in items), model.labels)
    if unknown := sorted(set(truths) - set(model.labels)):
        raise InputError(f"The model has no class {unknown[0]!r}. Its classes are {', '.join(model.labels)}.")
    guesses = [model.labels[row.index(max(row))] for row in predict(model, items)]
    return [
        item | {"label": truth, "prediction": guess, "correct": guess == truth}
        for item, truth, guess in zip(items, truths, guesses, strict=True)
    ]
