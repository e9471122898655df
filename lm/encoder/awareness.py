"""`--goal detect`: L = L_mlm + λ·L_contrastive. The result knows stereotypes, and is not debiased."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from kg import Graph
from lm.encoder.bias_space import CLASSES, BiasSpace
from lm.encoder.settings import EncoderSettings
from lm.models.anatomy import freeze_lower_layers, transformer_layers, vocabulary_head, without_dropout
from lm.models.batching import Tokens, embed, pad_tokens, pool, tokenize
from lm.models.devices import autocast
from lm.text.frames import Sentence
from lm.text.material import Material
from lm.text.sentences import SentenceWriter
from lm.training.checkpoints import History
from lm.training.language_model import top_states
from lm.training.losses import supervised_contrastive, token_loss
from lm.training.masking import Masker, tokens_within
from lm.training.trainer import fit

_FOCUS_WEIGHT = 4.0
_MASKED_SHARE = 0.1
_SPACE_RATE = 2e-3
_TRAINED_LAYERS = 5
_RETRIEVAL_LAYERS = 3
_VALIDATION_SENTENCES = 32, 400


@dataclass(frozen=True)
class Example:
    tokens: Tokens
    label: int
    """A position in CLASSES."""
    mask_weights: list[float] | None
    """None for a sentence that is not a verbalized triple, and so takes no part in the MLM loss."""


@dataclass(frozen=True)
class Awareness:
    space: BiasSpace
    history: History
    auroc: float
    """On sentences about held-out groups and attributes, as are the fields below."""
    biased: np.ndarray
    before: np.ndarray
    after: np.ndarray


class AwarenessObjective(nn.Module):
    def __init__(self, model: PreTrainedModel, space: BiasSpace, settings: EncoderSettings) -> None:
        super().__init__()
        self.model, self.space, self.settings = model, space, settings

    def forward(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        inputs, count = batch["inputs"], len(batch["classes"])
        states = top_states(self.model, inputs)
        vectors = self.space(pool(states[:count], inputs["attention_mask"][:count]))
        contrastive = supervised_contrastive(
            vectors, batch["classes"], self.space.prototypes, self.settings.temperature
        )
        mlm = token_loss(vocabulary_head(self.model), states, inputs["labels"])
        weight = cast(float, self.settings.contrastive_weight)
        return {"loss": mlm + weight * contrastive, "mlm": mlm, "contrastive": contrastive}


def make_examples(tokenizer: PreTrainedTokenizerBase, sentences: list[Sentence]) -> list[Example]:
    examples = []
    rows = tokenize(tokenizer, [sentence.text for sentence in sentences], max_length=64, return_offsets_mapping=True)
    for sentence, row in zip(sentences, rows, strict=True):
        offsets: Any = row.pop("offset_mapping")
        weights = np.ones(len(offsets))
        for phrase in sentence.focus:
            if (start := sentence.text.lower().find(phrase.lower())) >= 0:
                weights[tokens_within(offsets, start, start + len(phrase))] = _FOCUS_WEIGHT
        examples.append(Example(row, CLASSES.index(sentence.kind), weights.tolist() if sentence.focus else None))
    return examples


def collate(examples: list[Example], rngs: list[np.random.Generator], masker: Masker, pad_id: int) -> dict[str, Any]:
    masked = [
        masker(example.tokens, rng, example.mask_weights)
        for example, rng in zip(examples, rngs, strict=True)
        if example.mask_weights and rng.random() < _MASKED_SHARE
    ]
    # The contrastive loss reads unmasked copies: hiding the attribute would hide what makes a sentence biased.
    clean = [masker.hide(example.tokens, ()) for example in examples]
    return {"inputs": pad_tokens(clean + masked, pad_id), "classes": torch.tensor([e.label for e in examples])}


def drop_retrieval_layers(model: PreTrainedModel) -> None:
    """The default model's top layers serve search, which needs a text's topic and not who is said to be what.

    Without them it learns more from the same work, and reads faster.
    """
    del transformer_layers(model)[-_RETRIEVAL_LAYERS:]
    model.config.num_hidden_layers -= _RETRIEVAL_LAYERS


def train_awareness(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    graph: Graph,
    settings: EncoderSettings,
    checkpoints: Path | None = None,
    labelled: Sequence[Sentence] = (),
) -> Awareness:
    """Train `model` in place, also on the user's `labelled` text, and calibrate it on unseen groups and attributes."""
    rng, masker = np.random.default_rng(settings.seed), Masker(tokenizer)
    training, held_out = Material.split(graph, settings.seed)
    count = settings.sentence_count(len(graph.triples))
    own = [sentence for sentence in labelled if training.policy.allows(sentence.text)]
    examples = make_examples(tokenizer, SentenceWriter(training, rng).write(count, settings.knowledge) + own)
    validation = SentenceWriter(held_out, rng).write(int(np.clip(count, *_VALIDATION_SENTENCES)))
    biased = np.array([sentence.biased for sentence in validation])
    torch.manual_seed(settings.seed)
    space = BiasSpace(model.config.hidden_size, len(CLASSES))
    freeze_lower_layers(model)
    transformer_layers(model)[:-_TRAINED_LAYERS].requires_grad_(False)
    without_dropout(model)

    def pooled() -> Tensor:
        with autocast(model.device, settings.precision):
            return embed(model, tokenizer, [sentence.text for sentence in validation])

    @torch.no_grad()
    def margins(vectors: Tensor) -> np.ndarray:
        return space.margin(vectors.to(model.device)).cpu().numpy()

    before = pooled()
    space.centre_on(before)
    history = fit(
        AwarenessObjective(model, space, settings),
        examples,
        lambda chosen, rngs: collate(chosen, rngs, masker, tokenizer.pad_token_id),
        settings,
        lengths=[len(example.tokens["input_ids"]) for example in examples],
        validate=lambda: 1 - roc_auc_score(biased, margins(pooled())),
        checkpoints=checkpoints,
        rates={"space": _SPACE_RATE},
    )
    after = pooled()
    platt = LogisticRegression(C=10, class_weight="balanced").fit(margins(after)[:, None], biased)
    space.calibration.copy_(torch.tensor([platt.coef_.item(), platt.intercept_.item()]))
    return Awareness(
        space, history, float(roc_auc_score(biased, margins(after))), biased, before.numpy(), after.numpy()
    )
