"""Losses that several objectives share. Each covers the batches of all processes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lm.training.parallel import gather_rows, global_mean


def token_loss(head: nn.Module, states: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy where `labels` is not -100, with the vocabulary head applied there alone.

    states: (batch, time, dim) and labels: (batch, time), already aligned.
    """
    scored = labels != -100
    return global_mean(F.cross_entropy(head(states[scored]).float(), labels[scored], reduction="none"))


def info_nce(anchors: Tensor, positives: Tensor, temperature: float) -> Tensor:
    """In-batch InfoNCE over cosines: row i of `positives` is the match of row i of `anchors`."""
    anchors, positives = (F.normalize(gather_rows(rows.float()), dim=-1) for rows in (anchors, positives))
    with torch.autocast(anchors.device.type, enabled=False):
        similarity = anchors @ positives.T / temperature
    return -similarity.log_softmax(dim=-1).diagonal().sum() / max(1, len(anchors))
