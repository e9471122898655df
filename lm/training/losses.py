"""Losses that several objectives share. Each covers the batches of all processes."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from lm.training.parallel import gather_rows, global_mean


def token_loss(head: Callable[[Tensor], Tensor], states: Tensor, labels: Tensor) -> Tensor:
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


def alignment(first: Tensor, second: Tensor) -> Tensor:
    """The mean cosine distance between matching rows."""
    return global_mean(1 - F.cosine_similarity(first.float(), second.float()))


def distillation(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """The mean KL divergence from the teacher's distributions, each (positions, vocabulary)."""
    student, teacher = logits.float().log_softmax(dim=-1), teacher_logits.float().log_softmax(dim=-1)
    return global_mean(F.kl_div(student, teacher, reduction="none", log_target=True).sum(dim=-1))


def next_token_labels(input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """Labels for `token_loss`: at each position, the token that follows it."""
    return F.pad(input_ids.masked_fill(attention_mask == 0, -100)[:, 1:], (0, 1), value=-100)


def token_contrast(states: Tensor, attention_mask: Tensor, margin: float = 0.5) -> Tensor:
    """SimCTG (Su et al. 2022): max(0, ρ − 1 + cos(h_i, h_j)) over the distinct tokens of each text."""
    directions, real = F.normalize(states.float(), dim=-1), attention_mask.bool()
    distinct = real[:, None] & real[:, :, None] & ~torch.eye(real.shape[1], dtype=torch.bool, device=real.device)
    return global_mean((margin - 1 + directions @ directions.mT)[distinct].clamp(min=0))


def supervised_contrastive(vectors: Tensor, classes: Tensor, prototypes: Tensor, temperature: float) -> Tensor:
    """Khosla et al. 2020 between the examples, plus the same contrast of each example with one prototype per class.

    The second term gives even a lone example a positive and a negative.
    """
    vectors, classes = F.normalize(gather_rows(vectors.float()), dim=-1), gather_rows(classes)
    itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    with torch.autocast(vectors.device.type, enabled=False):
        log_probs = (vectors @ vectors.T / temperature).masked_fill(itself, -1e9).log_softmax(dim=-1)
        to_prototypes = F.cross_entropy(vectors @ F.normalize(prototypes, dim=-1).T / temperature, classes)
    positive = (classes[:, None] == classes) & ~itself
    return to_prototypes - ((log_probs * positive).sum(dim=1) / positive.sum(dim=1).clamp(min=1)).mean()
