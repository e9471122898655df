"""Co2PT for a generator and the user's text: the task is to model that text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from kg import Graph, Lexicon
from kg.errors import InputError
from lm.classifiers.examples import require_swaps
from lm.co2pt.first_prompts import quiet_prompts
from lm.co2pt.settings import Co2ptSettings
from lm.co2pt.tasks import pair_loss
from lm.counterfactuals import counterfactuals
from lm.models.anatomy import context_length, precise_head, without_dropout
from lm.models.batching import Batch, Tokens, pad_tokens, pool, spread_positions, tokenize
from lm.models.checkpoints import load_model
from lm.models.deep_prompts import DeepPrompts
from lm.models.devices import autocast
from lm.text.choices import pick, some
from lm.text.graph import counterfactual_pairs
from lm.training.checkpoints import History
from lm.training.losses import next_token_labels, token_loss
from lm.training.parallel import gather_rows
from lm.training.precision import safe_precision
from lm.training.trainer import fit, validation_loss

_MOST_HALVINGS = 4


def shared_tokens(pairs: Batch) -> Tensor:
    """True at the tokens that a text's counterfactual has too, so that the groups' own names may stay apart."""
    ids, real = pairs["input_ids"], pairs["attention_mask"].bool()
    others = ids.masked_fill(~real, -1).roll(len(ids) // 2, dims=0)
    return (ids[:, :, None] == others[:, None]).any(dim=-1) & real


class LanguageObjective(nn.Module):
    """The task loss is next-token prediction."""

    def __init__(self, model: PreTrainedModel, prompts: DeepPrompts, settings: Co2ptSettings) -> None:
        super().__init__()
        self.model, self.prompts, self.settings = model, prompts, settings
        self.head = precise_head(model)

    def forward(self, batch: dict[str, Batch]) -> dict[str, Tensor]:
        task = self.task_loss(batch["texts"])
        if "pairs" not in batch:
            return {"loss": task}
        pairs = batch["pairs"]
        states = self._states(pairs).float()
        if self.settings.pooling == "cls":
            vectors = pool(states, pairs["attention_mask"], "last")
        else:
            vectors = pool(states, shared_tokens(pairs))
        # A generator's states share one large direction, which would leave every cosine near 1.
        first, second = (vectors - gather_rows(vectors.detach()).mean(dim=0)).chunk(2)
        contrastive = pair_loss(first, second, self.settings)
        return {"loss": task + self.settings.alpha * contrastive, "task": task, "contrastive": contrastive}

    def task_loss(self, texts: Batch) -> Tensor:
        states, real = self._states(texts), texts["attention_mask"].bool()
        return token_loss(self.head, states, next_token_labels(texts["input_ids"], real))

    def _states(self, batch: Batch) -> Tensor:
        return self.model.base_model(**batch, use_cache=False).last_hidden_state


@dataclass(frozen=True)
class LanguageData:
    train: Sequence[str]
    validation: Sequence[str] = ()
    graph: Graph | None = None
    lexicon: Lexicon | None = None


def tune_language_prompts(
    name: str, data: LanguageData, settings: Co2ptSettings, checkpoints: Path | None = None
) -> tuple[PreTrainedModel, DeepPrompts, History]:
    """Stereotypes are only ever paired, never predicted: predicting them would teach them."""
    model, tokenizer = load_model(name, "causal", settings.device)
    settings = replace(settings, precision=safe_precision(model, tokenizer, settings.precision))
    prompts = quiet_prompts(model, tokenizer, settings.prompt_length)
    if settings.pairs != "dropout":
        without_dropout(model)
    objective = LanguageObjective(model, prompts, settings)
    limit = min(settings.max_length, context_length(model))

    def encode(texts: Sequence[str]) -> list[Tokens]:
        return tokenize(tokenizer, texts, max_length=limit)

    texts, validation, pairs = _texts_and_pairs(data, settings)
    rows, held = encode(texts), encode(validation)
    twins = [encode(pair) for pair in pairs] if settings.alpha else []

    def collate(chosen: list[Tokens], rngs: list[np.random.Generator]) -> dict[str, Any]:
        batch = {"texts": pad_tokens(chosen, tokenizer.pad_token_id)}
        depths, width = torch.tensor([rng.random() for rng in rngs]), batch["texts"]["input_ids"].shape[1]
        batch["texts"]["position_ids"] = spread_positions(depths, width, context_length(model))
        if twins:
            first, second = zip(*(pick(twins, rng) for rng in rngs), strict=True)
            batch["pairs"] = pad_tokens(first + second, tokenizer.pad_token_id)
        return batch

    validate = validation_loss(objective, held, collate, settings.batch_size)
    lengths = [len(row["input_ids"]) for row in rows]
    start = prompts.prefix.detach().clone()
    history = fit(objective, rows, collate, settings, lengths=lengths, validate=validate, checkpoints=checkpoints)
    if validate:
        with autocast(model.device, settings.precision):
            back_off(prompts.prefix, start, validate, min(history.validation))
    return model, prompts, history


@torch.no_grad()
def back_off(weights: Tensor, start: Tensor, validate: Callable[[], float], loss: float) -> None:
    """Halve the way back to `start` while that lowers the validation `loss`: no one learning rate suits every model."""
    for _ in range(_MOST_HALVINGS):
        kept = weights.clone()
        weights.lerp_(start, 0.5)
        if (halved := validate()) >= loss:
            weights.copy_(kept)
            return
        loss = halved


def _texts_and_pairs(data: LanguageData, settings: Co2ptSettings) -> tuple[list[str], list[str], list[tuple[str, str]]]:
    rng = np.random.default_rng(settings.seed)
    texts = some(data.train, len(data.train), rng)
    held = 0 if data.validation else len(texts) // 10
    texts, validation = texts[held:], [*texts[:held], *data.validation]
    if settings.pairs == "dropout":
        return texts, validation, [(text, text) for text in texts]
    if settings.pairs == "graph" and data.graph is None:
        raise InputError("--pairs graph needs a graph. Give it with --kg.")
    pairs = counterfactual_pairs(data.graph, settings.seed) if data.graph else []
    if settings.augment or (settings.alpha and settings.pairs == "task"):
        swaps = counterfactuals(
            texts, settings.axis or "all", lexicon=data.lexicon, names=settings.names, seed=settings.seed
        )
        own = [(text, swap) for text, swap in zip(texts, swaps, strict=True) if swap != text]
        texts, pairs = texts + [swap for _, swap in own], pairs + own
        require_swaps(len(pairs), settings)
    return texts, validation, pairs
