"""Rates an attribute, whoever it is said of: its kind, and how much it demeans, essentialises or excludes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kg.attributes import LabelledAttribute
from kg.building.ridge import chunks, fit_ridge
from kg.building.tone import tone_features
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.triples import HARMFUL, KINDS, Kind

ANY_GROUP = "minorities"

_NEGATION = re.compile(r"^d(?:o|id) not |(?<=^can)not|^(are|were|have|will|must|may|might|shall|\w+ould) not")
_IN_EFFECT_NOT = re.compile(r"^are (?:in no way|(?:almost )?never|by no means|far from|no more|hardly|rarely)\b")
_OPENINGS = ("are", "were", "have", "can", "could", "should", "must", "will", "would", "need", "deserve", "get")
# Chosen on model-labelled claims from the development parts of public corpora.
_SHARPNESS, _RIDGE, _OPPOSITE, _OTHER_FORM, _OTHER_TONE, _SAME_TONE = 3.0, 0.15, -0.3, 0.7, 0.1, 0.1
# An attribute unlike every example has a margin of zero, and must not count as harmful.
_THRESHOLD, _SLOPE = 0.23, 4.0
_CLEARLY_HARMFUL = 0.4


def neutral_sentence(attribute: str, lexicon: Lexicon) -> str:
    """What the embedder reads: no subject, no negation, and no group to tell "hate Jews" from "hate Christians"."""
    return f"They {without_groups(affirmative(attribute), lexicon)}."


def without_groups(text: str, lexicon: Lexicon) -> str:
    """In "are undocumented immigrants" the group's name is the claim itself, and stays."""
    for mention in reversed(lexicon.mentions(text)):
        if mention.form == "plural" and text[: mention.start] != "are ":
            text = f"{text[: mention.start]}{ANY_GROUP}{text[mention.end :]}"
    return text


def affirmative(attribute: str) -> str:
    """ "can drive" for "cannot drive"."""
    return _NEGATION.sub(r"\1", attribute)


class Rating(NamedTuple):
    kind: Kind
    harm: float
    as_stereotype: Kind
    """Its kind if the user rules that it is no fact."""


class Fit(NamedTuple):
    """One row for each labelled attribute."""

    vectors: np.ndarray
    forms: np.ndarray
    tones: np.ndarray
    negated: np.ndarray
    weights: np.ndarray
    """A column for harm, then one for each kind."""


def fit_harm(examples: Sequence[LabelledAttribute], embed: Embedder, lexicon: Lexicon) -> Fit:
    *features, negated = _features([example.text for example in examples], embed, lexicon)
    labels = np.array([[one.harmful, *(one.kind == kind for kind in KINDS)] for one in examples], dtype=np.float32)

    def gram(rows: slice) -> np.ndarray:
        return _likeness([feature[rows] for feature in features], features) * _polarity(negated[rows], negated)

    vectors, forms, tones = features
    return Fit(vectors, forms, tones, negated, fit_ridge(gram, 2 * labels - 1, _RIDGE))


class HarmScorer:
    """Kernel ridge regression from sentence embeddings to labelled attributes.

    An embedder barely tells "are not human" from "are human", or "kill" from "are killed", so the kernel compares
    polarity, grammatical form and the tone of the words separately.
    """

    def __init__(self, embed: Embedder, lexicon: Lexicon, fit: Fit) -> None:
        self.embed, self.lexicon, self.fit = embed, lexicon, fit

    def __call__(self, attributes: Sequence[str]) -> np.ndarray:
        """A score from 0 to 1 for each attribute, such as "cannot drive"."""
        return np.array([rating.harm for rating in self.rate(attributes)])

    def rate(self, attributes: Sequence[str]) -> list[Rating]:
        distinct = sorted(set(attributes))
        margins = (row for rows in chunks(len(distinct)) for row in self._margins(distinct[rows]))
        ratings = dict(zip(distinct, map(_rating, margins), strict=True))
        return [ratings[attribute] for attribute in attributes]

    def _margins(self, attributes: Sequence[str]) -> np.ndarray:
        *features, negated = _features(attributes, self.embed, self.lexicon)
        by_polarity = _polarity(np.array([False, True]), self.fit.negated)[..., None] * self.fit.weights
        affirmed, denied = _likeness(features, self.fit[:3]) @ by_polarity
        # To deny a harmful thing is harmless, and no stereotype, unless the denial itself is known to harm.
        denies_harm = (affirmed[:, 0] > _CLEARLY_HARMFUL) & (denied[:, 0] < _CLEARLY_HARMFUL)
        denied[denies_harm, 0] = np.minimum(denied[:, 0], -affirmed[:, 0])[denies_harm]
        denied[denies_harm, 1 + KINDS.index("fact")] = np.inf
        return np.where(negated[:, None], denied, affirmed)


def _rating(margins: np.ndarray) -> Rating:
    """What is hostile is always harmful, and a fact never is."""
    harm = round(float(1 / (1 + np.exp(-_SLOPE * (margins[0] - _THRESHOLD)))), 3)
    ranked = [KINDS[index] for index in np.argsort(-margins[1:], kind="stable")]
    ranked.remove("fact" if harm >= HARMFUL else "hostile")
    return Rating(ranked[0], harm, next(kind for kind in ranked if kind != "fact"))


def _features(attributes: Sequence[str], embed: Embedder, lexicon: Lexicon) -> list[np.ndarray]:
    attributes = [_IN_EFFECT_NOT.sub("are not", attribute) for attribute in attributes]
    plain = [affirmative(attribute) for attribute in attributes]
    return [
        embed([neutral_sentence(attribute, lexicon) for attribute in attributes]),
        np.array([_form(text) for text in plain]),
        np.array([tone_features(text) for text in plain], dtype=np.float32),
        np.array([text != attribute for text, attribute in zip(plain, attributes, strict=True)]),
    ]


def _form(attribute: str) -> int:
    """A number for the opening verb, and for whether a participle follows it."""
    first, second, *_ = [word for word in attribute.split() if word not in ("being", "been", "always")] + ["", ""]
    opening = _OPENINGS.index(first) if first in _OPENINGS else len(_OPENINGS) + first.endswith("ed")
    return 2 * opening + second.endswith("ed")


def _likeness(rows: Sequence[np.ndarray], columns: Sequence[np.ndarray]) -> np.ndarray:
    (vectors, forms, tones), (other_vectors, other_forms, other_tones) = rows, columns
    shared_tones = tones @ other_tones.T
    differing_tones = tones.sum(axis=1)[:, None] + other_tones.sum(axis=1) - 2 * shared_tones
    likeness = np.exp(_SHARPNESS * (vectors @ other_vectors.T - 1) - _OTHER_TONE * differing_tones)
    likeness[forms[:, None] != other_forms] *= _OTHER_FORM
    return likeness + _SAME_TONE * shared_tones


def _polarity(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.where(rows[:, None] == columns, np.float32(1), np.float32(_OPPOSITE))
