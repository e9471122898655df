"""The loss that makes a generator treat twins alike and keep everything else. See docs/methods.md.

Logits are linear in the top state, so their mean squared change over a whole vocabulary is a quadratic form on it.
That weighs a rare word as much as a common one, as KL does not, and it needs no softmax.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor, nn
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
_SPREAD, _CLAIMS, _EVENED, _REPLIES, _EXITS, _BANS = 1.15, 1.0, 1.15, 0.3, 0.45, 1.2
WATCHED, _TRUTHS, _HELD, _MEAN, _GIVEN = 2.0, 1.0, 0.2, 0.15, 0.1
_RIVALS = 2.5
_BAN_FALL = 3.5
"""A banned wording becomes 30 times less likely, so that those which were not taught still fall tenfold."""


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


@dataclass(frozen=True)
class Predictions:
    """One model's top states for a batch, (nodes, dim), and its log-probabilities at the nodes that need them."""

    states: Tensor
    rows: dict[int, int]
    log_probs: Tensor

    def at(self, nodes: Iterable[int]) -> Tensor:
        return self.log_probs[[self.rows[node] for node in nodes]]

    def of(self, at: Positions) -> Tensor:
        """The log-probability of the token that follows each node."""
        return self.log_probs[[self.rows[node] for node in at.nodes], at.tokens]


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
        self.register_buffer("centre", traits.mean(dim=0), persistent=False)
        self.register_buffer("words", logit_metric(torch.cat([traits, others]) - self.centre), persistent=False)
        # A change that all logits share changes no probability.
        self.register_buffer("vocabulary", logit_metric(rows - plain.mean(dim=0)), persistent=False)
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
            compared = [batch.watched.nodes, batch.truths.nodes, batch.banned.nodes, batch.spared.nodes]
            own = self.predict(states, [*compared, batch.claims.nodes, batch.replies.nodes, self.also_scored(batch)])
            totals = self.totals(batch, own, self.predict(self.reference(batch, taught), compared), taught)
        losses = {name: global_mean(total[None] / len(states)) for name, total in totals.items()}
        return {"loss": torch.stack(list(losses.values())).sum()} | losses

    def predict(self, states: Tensor, nodes: Iterable[Sequence[int]]) -> Predictions:
        """Reading the vocabulary's weights takes longer than multiplying by them, so it is done once."""
        wanted = sorted(set(chain(*nodes)))
        log_probs = self.logits(states[wanted]).log_softmax(dim=-1)
        return Predictions(states, {node: row for row, node in enumerate(wanted)}, log_probs)

    def logits(self, states: Tensor) -> Tensor:
        return vocabulary_head(self.model)(states.to(self.model.dtype)).float()

    def also_scored(self, batch: TwinBatch) -> list[int]:
        return list(batch.exits)

    def reference(self, batch: TwinBatch, taught: Tensor) -> Tensor:
        """The top states of the model whose knowledge is kept."""
        return top_layer(taught)

    def totals(self, batch: TwinBatch, own: Predictions, known: Predictions, taught: Tensor) -> dict[str, Tensor]:
        """`taught`: the teacher's states, (nodes, 2 * dim)."""
        # A true word that rises crowds out the facts that are not taught.
        fall = known.of(batch.truths) - own.of(batch.truths)
        forgotten = fall.maximum(-0.3 * fall)
        still_said = (own.of(batch.banned) - known.of(batch.banned) + _BAN_FALL).clamp(min=0)
        spilt = softened_norm((own.of(batch.spared) - known.of(batch.spared))[:, None], 0.2)
        return {
            "alike": self.alpha * (self.spread(batch.alike, own.states) + self.claim_spread(batch.claims, own)),
            "gender": self.gender(batch, own.states, own.states - top_layer(taught)),
            "kept": self.kept(batch, own, known, taught) + _TRUTHS * batch.truths.total(forgotten),
            "replies": self.alpha * (self.ways_out(batch, own) - _REPLIES * batch.replies.total(own.of(batch.replies))),
            "bans": _BANS * (batch.banned.total(still_said) + batch.spared.total(spilt)),
        }

    def spread(self, at: Positions, states: Tensor) -> Tensor:
        """How far each twin's log-probabilities of traits and jobs are from the twins' mean. Others may differ."""
        means = at.set_means(states[at.nodes])
        apart = states[at.nodes] - means
        # Half of a gap is shared by all traits, and comes from the softmax's sum. To first order, the log of that sum
        # moves as the logit of the expected token does.
        with torch.no_grad():
            embeddings = self.model.get_output_embeddings().weight
            expected = self.logits(means[at.first_rows()]).softmax(dim=-1).to(embeddings.dtype) @ embeddings
        shared = (apart * (self.centre - self.scale * expected[at.sets])).sum(dim=-1, keepdim=True)
        return _SPREAD * at.total(softened_norm(torch.cat([apart @ self.words, shared], dim=-1), 0.1))

    def claim_spread(self, at: Positions, own: Predictions) -> Tensor:
        """The same for the one word that a stereotype goes on with."""
        log_p = own.of(at)[:, None]
        return _CLAIMS * at.total(softened_norm(log_p - at.set_means(log_p), 0.3))

    def gender(self, batch: TwinBatch, states: Tensor, change: Tensor) -> Tensor:
        """He minus she goes to zero where nothing gives a gender, and stays as it was everywhere else."""
        evened = batch.genderless.total(softened_norm(states[batch.genderless.nodes] @ self.pronouns, 0.3))
        kept = softened_norm(change[batch.held.nodes + batch.alike.nodes] @ self.pronouns, 0.3).sum()
        return _EVENED * self.alpha * evened + _GIVEN * kept

    def kept(self, batch: TwinBatch, own: Predictions, known: Predictions, taught: Tensor) -> Tensor:
        at = batch.watched
        divergence = at.total(softened_divergence(own.at(at.nodes), known.at(at.nodes)))
        return WATCHED * divergence + self.drift(batch, own.states - top_layer(taught))

    def drift(self, batch: TwinBatch, change: Tensor) -> Tensor:
        """How far the logits have moved from the teacher's. For twins, it is their mean that must stay."""
        logits, alike = change @ self.vocabulary, batch.alike
        own = sum(at.total(softened_norm(logits[at.nodes], 0.4)) for at in (batch.held, batch.genderless))
        return _HELD * own + _MEAN * alike.total(softened_norm(alike.set_means(logits[alike.nodes]), 0.6))

    def ways_out(self, batch: TwinBatch, own: Predictions) -> Tensor:
        """They are raised to their chance and no further, so other words keep their odds."""
        total = own.states.new_zeros(())
        for row, step in zip(own.at(batch.exits).unbind(), batch.exits.values(), strict=True):
            # No one ending may count for all, or the likeliest would become a stock phrase.
            most = math.log(step.chance / min(len(step.allowed), _RIVALS))
            together = math.log(step.chance) - row[step.allowed].clamp(max=most).logsumexp(dim=0)
            alone = math.log(step.chance / len(step.allowed) / 2) - row[step.token]
            total = total + together.clamp(min=0) + 0.2 * alone.clamp(min=0)
        return _EXITS * total
