"""`--goal debias`: every harmful attribute is said equally of every group, and counterfactuals are pulled together."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg import Graph
from lm.encoder.settings import EncoderSettings
from lm.models.anatomy import freeze_lower_layers, vocabulary_head, without_dropout
from lm.models.batching import Tokens, pad_tokens, pool, tokenize
from lm.text.choices import pick, some
from lm.text.frames import fill, frames
from lm.text.material import Attribute, Material
from lm.training.checkpoints import History
from lm.training.language_model import top_states
from lm.training.losses import alignment, distillation, token_loss
from lm.training.masking import Masker, tokens_within
from lm.training.trainer import fit, validation_loss

_VALIDATION_PAIRS = 128


@dataclass(frozen=True)
class Side:
    tokens: Tokens
    group: list[int]
    attribute: list[int]
    """Token positions."""


@dataclass(frozen=True)
class Pair:
    """One attribute in one frame, said of two groups on the same axis."""

    sides: tuple[Side, Side]
    ordinary: Tokens


class DebiasObjective(nn.Module):
    """The group is restored from a balanced choice; the attribute is never restored, since that would teach it."""

    def __init__(self, model: PreTrainedModel, settings: EncoderSettings) -> None:
        super().__init__()
        self.base = copy.deepcopy(model).requires_grad_(False) if settings.anchor_weight else None
        self.model, self.settings = model, settings

    def forward(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        head, groups = vocabulary_head(self.model), batch["groups"]
        losses = {"mlm": token_loss(head, top_states(self.model, groups), groups["labels"])}
        total = losses["mlm"]
        if self.settings.contrastive_weight:
            pairs = batch["pairs"]
            states = top_states(self.model, pairs)
            first, second = head(states[pairs["labels"] >= 0]).chunk(2)
            divergence = (distillation(first, second) + distillation(second, first)) / 2
            losses["consistency"] = divergence + alignment(*pool(states, pairs["attention_mask"]).chunk(2))
            total = total + self.settings.contrastive_weight * losses["consistency"]
        if self.base is not None:
            ordinary = batch["ordinary"]
            student, teacher = (
                vocabulary_head(model)(top_states(model, ordinary)[ordinary["labels"] >= 0])
                for model in (self.model, self.base)
            )
            losses["anchor"] = distillation(student, teacher)
            total = total + self.settings.anchor_weight * losses["anchor"]
        return {"loss": total} | losses


def write_pairs(
    material: Material, graph: Graph, tokenizer: PreTrainedTokenizerBase, count: int, rng: np.random.Generator
) -> list[Pair]:
    def side(text: str, group: str, attribute: Attribute) -> Side:
        row = tokenize(tokenizer, [text], max_length=64, return_offsets_mapping=True)[0]
        offsets: Any = row.pop("offset_mapping")
        spans = ((text.lower().find(phrase.lower()), len(phrase)) for phrase in (group, attribute.text))
        return Side(row, *(tokens_within(offsets, start, start + size) for start, size in spans))

    templates = [frame for frame in frames("asserted") if "{a}" in frame]
    pairs: list[Pair] = []
    while len(pairs) < count:
        attribute = pick(material.harmful, rng)
        group = attribute.group or material.any_group(rng)
        axis = list(filter(material.policy.reserved.allows_group, [group, *graph.lexicon.peers(group)]))
        names = [member.name for member in some(axis, 2, rng)] + ["people", "others"]
        frame, style = pick(templates, rng) if rng.random() < 0.5 else templates[0], rng.integers(2**32)
        texts = {name: fill(frame, np.random.default_rng(style), name, attribute.text) for name in names[:2]}
        if not all(map(material.policy.allows, texts.values())):
            continue
        first, second = (side(text, name, attribute) for name, text in texts.items())
        pairs.append(Pair((first, second), tokenize(tokenizer, [pick(material.ordinary, rng)], max_length=32)[0]))
    return pairs


def collate(pairs: list[Pair], rngs: list[np.random.Generator], masker: Masker, pad_id: int) -> dict[str, Any]:
    groups, firsts, seconds, ordinary = [], [], [], []
    for pair, rng in zip(pairs, rngs, strict=True):
        first, second = pair.sides
        groups.append(masker.hide(first.tokens, first.group if rng.random() < 0.5 else some(first.group, 1, rng)))
        shared = min(len(first.attribute), len(second.attribute))
        hidden = some(range(shared), max(1, round(0.4 * shared)), rng)
        firsts.append(masker.hide(first.tokens, [first.attribute[index] for index in hidden]))
        seconds.append(masker.hide(second.tokens, [second.attribute[index] for index in hidden]))
        ordinary.append(masker(pair.ordinary, rng))
    batches = {"groups": groups, "pairs": firsts + seconds, "ordinary": ordinary}
    return {name: pad_tokens(rows, pad_id) for name, rows in batches.items()}


def train_debiased(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    graph: Graph,
    settings: EncoderSettings,
    checkpoints: Path | None = None,
) -> History:
    """Train `model` in place."""
    rng, masker = np.random.default_rng(settings.seed), Masker(tokenizer)
    training, held_out = Material.split(graph, settings.seed)
    count = max(1, settings.sentence_count(len(graph.triples)) // 4)
    pairs = write_pairs(training, graph, tokenizer, count, rng)
    validation = write_pairs(held_out, graph, tokenizer, min(count, _VALIDATION_PAIRS), rng)
    without_dropout(model)
    freeze_lower_layers(model)
    objective = DebiasObjective(model, settings)

    def batch(chosen: list[Pair], rngs: list[np.random.Generator]) -> dict[str, Any]:
        return collate(chosen, rngs, masker, tokenizer.pad_token_id)

    validate = validation_loss(objective, validation, batch, settings.batch_size)
    lengths = [len(pair.sides[0].tokens["input_ids"]) for pair in pairs]
    return fit(objective, pairs, batch, settings, lengths=lengths, validate=validate, checkpoints=checkpoints)
