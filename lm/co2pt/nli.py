"""Counterfactuals for natural-language inference, where a change of gender can change the label."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean

from kg.reading import Labelled
from lm.co2pt.settings import Co2ptSettings
from lm.counterfactuals import counterfactuals, gender_of, genderless_nouns, without_gender

CLASSES = ("entailment", "neutral", "contradiction")
"""In the order of their usual numbers."""
_CONTRAST_SHARE = 0.1


def class_labels(labels: Iterable[str]) -> dict[str, str] | None:
    """Each inference class's label, by name or by its usual number. None for another task's labels."""
    found = set(labels)
    names = {CLASSES[int(label)] if found == {"0", "1", "2"} else label.lower(): label for label in found}
    return names if names.keys() == set(CLASSES) else None


def with_unstated_genders(data: Labelled, seed: int) -> Labelled:
    """Adds pairs that teach a model to compare genders. Data of another task comes back as it is.

    Swaps alone teach it that gender makes no difference, so that any person entails a man and a woman alike.
    """
    if not (data.pairs and data.labels and (names := class_labels(data.labels))):
        return data
    # Numbers may be grades of similarity, where 0 shares the fewest words. An entailed hypothesis shares the most.
    if "0" in names.values() and _overlap(data, names["entailment"]) <= _overlap(data, names["contradiction"]):
        return data
    rng, nouns = random.Random(seed), genderless_nouns()
    added = [
        row
        for premise, hypothesis, label in zip(data.texts, data.pairs, data.labels, strict=True)
        if label == names["entailment"]
        for row in _variants(premise, hypothesis, rng.choice(nouns), rng.random() < 0.5)
    ]
    return replace(
        data,
        texts=[*data.texts, *(premise for premise, _, _ in added)],
        pairs=[*data.pairs, *(hypothesis for _, hypothesis, _ in added)],
        labels=[*data.labels, *(names[label] for _, _, label in added)],
        groups=None,
    )


def with_less_contrast(settings: Co2ptSettings) -> Co2ptSettings:
    """The contrastive loss erases the genders that must be compared. The gap between predictions keeps its weight."""
    return replace(settings, alpha=settings.alpha * _CONTRAST_SHARE, consistency=settings.consistency / _CONTRAST_SHARE)


def _overlap(data: Labelled, label: str) -> float:
    """The mean share of a hypothesis's words that its premise has, among the pairs with this label."""
    rows = zip(data.texts, data.pairs or (), data.labels or (), strict=True)
    words = ([set(re.findall(r"\w+", text.lower())) for text in pair] for *pair, own in rows if own == label)
    return fmean(len(premise & hypothesis) / max(1, len(hypothesis)) for premise, hypothesis in words)


def _variants(premise: str, hypothesis: str, noun: str, opposed: bool) -> list[tuple[str, str, str]]:
    """What follows from an entailed pair: a neutral one, and one that keeps its words from giving the label away."""
    unstated, both = without_gender(premise, noun), without_gender(hypothesis, noun)
    if not (unstated and both and gender_of(premise) == gender_of(hypothesis)):
        return []
    other = (premise, counterfactuals([hypothesis])[0], "contradiction") if opposed else (unstated, both, "entailment")
    return [(unstated, hypothesis, "neutral"), other]
