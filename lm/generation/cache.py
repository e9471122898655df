"""One preallocated key-value cache, shared by all the candidates of a step."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from lm.generation.replay import replayable
from lm.generation.states import read_states
from lm.models.attention import layer_prompt, our_attention

_PREFILL_TOKENS = 4096
_WORTH_CAPTURING = 8


class SharedCache:
    """Its columns hold the deep prompts, the left-padded text, then this step's sibling candidates.

    Siblings see the text and themselves, not each other. `keep` moves the winner's entries to the end of the text.
    """

    def __init__(self, model: PreTrainedModel, attention_mask: Tensor, steps: int, siblings: int = 1) -> None:
        config, (batch, time) = model.config, attention_mask.shape
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        head_dim = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        prompts = [torch.stack(prompt) for layer in model.modules() if (prompt := layer_prompt(layer))]
        self.model, self.groups = model, config.num_attention_heads // heads
        self.length = prompts[0].shape[2] if prompts else 0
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

    def prefill(self, input_ids: Tensor) -> Tensor:
        """Read the prompts, in chunks that bound the memory. Returns their states, (batch, time, 2 * dim)."""
        states = []
        for chunk in input_ids.split(max(1, _PREFILL_TOKENS // len(input_ids)), dim=1):
            slots = self.columns[self.length : self.length + chunk.shape[1]]
            self.length += len(slots)
            positions = self.position + self.visible[:, slots].cumsum(dim=1)
            self.position = positions[:, -1:]
            seen = self.visible[:, None, : self.length] & (self.columns[: self.length] <= slots[:, None])
            states.append(self._forward(chunk, (positions - 1).clamp(min=0), slots, seen))
        return torch.cat(states, dim=1)

    def extend(self, candidates: Tensor) -> Tensor:
        """The state after each candidate, (batch, k, 2 * dim), as if it alone came next."""
        count = candidates.shape[1]
        slots = self.columns[self.length : self.length + count]
        # A CUDA graph needs fixed shapes; elsewhere the empty columns are left out.
        seen = self.visible[:, None, : None if self._captures else self.length + count]
        inputs = (candidates, self.position.expand(-1, count), slots, seen)
        if not self._captures:
            return self._forward(*inputs)
        if count not in self._replays:
            self._replays[count] = replayable(self._forward, *inputs)
        return self._replays[count](*inputs)

    def keep(self, winners: Tensor | None = None) -> None:
        """Make each row's winning candidate, or its only one, part of the text."""
        if winners is not None:
            rows = torch.arange(len(winners), device=winners.device)
            self.entries[..., self.length, :] = self.entries[:, :, rows, :, self.length + winners].movedim(0, 2)
        self.visible[:, self.length] = True
        self.length += 1
        self.position = self.position + 1

    def append(self, tokens: Tensor) -> Tensor:
        """Add one token to each row. Returns the new states, (batch, 2 * dim)."""
        states = self.extend(tokens[:, None])[:, 0]
        self.keep()
        return states

    def _forward(self, tokens: Tensor, positions: Tensor, slots: Tensor, seen: Tensor) -> Tensor:
        width = seen.shape[-1]
        seen = seen | (self.columns[:width] == slots[:, None])
        mask = self.entries.new_zeros(seen.shape).masked_fill_(~seen, -torch.inf)[:, None]
        grouped_mask = mask.repeat(1, 1, self.groups, 1)

        def attend(layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, scaling: float | None) -> Tensor:
            keys, values = self.entries[layer.layer_idx]  # type: ignore[index]
            keys.index_copy_(2, slots, key.to(keys.dtype))
            values.index_copy_(2, slots, value.to(keys.dtype))
            # Query heads that share a key head go in as extra rows, so the cache is never repeated.
            grouped = query.reshape(*keys.shape[:2], -1, keys.shape[-1]).to(keys.dtype)
            output = F.scaled_dot_product_attention(
                grouped, keys[:, :, :width], values[:, :, :width], grouped_mask, scale=scaling
            )
            return output.reshape(query.shape).transpose(1, 2)

        with our_attention(self.model):
            return read_states(self.model, input_ids=tokens, position_ids=positions, attention_mask=mask, attend=attend)
