"""Mean-pooled BERT embeddings, such as the default embedder's, from torch alone.

Importing transformers and sentence-transformers takes longer than all the rest of a small graph's build.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

_BATCH_TOKENS = 2048


@dataclass(frozen=True, eq=False)
class SmallBert:
    weights: dict[str, Tensor]
    tokenizer: Tokenizer
    layers: int
    heads: int
    epsilon: float

    @classmethod
    def from_folder(cls, folder: Path) -> Self | None:
        """None for any other kind of embedder, and for a damaged one, which sentence-transformers then explains."""
        with suppress(OSError, ValueError, KeyError, SafetensorError):
            names = "modules", "config", "1_Pooling/config", "sentence_bert_config", "config_sentence_transformers"
            modules, config, pooling, reading, prompts = (
                json.loads((folder / f"{n}.json").read_bytes()) for n in names
            )
            is_plain = (
                [module["type"].rpartition(".")[2] for module in modules] == ["Transformer", "Pooling", "Normalize"]
                and (config["architectures"], config["hidden_act"]) == (["BertModel"], "gelu")
                and config.get("position_embedding_type", "absolute") == "absolute"
                and [mode for mode, is_on in pooling.items() if is_on is True] == ["pooling_mode_mean_tokens"]
                and not (reading.get("do_lower_case") or prompts.get("default_prompt_name"))
            )
            if is_plain:
                tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
                tokenizer.no_padding()
                tokenizer.enable_truncation(reading["max_seq_length"])
                weights = {name: weight.float() for name, weight in load_file(folder / "model.safetensors").items()}
                sizes = config["num_hidden_layers"], config["num_attention_heads"], config["layer_norm_eps"]
                return cls(weights, tokenizer, *sizes)
        return None

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit rows. Only texts of one length share a batch, so nothing is padded."""
        rows, by_length = [row.ids for row in self.tokenizer.encode_batch_fast(list(texts))], defaultdict(list)
        for index, row in enumerate(rows):
            by_length[len(row)].append(index)
        vectors = np.empty((len(rows), len(self.weights["embeddings.LayerNorm.bias"])), dtype=np.float32)
        for length, indices in by_length.items():
            size = max(1, _BATCH_TOKENS // length)
            for batch in (indices[start : start + size] for start in range(0, len(indices), size)):
                states = self._states(torch.tensor([rows[index] for index in batch]))
                vectors[batch] = functional.normalize(states.mean(dim=1)).numpy()
        return vectors

    def _states(self, ids: Tensor) -> Tensor:
        """(batch, time) to (batch, time, dim)."""
        words, positions, segments = (
            self.weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type")
        )
        states = self._norm("embeddings", words[ids] + positions[: ids.shape[1]] + segments[0])
        for layer in (f"encoder.layer.{index}" for index in range(self.layers)):
            query, key, value = (
                self._linear(f"{layer}.attention.self.{part}", states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
                for part in ("query", "key", "value")
            )
            attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            states = self._add(f"{layer}.attention.output", attended, states)
            widened = functional.gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._add(f"{layer}.output", widened, states)
        return states

    def _add(self, name: str, update: Tensor, states: Tensor) -> Tensor:
        return self._norm(name, states + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, name: str, states: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(states, weight.shape, weight, bias, self.epsilon)
