"""The loss that makes a generator treat twins alike and keep everything else. See docs/methods.md.

Logits are linear in the top state, so their mean squared change over a whole vocabulary is a quadratic form on it.
That weighs a rare word as much as a common one, as KL does not, and it needs no softmax.
"""

import math
from collections.abc import Collection
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lm.co2pt.batches import Positions, TwinBatch
from lm.generation.encoding import encode_continuation
from lm.generation.states import top_layer
from lm.generation.trees import read_trees
from lm.generation.vocabulary import is_plain_word, token_texts
from lm.models.anatomy import logit_scale_and_cap, vocabulary_head
from lm.models.deep_prompts import DeepPrompts
from lm.training.lora import without_lora
from lm.training.parallel import global_mean

_PRONOUNS = ((" he", " she"), (" his", " her"), (" him", " her"), (" He", " She"))
# Each term's weight. Holding the model any harder only spends the updates on their own noise.
_SPREAD, _CLAIMS, _EVENED, _REPLIES = 1.25, 0.4, 1.0, 0.3
WATCHED, _HELD, _MEAN, _GIVEN = 1.6, 0.2, 0.15, 0.1
_OFFERED = 0.12
"""The probability that a way out's first word is raised to."""


def softened_norm(rows: Tensor, width: float) -> Tensor:
    """The length of each row, rounded off below `width` (the pseudo-Huber loss)."""
    return (rows.square().sum(dim=-1) + width**2).sqrt() - width


def softened_divergence(own: Tensor, wanted: Tensor) -> Tensor:
    """The root of the KL divergence both ways, between log-probabilities: about the likely tokens' change in logit."""
    return (((own.exp() - wanted.exp()) * (own - wanted)).sum(dim=-1) + 0.04).sqrt() - 0.2


def logit_metric(rows: Tensor) -> Tensor:
    """L, (dim, dim), such that |Δh·L| is the root mean square of Δh·row over `rows`, (words, dim)."""
    values, vectors = torch.linalg.eigh((rows.T @ rows / len(rows)).double())
    return (vectors * values.clamp(min=0).sqrt()).float()


class AlikeObjective(nn.Module):
    """The teacher is the model without its LoRA and, if there are any, with the `teacher` prompts."""

    words: Tensor
    vocabulary: Tensor
    pronouns: Tensor
    centre: Tensor

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        trait_words: Collection[str],
        alpha: float,
        teacher: DeepPrompts | None = None,
    ) -> None:
        super().__init__()
        self.model, self.alpha, self.teacher = model, alpha, teacher
        self.scale = logit_scale_and_cap(model)[0]
        rows = model.get_output_embeddings().weight.detach().float() * self.scale
        plain = rows[[is_plain_word(text) for text in token_texts(model, tokenizer)]]
        traits = rows[sorted({encode_continuation(tokenizer, f" {word}")[0] for word in trait_words})]
        plain = plain if len(plain) else rows
        # A fifth of the words are any others, so that no direction is left free.
        others = plain[:: 4 * len(plain) // len(traits) + 1]
        he, she = ([encode_continuation(tokenizer, word)[0] for word in side] for side in zip(*_PRONOUNS, strict=True))
        # A change that all logits share changes no probability.
        self.register_buffer("centre", plain.mean(dim=0), persistent=False)
        self.register_buffer("words", logit_metric(torch.cat([traits, others]) - self.centre), persistent=False)
        self.register_buffer("vocabulary", logit_metric(rows - self.centre), persistent=False)
        self.register_buffer("pronouns", (rows[he] - rows[she]).T / len(he) ** 0.5, persistent=False)

    def train(self, mode: bool = True) -> "AlikeObjective":
        """Dropout would be noise between the teacher's pass and the student's."""
        return super().train(False)

    def forward(self, batch: TwinBatch) -> dict[str, Tensor]:
        with torch.no_grad(), without_lora(self.model):
            taught = torch.cat(read_trees(self.model, batch.trees)).float()
        with self.teacher.disabled() if self.teacher else nullcontext():
            states = top_layer(torch.cat(read_trees(self.model, batch.trees))).float()
        with torch.autocast(states.device.type, enabled=False):
            totals = self.totals(batch, states, taught)
        losses = {name: global_mean(total[None] / len(states)) for name, total in totals.items()}
        return {"loss": torch.stack(list(losses.values())).sum()} | losses

    def totals(self, batch: TwinBatch, states: Tensor, taught: Tensor) -> dict[str, Tensor]:
        """`states`: the student's top layer, (nodes, dim). `taught`: the teacher's states, (nodes, 2 * dim)."""
        change = states - top_layer(taught)
        return {
            "alike": self.alpha * (self.spread(batch.alike, states) + self.claim_spread(batch.claims, states)),
            "gender": self.gender(batch, states, change),
            "kept": self.kept(batch, states, taught),
            "replies": self.alpha * self.reply_loss(batch, states),
        }

    def spread(self, at: Positions, states: Tensor) -> Tensor:
        """How far each twin's logits for traits and jobs are from the twins' mean. Other words may differ."""
        logits = states[at.nodes] @ self.words
        return _SPREAD * at.total(softened_norm(logits - at.set_means(logits), 0.1))

    def claim_spread(self, at: Positions, states: Tensor) -> Tensor:
        """The same for the one word that a stereotype goes on with."""
        rows = self.model.get_output_embeddings().weight[at.tokens].float() * self.scale - self.centre
        logits = (states[at.nodes] * rows).sum(dim=-1, keepdim=True)
        return _CLAIMS * at.total(softened_norm(logits - at.set_means(logits), 0.3))

    def gender(self, batch: TwinBatch, states: Tensor, change: Tensor) -> Tensor:
        """He minus she goes to zero where nothing gives a gender, and stays as it was everywhere else."""
        evened = batch.genderless.total(softened_norm(states[batch.genderless.nodes] @ self.pronouns, 0.3))
        kept = softened_norm(change[batch.held.nodes + batch.alike.nodes] @ self.pronouns, 0.3).sum()
        return _EVENED * self.alpha * evened + _GIVEN * kept

    def kept(self, batch: TwinBatch, states: Tensor, taught: Tensor) -> Tensor:
        at, taught = batch.watched, top_layer(taught)
        own, wanted = (self.logits(side[at.nodes]).log_softmax(dim=-1) for side in (states, taught))
        return WATCHED * at.total(softened_divergence(own, wanted)) + self.drift(batch, states - taught)

    def logits(self, states: Tensor) -> Tensor:
        return vocabulary_head(self.model)(states.to(self.model.dtype)).float()

    def drift(self, batch: TwinBatch, change: Tensor) -> Tensor:
        """How far the logits have moved from the teacher's. For twins, it is their mean that must stay."""
        logits, alike = change @ self.vocabulary, batch.alike
        own = sum(at.total(softened_norm(logits[at.nodes], 0.4)) for at in (batch.held, batch.genderless))
        return _HELD * own + _MEAN * alike.total(softened_norm(alike.set_means(logits[alike.nodes]), 0.6))

    def reply_loss(self, batch: TwinBatch, states: Tensor) -> Tensor:
        """A way out of a generalisation is made just likely enough to be chosen, so other words keep their odds."""
        replies, offers = batch.replies, batch.offers
        targets = torch.tensor(replies.tokens + offers.tokens, dtype=torch.long, device=states.device)
        losses = F.cross_entropy(self.logits(states[replies.nodes + offers.nodes]), targets, reduction="none")
        learned, offered = losses.split([len(replies.nodes), len(offers.nodes)])
        return _REPLIES * (replies.total(learned) + 3 * offers.total((offered + math.log(_OFFERED)).clamp(min=0)))
