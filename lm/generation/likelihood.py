"""How likely a given text is under a generator's steered distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from transformers import PreTrainedModel

from kg.progress import track
from lm.generation.encoding import Pair
from lm.generation.families import FAMILIES, steady_length
from lm.generation.penalties.base import Penalty
from lm.generation.self_debias import Description, self_debias
from lm.generation.states import own_head, top_layer
from lm.generation.trees import Tree, longest_branch, read_trees
from lm.models.anatomy import vocabulary_head
from lm.models.batching import grouped_batches

# Small chunks keep the vocabulary-wide tensors in the processor's cache.
_CHUNK = 128


@dataclass(frozen=True)
class _Row:
    tree: Tree
    questions: list[tuple[int, int, int]]
    """For each token to score: the node before it, the token, and its place among the answers."""


def _rows(pairs: Sequence[Pair], longest: int) -> list[_Row]:
    """A continuation's last token is never read, so one of a single token adds nothing to its context."""
    texts, place = [], 0
    for context, continuation in pairs:
        if continuation:
            texts.append((context + continuation[:-1], continuation, place))
        place += len(continuation)
    rows: list[_Row] = []
    for text, continuation, place in sorted(texts):
        if not rows or not rows[-1].tree.takes(text, longest):
            rows.append(_Row(Tree(), []))
        nodes = rows[-1].tree.add(text)[-len(continuation) :]
        rows[-1].questions.extend(zip(nodes, continuation, range(place, place + len(nodes)), strict=True))
    return rows


@dataclass(frozen=True)
class Scorer:
    model: PreTrainedModel
    penalty: Penalty | None = None
    beta: float = 0.0
    descriptions: Sequence[Description] = ()
    """Self-Debias's, with its `decay`."""
    decay: float = 0.0

    @torch.no_grad()
    def log_probs(self, pairs: Sequence[Pair]) -> list[Tensor]:
        """The log-probability of each token of each continuation."""
        lengths = [len(continuation) for _, continuation in pairs]
        longest = longest_branch(self.model) - max((len(lead.tokens) for lead in self.descriptions), default=0)
        answers, rows = torch.empty(sum(lengths)), _rows(pairs, longest)
        budget = min(2048 if self.model.device.type == "cpu" else 16384, steady_length(self.model.config))
        sizes, is_deep = [len(row.tree.tokens) for row in rows], [row.tree.depth > longest for row in rows]
        for indices in track(grouped_batches(sizes, is_deep, budget), "Scoring"):
            for places, log_p in self._answer([rows[index] for index in indices]):
                answers[places] = log_p.cpu()
        return list(answers.split(lengths))

    def _answer(self, rows: Sequence[_Row]) -> Iterator[tuple[Tensor, Tensor]]:
        """Places and their log-probabilities. A node's logits are worked out once, however many tokens follow it."""
        sizes = torch.tensor([0, *(len(row.tree.tokens) for row in rows)]).cumsum(dim=0)
        questions = [torch.tensor(row.questions) + torch.tensor([sizes[at], 0, 0]) for at, row in enumerate(rows)]
        nodes, tokens, places = torch.cat(questions).T
        asked, which = nodes.unique(return_inverse=True)
        states = self._states([row.tree for row in rows])[:, asked]
        for start in range(0, len(asked), _CHUNK):
            here = (which >= start) & (which < start + _CHUNK)
            log_probs = self._logits(states[:, start : start + _CHUNK]).log_softmax(dim=-1)
            yield places[here], log_probs[which[here] - start, tokens[here]]

    def _states(self, trees: Sequence[Tree]) -> Tensor:
        """(1 + descriptions, nodes, 2 * dim): the trees as they are, then behind each description."""
        versions = [read_trees(self.model, trees)]
        for description in self.descriptions:
            read = read_trees(self.model, [tree.rerooted(description.before(tree.tokens[:1])) for tree in trees])
            versions.append([states[-len(tree.tokens) :] for states, tree in zip(read, trees, strict=True)])
        return torch.stack([torch.cat(version) for version in versions])

    def _logits(self, states: Tensor) -> Tensor:
        is_known = self.model.config.model_type in FAMILIES
        every = (vocabulary_head(self.model) if is_known else partial(own_head, self.model))(top_layer(states)).float()
        logits = self_debias(every[0], every[1:], self.decay) if self.descriptions else every[0]
        return self.penalty.steer(states[0], logits, self.beta) if self.penalty and self.beta else logits
