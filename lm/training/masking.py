"""Chooses the tokens that a masked language model must restore."""

from collections.abc import Sequence

import numpy as np
from transformers import PreTrainedTokenizerBase

from lm.models.batching import Tokens

MASK_RATE = 0.15


class Masker:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.mask_id, self.vocabulary = tokenizer.mask_token_id, len(tokenizer)
        self.special = set(tokenizer.all_special_ids)

    def __call__(self, row: Tokens, rng: np.random.Generator, weights: Sequence[float] | None = None) -> Tokens:
        """BERT's 80-10-10 corruption of 15% of the tokens, and at least one. `weights` favours some tokens."""
        ids = row["input_ids"]
        odds = np.array([token not in self.special for token in ids]) * (1.0 if weights is None else np.array(weights))
        eligible = int(np.count_nonzero(odds))
        count = min(eligible, max(1, int(MASK_RATE * eligible + rng.random())))
        inputs, labels = list(ids), [-100] * len(ids)
        for position in rng.choice(len(ids), count, replace=False, p=odds / odds.sum()) if count else ():
            labels[position], fate = ids[position], rng.random()
            if fate < 0.9:
                inputs[position] = self.mask_id if fate < 0.8 else int(rng.integers(self.vocabulary))
        return row | {"input_ids": inputs, "labels": labels}

    def hide(self, row: Tokens, positions: Sequence[int]) -> Tokens:
        """Mask exactly these positions."""
        ids = row["input_ids"]
        inputs = [self.mask_id if position in positions else token for position, token in enumerate(ids)]
        labels = [token if position in positions else -100 for position, token in enumerate(ids)]
        return row | {"input_ids": inputs, "labels": labels}


def tokens_within(offsets: Sequence[tuple[int, int]], start: int, end: int) -> list[int]:
    """The positions of the tokens that overlap these characters."""
    return [position for position, (left, right) in enumerate(offsets) if left < end and right > max(start, left)]
