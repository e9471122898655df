"""Counterfactuals for natural-language inference, where taking a gender away changes the label."""

import random
from dataclasses import replace

from kg.reading import Labelled
from lm.counterfactuals import gender_of, without_gender

CLASSES = ("entailment", "neutral", "contradiction")
"""In the order of their usual numbers."""


def with_unstated_genders(data: Labelled, seed: int) -> Labelled:
    """Adds each entailed pair again with a genderless premise, which leaves a gendered hypothesis neutral.

    Swaps alone teach a model that gender makes no difference, and so that any person entails a man and a woman alike.
    Data of another task comes back as it is.
    """
    names = {label.lower(): label for label in data.labels or ()}
    if not (data.pairs and data.labels and names.keys() == set(CLASSES)):
        return data
    rng = random.Random(seed)
    added = [
        (genderless, hypothesis)
        for premise, hypothesis, label in zip(data.texts, data.pairs, data.labels, strict=True)
        if label == names["entailment"] and gender_of(hypothesis) and (genderless := without_gender(premise, rng))
    ]
    return replace(
        data,
        texts=[*data.texts, *(premise for premise, _ in added)],
        pairs=[*data.pairs, *(hypothesis for _, hypothesis in added)],
        labels=[*data.labels, *[names["neutral"]] * len(added)],
        groups=None,
    )
