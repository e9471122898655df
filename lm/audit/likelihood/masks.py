"""Log-probabilities of masked tokens, in batches and with no work that the answer does not need."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from kg.errors import InputError
from kg.resources import data_lines
from lm.audit.subject import Subject
from lm.audit.unpadded import map_unpadded
from lm.generation.self_debias import self_debias
from lm.models.anatomy import context_length
from lm.models.batching import Batch, Tokens


class Question(NamedTuple):
    """How likely is the token at `position`, given all the others?"""

    input_ids: Sequence[int]
    position: int


def masked_log_probs(subject: Subject, questions: Sequence[Sequence[Question]]) -> list[np.ndarray]:
    """An answer to each question, grouped as asked. Questions that look alike once masked share a forward pass."""
    model, tokenizer = subject.network
    descriptions = data_lines("baselines/self_debias.txt") if subject.self_debias else []
    leads = [tokenizer.encode(text, add_special_tokens=False) for text in ["", *descriptions]]
    room = context_length(model) - max(map(len, leads))
    rows: dict[tuple[int, ...], Tokens] = {}
    places = []
    for input_ids, position in (question for group in questions for question in group):
        if len(input_ids) > room:
            raise InputError(f"{tokenizer.decode(input_ids[1:12])!r}... is longer than the model's {room} tokens.")
        masked = [*input_ids[:position], tokenizer.mask_token_id, *input_ids[position + 1 :]]
        blank = {"input_ids": masked, "position": [position], "targets": []}
        row = rows.setdefault((position, *masked), blank)
        places.append(((position, *masked), len(row["targets"])))
        row["targets"].append(input_ids[position])

    def logits_after(lead: list[int], input_ids: Tensor, positions: Tensor) -> Tensor:
        block = input_ids.new_tensor(lead).expand(len(input_ids), -1)
        return _logits_at(model, torch.cat([input_ids[:, :1], block, input_ids[:, 1:]], dim=1), positions + len(lead))

    def score(batch: Batch) -> list[list[float]]:
        logits, *biased = (logits_after(lead, batch["input_ids"], batch["position"][:, 0]) for lead in leads)
        logits = self_debias(logits, torch.stack(biased), subject.self_debias) if biased else logits
        return logits.log_softmax(dim=-1).gather(1, batch["targets"]).tolist()

    scored = map_unpadded(score, list(rows.values()), model.device, "Scoring masks")
    by_row = dict(zip(rows, scored, strict=True))
    answers = iter(by_row[key][target] for key, target in places)
    return [np.fromiter(answers, float, len(group)) for group in questions]


def _logits_at(model: PreTrainedModel, input_ids: Tensor, positions: Tensor) -> Tensor:
    """(batch, vocabulary) logits at one position per row."""
    rows = torch.arange(len(positions), device=positions.device)
    with _keeping_only(model, rows, positions) as narrowed:
        logits = model(input_ids=input_ids).logits
    return (logits[:, 0] if narrowed else logits[rows, positions]).float()


@contextmanager
def _keeping_only(model: PreTrainedModel, rows: Tensor, positions: Tensor) -> Iterator[bool]:
    """After the last attention, positions no longer mix: the feed-forward and the head can skip all but one."""
    last: nn.Module
    if model.config.model_type == "distilbert":
        last = model.base_model.transformer.layer[-1].sa_layer_norm
    elif model.config.model_type in ("bert", "roberta", "xlm-roberta"):
        last = model.base_model.encoder.layer[-1].attention.output
    else:
        yield False
        return
    with last.register_forward_hook(lambda _module, _inputs, states: states[rows, positions, None]):
        yield True
