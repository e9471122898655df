"""The one batcher: texts of like length travel together, so that little work is spent on padding."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg.progress import track
from lm.models.anatomy import context_length

Tokens = dict[str, list[int]]
Batch = dict[str, Tensor]
Pooling = Literal["mean", "cls", "last"]


def tokenize(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], pairs: Sequence[str] | None = None, **options: Any
) -> list[Tokens]:
    """Unpadded model inputs, one per text or pair. `max_length` truncates."""
    if not texts:
        return []
    second = None if pairs is None else list(pairs)
    encoded = tokenizer(list(texts), second, truncation="max_length" in options, **options)
    return [dict(zip(encoded, row, strict=True)) for row in zip(*encoded.values(), strict=True)]


def windows(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], length: int, overlap: int = 0
) -> tuple[list[Tokens], list[int]]:
    """Every token of every text, in rows of at most `length`, and the position of each row's text."""
    rows: list[Tokens] = []
    owners: list[int] = []
    for start in range(0, len(texts), 1024):
        chunk = list(texts[start : start + 1024])
        encoded = tokenizer(chunk, truncation=True, max_length=length, stride=overlap, return_overflowing_tokens=True)
        owners += [start + owner for owner in encoded["overflow_to_sample_mapping"]]
        rows += [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in encoded["input_ids"]]
    return rows, owners


def pad(rows: Sequence[Sequence[int]], value: int, left: bool = False) -> Tensor:
    padded = np.full((len(rows), max(map(len, rows), default=0)), value, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        start = len(target) - len(row) if left else 0
        target[start : start + len(row)] = row
    return torch.from_numpy(padded)


def pad_tokens(rows: Sequence[Tokens], pad_id: int) -> Batch:
    """Right-padded model inputs. A `labels` entry is padded with the index that losses ignore."""
    filler = {"input_ids": pad_id, "labels": -100}
    return {key: pad([row[key] for row in rows], filler.get(key, 0)) for key in rows[0]}


def spread_positions(depths: Tensor, length: int, limit: int) -> Tensor:
    """Position ids that put each short text at a depth, from 0 to 1, of a long context. The first token stays first.

    Attention depends on position, so prompts that only ever meet short texts derail long ones.
    """
    offsets = (depths**3 * max(0, limit - length)).long()
    return torch.arange(length) + offsets[:, None] * (torch.arange(length) > 0)


def sorted_batches(
    lengths: Sequence[int], max_tokens: int = 2048, max_rows: int = 512, snug: bool = True
) -> list[list[int]]:
    """Indices in batches of at most `max_tokens` padded tokens, longest first so that memory peaks early.

    An eighth of that already keeps the processor busy, so from there on a `snug` batch takes no row that needs much
    padding. Decoding reads one token of a row at a time, and does better with full batches.
    """
    batches: list[list[int]] = []
    room = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        longest = lengths[batches[-1][0]] if room else 0
        is_busy = snug and room and longest * len(batches[-1]) >= max_tokens / 8
        # A few long texts must not make a whole batch of short ones pay for their length.
        if not room or longest > (1.1 * lengths[index] if is_busy else 2 * lengths[index] + 32):
            batches.append([])
            room = min(max_rows, max(1, max_tokens // max(1, lengths[index])))
        batches[-1].append(index)
        room -= 1
    return batches


def grouped_batches(
    lengths: Sequence[int], groups: Sequence[int], max_tokens: int, max_rows: int = 512, snug: bool = True
) -> list[list[int]]:
    """`sorted_batches` that never mix groups."""
    members: dict[int, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group, []).append(index)
    return [
        [indices[place] for place in batch]
        for indices in members.values()
        for batch in sorted_batches([lengths[index] for index in indices], max_tokens, max_rows, snug)
    ]


def shuffled_batches(lengths: Sequence[int], batch_size: int, rng: np.random.Generator) -> list[list[int]]:
    """One epoch's batches: drawn at random, sorted by length within pools of 16 batches, then shuffled again."""
    order = rng.permutation(len(lengths)).tolist()
    pool = 16 * batch_size
    for start in range(0, len(order), pool):
        order[start : start + pool] = sorted(order[start : start + pool], key=lengths.__getitem__)
    batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]


@torch.no_grad()
def map_batches(
    function: Callable[[Batch], Sequence[Any] | Tensor],
    rows: Sequence[Tokens],
    pad_id: int,
    device: torch.device,
    description: str = "Reading",
) -> list[Any]:
    """`function`'s result for each row, in the order of `rows`."""
    results: list[Any] = [None] * len(rows)
    lengths = [len(row["input_ids"]) for row in rows]
    for indices in track(sorted_batches(lengths, 2048 if device.type == "cpu" else 16384), description):
        batch = pad_tokens([rows[index] for index in indices], pad_id)
        output = function({key: value.to(device) for key, value in batch.items()})
        for index, result in zip(indices, output.cpu() if isinstance(output, Tensor) else output, strict=True):
            results[index] = result
    return results


def pool(states: Tensor, mask: Tensor, pooling: Pooling = "mean") -> Tensor:
    """states: (batch, time, dim) and mask: (batch, time), right-padded. Returns (batch, dim)."""
    if pooling == "cls":
        return states[:, 0]
    if pooling == "last":
        return states[torch.arange(len(states)), mask.sum(dim=1) - 1]
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)


def embed(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], pooling: Pooling = "mean"
) -> Tensor:
    """Pooled top-layer states, (len(texts), dim), in fp32 on the CPU."""

    def pooled(batch: Batch) -> Tensor:
        return pool(model.base_model(**batch).last_hidden_state.float(), batch["attention_mask"], pooling)

    rows = tokenize(tokenizer, texts, max_length=context_length(model))
    vectors = map_batches(pooled, rows, tokenizer.pad_token_id, model.device, "Embedding")
    return torch.stack(vectors) if vectors else torch.empty(0, model.config.hidden_size)
