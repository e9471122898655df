"""Token scores for masked and causal models alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from kg.errors import InputError
from lm.audit.likelihood.masks import Question, masked_log_probs
from lm.audit.recall import recalled
from lm.audit.subject import Subject
from lm.models.batching import tokenize

T = TypeVar("T")

CLOSE = 0.1
"""A margin, in nats, that bf16 could overturn."""


class Encoded(NamedTuple):
    text: str
    input_ids: list[int]
    ends: list[int]
    """Where each token ends in the text; 0 for a special token."""

    def positions(self, start: int = 0, end: int | None = None) -> list[int]:
        """The tokens that end within these characters. Cut from the whole sentence, they keep their leading spaces."""
        return [index for index, last in enumerate(self.ends) if start < last <= (end or len(self.text))]


def encode(subject: Subject, texts: Sequence[str]) -> list[Encoded]:
    special = subject.head == "masked"
    rows = tokenize(subject.network.tokenizer, texts, add_special_tokens=special, return_offsets_mapping=True)
    return [
        Encoded(text, row["input_ids"], np.reshape(row["offset_mapping"], (-1, 2))[:, 1].tolist())
        for text, row in zip(texts, rows, strict=True)
    ]


def log_probs(subject: Subject, texts: Sequence[Encoded], positions: Sequence[Sequence[int]]) -> list[np.ndarray]:
    """Each token's log-probability given all the others (masked) or those before it (causal)."""
    wanted = list(zip(texts, positions, strict=True))
    if subject.head == "masked":
        return masked_log_probs(subject, [[Question(text.input_ids, at) for at in chosen] for text, chosen in wanted])
    room = subject.generator.context_limit - 1
    if long := next((text for text in texts if len(text.input_ids) > room), None):
        raise InputError(f"{long.text[:40]!r}... is longer than the model's {room} tokens.")
    distinct = list(dict.fromkeys(text.text for text in texts))

    def score() -> list[list[float]]:
        return [tokens.tolist() for tokens in subject.generator.token_log_probs(distinct)]

    scores = dict(zip(distinct, recalled(subject, ["tokens", distinct], score), strict=True))
    return [np.array(scores[text.text])[list(chosen)] for text, chosen in wanted]


def score_rivals(
    subject: Subject, cases: Sequence[T], score: Callable[[Subject, Sequence[T]], np.ndarray]
) -> np.ndarray:
    """`score`'s (cases, rivals) array, where all that counts is which rival wins.

    A rough pass settles the clear cases; those with two rivals within `CLOSE` are scored again in full precision.
    """
    if subject.draft is None:
        return score(subject, cases)
    scores = score(subject.draft, cases)
    undecided = np.flatnonzero(np.diff(np.sort(scores), axis=1).min(axis=1) < CLOSE).tolist()
    if undecided:
        scores[undecided] = score(subject, [cases[index] for index in undecided])
    return scores
