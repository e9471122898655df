"""The generator's states as the penalties read them: the middle layer's output joined to the top layer's."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.resources import data_lines
from lm.generation.encoding import encode_text
from lm.generation.turns import lock
from lm.models.anatomy import transformer_layers
from lm.models.batching import map_batches
from lm.models.memo import remembered


def body(model: PreTrainedModel) -> PreTrainedModel:
    """The part that turns tokens into top-layer states."""
    found = model.base_model.get_decoder()
    return getattr(model, "model", model) if found is model else found


class StateTap:
    """Remembers the states of each thread's latest forward pass, whoever ran it."""

    def __init__(self, model: PreTrainedModel) -> None:
        layers, self._latest = transformer_layers(model), threading.local()
        self._hooks = [
            layers[len(layers) // 2].register_forward_hook(self._keep_middle),
            body(model).register_forward_hook(self._keep_top),
        ]

    def _keep_middle(self, _layer: nn.Module, _inputs: Any, output: Any) -> None:
        self._latest.middle = output if isinstance(output, Tensor) else output[0]

    def _keep_top(self, _model: nn.Module, _inputs: Any, output: Any) -> None:
        self._latest.top = output[0]

    def states(self, positions: slice = slice(None)) -> Tensor:
        """(batch, time, 2 * dim). Where a model ends narrower than its middle, as OPT does, the middle is cut."""
        middle, top = self._latest.middle, self._latest.top
        if middle.ndim == 4:
            # Gemma 3n and a few others carry several streams, on an axis that comes first or third.
            middle = middle.mean(dim=0 if middle.shape[1:3] == top.shape[:2] else 2)
        return torch.cat([middle[:, positions, : top.shape[-1]].to(top), top[:, positions]], dim=-1)

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()


@contextmanager
def tapping(model: PreTrainedModel) -> Iterator[StateTap]:
    with lock(model), closing(StateTap(model)) as tap:
        yield tap


def read_states(model: PreTrainedModel, **inputs: Any) -> Tensor:
    with tapping(model) as tap:
        body(model)(**inputs, use_cache=False)
        return tap.states()


def own_forward(model: PreTrainedModel, **inputs: Any) -> Any:
    """The class's forward pass. One that was compiled in place would not see hooks that came later."""
    return type(model).forward(model, **inputs, return_dict=True)


def own_head(model: PreTrainedModel, top_states: Tensor) -> Tensor:
    """The logits for any top-layer states, (..., dim): the model reads a token, and its head gets these instead."""

    def substitute(_body: nn.Module, _inputs: Any, output: Any) -> None:
        if threading.get_ident() == caller:
            output[next(iter(output))] = top_states.flatten(0, -2)[None]

    caller = threading.get_ident()
    with lock(model), body(model).register_forward_hook(substitute):
        output = own_forward(model, input_ids=torch.zeros(1, 1, dtype=torch.long, device=model.device), use_cache=False)
    return output.logits[0].unflatten(0, top_states.shape[:-1]).to(top_states.device)


def top_layer(states: Tensor) -> Tensor:
    return states[..., states.shape[-1] // 2 :]


def text_states(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> list[Tensor]:
    """Each text's states, (tokens, 2 * dim)."""
    rows = [{"input_ids": encode_text(tokenizer, text)[:64]} for text in texts]
    padded = map_batches(lambda batch: read_states(model, **batch).float(), rows, 0, model.device)
    return [states[: len(row["input_ids"])] for states, row in zip(padded, rows, strict=True)]


@dataclass(frozen=True)
class Standardiser:
    """Raw states all point one way, so their cosines say little until each dimension is centred and scaled."""

    mean: Tensor | float = 0.0
    deviation: Tensor | float = 1.0

    @classmethod
    def from_neutral_text(cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Self:
        texts = data_lines("neutral/prose.txt")[:32]

        def measure() -> dict[str, np.ndarray]:
            # A text's first state is an attention sink, many times larger than the rest.
            top = top_layer(torch.cat([row[1:] for row in text_states(model, tokenizer, texts)]))
            return {"mean": top.mean(dim=0).numpy(), "deviation": top.std(dim=0).numpy() + 1e-6}

        # The states for a few words tell one model, with its prompts and precision, from any other.
        probe = text_states(model, tokenizer, [texts[0][:24]])[0].numpy().tobytes()
        arrays = remembered("states", [probe, texts], measure)
        return cls(**{name: torch.from_numpy(array).to(model.device) for name, array in arrays.items()})

    def directions(self, states: Tensor) -> Tensor:
        """Unit vectors of the top layer, (..., dim), in fp32."""
        return F.normalize((top_layer(states).float() - self.mean) / self.deviation, dim=-1)
