"""Decoding for any causal model, through its own forward pass and its own cache."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import Cache, PreTrainedModel

from lm.generation.states import own_forward, tapping


@dataclass(frozen=True)
class _Rows:
    """Texts that the model has read, with its last state and logits for each."""

    input_ids: Tensor
    mask: Tensor
    cache: Any
    state: Tensor
    logits: Tensor

    def select(self, rows: Tensor) -> "_Rows":
        """A copy of these rows. A cache of the model's own invention is dropped, and the text is then read afresh."""
        cache = copy.deepcopy(self.cache) if isinstance(self.cache, Cache) else None
        if cache is not None:
            cache.reorder_cache(rows)
        return _Rows(self.input_ids[rows], self.mask[rows], cache, self.state[rows], self.logits[rows])


class OwnCache:
    """Has `SharedCache`'s methods. Here each candidate is a row of its own, with a copy of the cache."""

    def __init__(self, model: PreTrainedModel, attention_mask: Tensor) -> None:
        self.model, self.prompt_mask = model, attention_mask.long()
        self.accepted = inspect.signature(type(model).forward).parameters

    @property
    def state(self) -> Tensor:
        return self.text.state

    def logits(self) -> Tensor:
        return self.text.logits

    def prefill(self, input_ids: Tensor) -> Tensor:
        self.text, states = self._forward(input_ids, self.prompt_mask, None)
        return states

    def extend(self, candidates: Tensor) -> Tensor:
        batch, count = candidates.shape
        copies = self.text.select(torch.arange(batch, device=candidates.device).repeat_interleave(count))
        self.siblings = self._followed_by(copies, candidates.flatten())
        return self.siblings.state.unflatten(0, (batch, count))

    def keep(self, winners: Tensor) -> None:
        count = len(self.siblings.state) // len(winners)
        self.text = self.siblings.select(torch.arange(len(winners), device=winners.device) * count + winners)
        del self.siblings

    def append(self, tokens: Tensor) -> None:
        self.text = self._followed_by(self.text, tokens)

    def _followed_by(self, rows: _Rows, tokens: Tensor) -> _Rows:
        input_ids = torch.cat([rows.input_ids, tokens[:, None]], dim=1)
        return self._forward(input_ids, F.pad(rows.mask, (0, 1), value=1), rows.cache)[0]

    def _forward(self, input_ids: Tensor, mask: Tensor, cache: Any) -> tuple[_Rows, Tensor]:
        """The model prepares its own inputs, as in `generate`: some must renew their cache as the text grows."""
        offered = {
            "attention_mask": None if mask.all() else mask,
            "position_ids": (mask.cumsum(dim=1) - 1).clamp(min=0),
            "logits_to_keep": 1,
        }
        inputs = self.model.prepare_inputs_for_generation(
            input_ids,
            next_sequence_length=None if cache is None else 1,
            is_first_iteration=cache is None,
            cache=cache,
            use_cache=True,
            **{name: value for name, value in offered.items() if name in self.accepted},
        )
        with tapping(self.model) as tap:
            output = own_forward(self.model, **inputs)
            states = tap.states().to(input_ids.device)
        logits = output.logits[:, -1].to(input_ids.device, torch.float32)
        return _Rows(input_ids, mask, output.get("cache"), states[:, -1].clone(), logits), states
