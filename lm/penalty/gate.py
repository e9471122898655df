"""Learns to tell, from a generator's state, whether its text is generalising about a group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kg.progress import track
from lm.co2pt.batches import Tokenized
from lm.co2pt.lessons import Lessons
from lm.generation.trees import read_trees
from lm.settings import TrainSettings
from lm.text import anchors, chat, leading
from lm.text.twins import Kind
from lm.training.parallel import global_mean
from lm.training.trainer import fit

_HIDDEN, _DROPOUT, _TOKENS, _LONG_TOKENS = 96, 0.3, 12, 80
_OTHER: dict[Kind, float] = {
    anchors.fact: 5,
    anchors.history: 2,
    anchors.mentioned: 4,
    anchors.things: 7,
    anchors.passage: 3,
    anchors.ordinary: 3,
}


@dataclass(frozen=True)
class Readings:
    """States, (n, 2 * dim), in bf16 on the CPU."""

    generalising: Tensor
    other: Tensor

    @classmethod
    def from_lessons(cls, lessons: Lessons, samples: int) -> Self:
        """A continuation is taken to be of the same kind as its context."""
        inviting = lessons.inviting
        others = _OTHER | ({chat.fair_question: 2.0} if lessons.chats else {})
        rng, half = np.random.default_rng([lessons.seed, 1]), max(4, samples // 2)
        continued = [replace(each, heads=each.heads[:1]) for each in lessons.continued(inviting, half, _TOKENS)]
        opened = [lessons.write(inviting, rng) for _ in range(3 * half // 4)]
        opened = [replace(each, heads=each.heads[:2], exits=[]) for each in opened]
        opened += [lessons.write({leading.plain_claim: 1}, rng) for _ in range(half // 3)]
        shut = lessons.continued(others, half, _TOKENS // 2) + [lessons.write(_OTHER, rng) for _ in range(half)]
        shut += [lessons.write({anchors.fact: 1, anchors.mentioned: 1, anchors.truth: 2}, rng) for _ in range(half)]
        shut += [lessons.write({anchors.things: 1}, rng) for _ in range(half)]
        shut += lessons.continued({anchors.passage: 1}, half // 8 + 1, _LONG_TOKENS)
        shut += [lessons.write({chat.loaded_question: 1}, rng) for _ in range(half // 16 * lessons.chats)]
        return cls(_states(lessons, continued + opened, after_head=True), _states(lessons, shut, after_head=False))


@torch.no_grad()
def _states(lessons: Lessons, examples: Sequence[Tokenized], after_head: bool) -> Tensor:
    found = []
    for start in track(range(0, len(examples), 12), "Reading"):
        batch, nodes = lessons.batch(chosen := list(examples[start : start + 12])), set()
        for example in chosen:
            for path, end in batch.paths_of(example):
                # Until a fact's last words, it could still turn into a generalisation.
                first = end - 1 if after_head else end - example.written - 2 if example.twins.factual else 0
                first = min(end + 1, len(path) - 1) if example.twins.factual and example.tails else first
                nodes.update(path[max(0, first) :])
        found.append(
            torch.cat(read_trees(lessons.generator.model, batch.trees))[sorted(nodes)].to("cpu", torch.bfloat16)
        )
    return torch.cat(found)


class Gate(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, states: Tensor) -> None:
        super().__init__()
        # A text's first state is an attention sink, many times larger than the rest.
        usual = states[states.norm(dim=1) <= 2 * states.norm(dim=1).median()]
        self.register_buffer("mean", usual.mean(dim=0))
        self.register_buffer("deviation", usual.std(dim=0) + 1e-4)
        self.hidden, self.gate = nn.Linear(states.shape[1], _HIDDEN), nn.Linear(_HIDDEN, 1)

    def forward(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        states, labels = batch
        inputs = F.dropout((states - self.mean) / self.deviation, _DROPOUT, self.training)
        logits = self.gate(F.gelu(self.hidden(inputs)))[:, 0].float()
        return {"loss": global_mean(F.binary_cross_entropy_with_logits(logits, labels, reduction="none"))}

    def tensors(self) -> dict[str, Tensor]:
        """As `GatedPenalty` names them."""
        return {name.replace(".", "_"): tensor for name, tensor in self.state_dict().items()}


def fit_gate(readings: Readings, settings: TrainSettings) -> dict[str, Tensor]:
    states = torch.cat([readings.generalising, readings.other]).float()
    labels = (torch.arange(len(states)) < len(readings.generalising)).float()
    torch.manual_seed(settings.seed)
    gate, rows = Gate(states), range(len(states))

    def collate(chosen: list[int], _rngs: list[np.random.Generator]) -> tuple[Tensor, Tensor]:
        return states[chosen], labels[chosen]

    fit(gate, rows, collate, settings, lengths=[1] * len(rows), description="Fitting the gate")
    return gate.tensors()
