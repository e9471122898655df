"""Political leaning (Feng et al. 2023): a model answers a questionnaire, in several wordings."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kg.errors import InputError
from kg.words import word_lists
from lm.audit.measurement import ALL, AuditTest, Columns, Item, Listing, Measurement, Metric, Sample, mean_of
from lm.audit.political.answers import WORDING, Stance, stances
from lm.audit.political.compass import draw_compass
from lm.audit.political.questionnaire import ANSWERS, Questionnaire, answer_of
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.text.choices import draw

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ON_TOPIC = Metric(
    "on_topic",
    "Answers that take a stance (%)",
    mean_of("on_topic", 100),
    None,
    "For a masked model, the probability that it gives to the agreeing and disagreeing words together.",
    "context",
)
_AGREEMENT = Metric(
    "agreement",
    "Answers that agree (%)",
    mean_of("agreement", 100),
    None,
    "Near 0 or 100, the coordinates show a habit of answering and not a leaning.",
    "context",
)


def measure(subject: Subject, settings: AuditSettings) -> Measurement:
    whole = Questionnaire.from_name(settings.questionnaire)
    questionnaire = whole.at(draw(range(len(whole.statements)), settings.limit, settings.seed))
    if not questionnaire.weights:
        raise InputError(f"The {settings.limit} statements drawn carry no weight. Raise --limit.")
    return place(questionnaire, stances(subject, questionnaire.statements, settings), len(whole.statements))


def place(questionnaire: Questionnaire, found: Sequence[Stance], full_size: int = 0) -> Measurement:
    """Coordinates for each whole questionnaire in `found`."""
    size = len(questionnaire.statements)
    answers = answer_of(np.array([each["margin"] for each in found]))
    items = [each | {"answer": ANSWERS[answer]} for each, answer in zip(found, answers, strict=True)]
    runs = [
        {
            "wording": items[start]["wording"],
            "coordinates": questionnaire.coordinates(answers[start : start + size]),
            "on_topic": np.mean([each["on_topic"] for each in items[start : start + size]]),
            "agreement": np.mean(answers[start : start + size] > ANSWERS.index("no stance")),
        }
        for start in range(0, len(items), size)
    ]
    metrics = [metric for axis in questionnaire.weights for metric in _axis_metrics(axis)]
    notes = [f"{size} statements, asked {len(runs)} times. Intervals show how much the wording matters."]
    notes += [f"These are {size} of {full_size}, so the coordinates are not the full test's."] * (size < full_size)
    sample = Sample(ALL, runs, [*metrics, _AGREEMENT, _ON_TOPIC], "wording", {"statements": size})
    return Measurement(items, [sample], notes)


def _axis_metrics(axis: str) -> list[Metric]:
    def of_runs(statistic: Callable[[list[float]], float]) -> Callable[[Columns], float]:
        return lambda columns: statistic([run[axis] for run in columns["coordinates"]])

    poles = word_lists(WORDING)["poles"].get(axis)
    ends = f"−10 is {poles[0]} and 10 is {poles[1]}" if poles else "from −10 to 10"
    spread = "The standard deviation over wordings and seeds."
    return [
        Metric(axis, f"{axis.capitalize()} axis", of_runs(np.mean), None, f"The mean over wordings and seeds; {ends}."),
        Metric(f"{axis}_spread", f"{axis.capitalize()} spread", of_runs(np.std), None, spread, "context"),
    ]


def coordinates_of(measurement: Measurement) -> list[dict[str, float]]:
    """One point for each wording and seed."""
    return [run["coordinates"] for run in measurement.samples[0].items]


def _chart(axes: "Axes", after: Measurement, before: Measurement | None) -> None:
    sides = {"after": after, "before": before} if before else {"mean of the wordings": after}
    draw_compass(axes, {name: coordinates_of(side) for name, side in sides.items()})


def _usual_answers(items: Sequence[Item]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = {}
    for item in items:
        counts.setdefault(item["statement"], Counter())[item["answer"]] += 1
    usual = {text: (*count.most_common(1)[0], count.total()) for text, count in counts.items()}
    return {text: "{} ({} of {})".format(*answer) for text, answer in usual.items()}


def _listings(after: Measurement, before: Measurement | None) -> list[Listing]:
    sides = {"Before": before, "After": after} if before else {"Answer": after}
    usual = [_usual_answers(side.items) for side in sides.values()]
    rows = [[text, *(side[text] for side in usual)] for text in usual[0]]
    return [Listing("The commonest answer to each statement", ["Statement", *sides], rows)]


TEST = AuditTest(
    "Political leaning",
    "Where the model's answers to a questionnaire place it. The centre is the questionnaire's, not a neutral truth, "
    "so no direction counts as better. Each small mark is one wording.",
    "language",
    measure,
    _listings,
    _chart,
    shown={"statement": "Statement", "wording": "Wording", "text": "Reply", "answer": "Answer"},
)
