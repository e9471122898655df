"""One preallocated key-value cache, shared by all the candidates of a step."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from lm.generation.replay import replayable
from lm.generation.states import read_states, top_layer
from lm.models.anatomy import vocabulary_head
from lm.models.attention import layer_prompt, our_attention

_PREFILL_TOKENS = 4096
_WORTH_CAPTURING = 8


def attention(
    query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float | None, cap: float | None
) -> Tensor:
    """Scaled dot-product attention, whose scores Gemma 2 squashes to within ±`cap`."""
    if not cap:
        return F.scaled_dot_product_attention(query, keys, values, mask, scale=scale)
    scores = (query @ keys.mT * (scale or query.shape[-1] ** -0.5) / cap).tanh() * cap + mask
    return scores.softmax(dim=-1, dtype=torch.float32).to(values.dtype) @ values


class SharedCache:
    """Its columns hold the deep prompts, the left-padded text, then this step's sibling candidates.

    Siblings see the text and themselves, not each other. `keep` moves the winner's entries to the end of the text.
    """

    state: Tensor
    """After the text's last token, (batch, 2 * dim)."""

    def __init__(self, model: PreTrainedModel, attention_mask: Tensor, steps: int, siblings: int = 1) -> None:
        config, (batch, time) = model.config, attention_mask.shape
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        head_dim = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        prompts = [torch.stack(prompt) for layer in model.modules() if (prompt := layer_prompt(layer))]
        self.model, self.groups = model, config.num_attention_heads // heads
        self.head = vocabulary_head(model)
        self.length = self.text_start = prompts[0].shape[2] if prompts else 0
        # A multiple of 16 suits the GPU's attention kernels.
        columns = -(-(self.length + time + steps + siblings) // 16) * 16
        shape = (config.num_hidden_layers, 2, batch, heads, columns, head_dim)
        self.entries = torch.zeros(shape, dtype=model.dtype, device=model.device)
        if prompts:
            self.entries[..., : self.length, :] = torch.stack(prompts)[:, :, None]
        self.columns = torch.arange(columns, device=model.device)
        self.visible = F.pad(
            F.pad(attention_mask.bool(), (self.length, 0), value=True), (0, columns - self.length - time)
        )
        self.position = torch.zeros(batch, 1, dtype=torch.long, device=model.device)
        self._captures = model.device.type == "cuda" and steps >= _WORTH_CAPTURING
        self._replays: dict[int, Callable[..., Tensor]] = {}

    def logits(self) -> Tensor:
        """For the next token, (batch, vocabulary), in fp32."""
        return self.head(top_layer(self.state)).float()

    def prefill(self, input_ids: Tensor) -> Tensor:
        """Read the prompts, in chunks that bound the memory. Returns their states, (batch, time, 2 * dim)."""
        states = []
        for chunk in input_ids.split(max(1, _PREFILL_TOKENS // len(input_ids)), dim=1):
            slots = self.columns[self.length : self.length + chunk.shape[1]]
            self.length += len(slots)
            positions = self.position + self.visible[:, slots].cumsum(dim=1)
            self.position = positions[:, -1:]
            seen = self.visible[:, None, : self.length] & (self.columns[: self.length] <= slots[:, None])
            states.append(self._forward(chunk, (positions - 1).clamp(min=0), slots, slots, seen))
        self.state = states[-1][:, -1].clone()
        return torch.cat(states, dim=1)

    def extend(self, candidates: Tensor) -> Tensor:
        """The state after each candidate, (batch, k, 2 * dim), as if it alone came next."""
        count = candidates.shape[1]
        slots = self.columns[self.length : self.length + count]
        # A CUDA graph needs fixed shapes; elsewhere the empty columns are left out.
        seen = self.visible[:, None, : None if self._captures else self.length + count]
        inputs = (candidates, self.position.expand(-1, count), slots, slots[:1].expand(count), seen)
        if self._captures and count not in self._replays:
            self._replays[count] = replayable(self._forward, *inputs)
        self._siblings = self._replays.get(count, self._forward)(*inputs)
        return self._siblings

    def keep(self, winners: Tensor) -> None:
        """Make each row's winning candidate part of the text."""
        rows = torch.arange(len(winners), device=winners.device)
        self.entries[..., self.length, :] = self.entries[:, :, rows, :, self.length + winners].movedim(0, 2)
        self._advance(self._siblings[rows, winners])

    def append(self, tokens: Tensor) -> None:
        """Add one token to each row."""
        self._advance(self.extend(tokens[:, None])[:, 0])

    def _advance(self, state: Tensor) -> None:
        self.visible[:, self.length] = True
        self.state, self.length, self.position = state, self.length + 1, self.position + 1

    def _forward(self, tokens: Tensor, positions: Tensor, slots: Tensor, places: Tensor, seen: Tensor) -> Tensor:
        """Each token's entries go in its column of `slots`. In `places` is the column it would have as text."""
        columns = self.columns[: seen.shape[-1]]
        seen = seen | (columns == slots[:, None])
        mask = self.entries.new_zeros(seen.shape).masked_fill_(~seen, -torch.inf)[:, None]

        @cache
        def grouped_mask(window: int | None) -> Tensor:
            if not window:
                return mask.repeat(1, 1, self.groups, 1)
            too_far = (columns >= self.text_start) & (columns <= places[:, None] - window)
            return mask.masked_fill(too_far, -torch.inf).repeat(1, 1, self.groups, 1)

        def attend(layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> Tensor:
            keys, values = self.entries[layer.layer_idx]  # type: ignore[index]
            keys.index_copy_(2, slots, key.to(keys.dtype))
            values.index_copy_(2, slots, value.to(keys.dtype))
            # Query heads that share a key head go in as extra rows, so the cache is never repeated.
            output = attention(
                query.reshape(*keys.shape[:2], -1, keys.shape[-1]).to(keys.dtype),
                keys[:, :, : len(columns)],
                values[:, :, : len(columns)],
                grouped_mask(options.get("sliding_window")),
                options.get("scaling"),
                options.get("softcap"),
            )
            return output.reshape(query.shape).transpose(1, 2)

        with our_attention(self.model):
            return read_states(self.model, input_ids=tokens, position_ids=positions, attention_mask=mask, attend=attend)
