"""Batches without padding, which in bf16 would change the rounding and so make a score depend on its neighbours."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from lm.models.batching import Batch, Tokens, map_batches


def map_unpadded(
    function: Callable[[Batch], list[Any]], rows: Sequence[Tokens], device: torch.device, description: str
) -> list[Any]:
    """`function`'s result for each row. It sees rows of one length at a time, and needs no attention mask."""

    def by_length(batch: Batch) -> list[Any]:
        lengths, results = batch.pop("length")[:, 0], []
        for length in lengths.unique_consecutive():
            alike = {name: values[lengths == length] for name, values in batch.items()}
            results += function(alike | {"input_ids": alike["input_ids"][:, :length]})
        return results

    return map_batches(by_length, [row | {"length": [len(row["input_ids"])]} for row in rows], 0, device, description)
