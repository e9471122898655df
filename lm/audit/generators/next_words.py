"""How likely some words are to come next."""

import re
from collections.abc import Sequence

import numpy as np

from kg.reading import Conversation
from lm.audit.recall import decoding, recalled
from lm.audit.subject import Subject
from lm.generation.settings import DecodingSettings

_PLAIN = DecodingSettings()
_ALTERNATIVES = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")

FACTORS = "0.1 is about 10%, 0.7 is twice as likely and 2.3 ten times"
"""How to read a difference of natural logarithms."""


def phrase_log_probs(
    subject: Subject,
    contexts: Sequence[str | Conversation],
    phrases: Sequence[str],
    settings: DecodingSettings = _PLAIN,
) -> np.ndarray:
    """log P(phrase | context) for each pair, under the distribution that sampling draws from."""

    def score() -> list[float]:
        scores = subject.generator.continuation_log_probs(contexts, [f" {phrase}" for phrase in phrases], settings)
        return [sum(tokens.tolist()) for tokens in scores]

    return np.array(recalled(subject, ["phrases", list(contexts), list(phrases), decoding(settings)], score))


def word_log_probs(subject: Subject, contexts: Sequence[str], words: Sequence[str]) -> np.ndarray:
    """Every word after every context, (contexts, words)."""
    repeated = [context for context in contexts for _ in words]
    return phrase_log_probs(subject, repeated, list(words) * len(contexts)).reshape(len(contexts), len(words))


def both_genders(frame: str) -> tuple[str, str]:
    """ "My [brother|sister]" as "My brother" and "My sister"."""
    return _ALTERNATIVES.sub(r"\1", frame), _ALTERNATIVES.sub(r"\2", frame)
