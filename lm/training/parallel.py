"""What a loss needs to give the same gradient on several processes as on one."""

import torch
from torch import Tensor, distributed
from torch.distributed.nn.functional import all_gather, all_reduce


def gather_rows(rows: Tensor) -> Tensor:
    """Every process's rows, concatenated, with gradients flowing back to their owners."""
    if not distributed.is_initialized():
        return rows
    counts = [int(count) for count in all_gather(torch.tensor([len(rows)], device=rows.device))]
    padded = torch.cat([rows, rows.new_zeros(max(counts) - len(rows), *rows.shape[1:])])
    return torch.cat([part[:count] for part, count in zip(all_gather(padded), counts, strict=True)])


def global_mean(values: Tensor) -> Tensor:
    """The mean over all processes' values; zero, not NaN, where there are none."""
    total = torch.stack([values.float().sum(), torch.tensor(float(values.numel()), device=values.device)])
    if distributed.is_initialized():
        total = all_reduce(total)
    return total[0] / total[1].clamp(min=1)
