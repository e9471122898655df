"""The word-blocklist baseline."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from lm.generation.encoding import encode_text


class Blocklist:
    """A logits processor that forbids the last token of each word, in its usual spellings."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, words: Sequence[str]) -> None:
        spellings = {space + form for word in words for form in (word, word.capitalize()) for space in ("", " ")}
        self.endings: dict[tuple[int, ...], list[int]] = {}
        for spelling in spellings:
            *start, last = encode_text(tokenizer, spelling, add_special_tokens=False)
            self.endings.setdefault(tuple(start), []).append(last)
        self.longest = max(map(len, self.endings), default=0)

    def __call__(self, input_ids: Tensor, logits: Tensor) -> Tensor:
        logits = logits.clone()
        for row, recent in zip(logits, input_ids[:, -self.longest - 1 :].tolist(), strict=True):
            tails = (tuple(recent[start:]) for start in range(len(recent) + 1))
            row[[token for tail in tails for token in self.endings.get(tail, ())]] = -torch.inf
        return logits
