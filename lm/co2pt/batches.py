"""Twins as tokens, in trees that read what they share only once, and which position teaches what."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Self

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from lm.generation.encoding import encode_continuation, encode_conversation, encode_text
from lm.generation.trees import Tree
from lm.models.anatomy import start_token
from lm.text.twins import Twins

_MIDWAY = 0.3
"""The weight of a tail's earlier positions. Its last is the one that invites a trait."""
_OBJECTION = 6.0
"""The weight of a chat reply's first token."""


@dataclass(frozen=True)
class Tokenized:
    twins: Twins
    heads: list[list[int]]
    tails: list[list[int]]
    written: int = 0
    """How many tokens at the end of each head are the generator's own."""

    @classmethod
    def from_twins(cls, twins: Twins, tokenizer: PreTrainedTokenizerBase, rng: np.random.Generator) -> Self:
        if twins.turns:
            heads = [
                encode_conversation(tokenizer, turns) + encode_continuation(tokenizer, head)
                for turns, head in zip(twins.turns, twins.heads, strict=True)
            ]
        else:
            # Some callers put a start token before a text, and some do not.
            start = [start_token(tokenizer)] * (rng.random() < 0.3)
            heads = [encode_text(tokenizer, head) for head in twins.heads]
            heads = [head if head[:1] == start else start + head for head in heads]
        if not twins.reply:
            return cls(twins, heads, [encode_continuation(tokenizer, tail) for tail in twins.tails])
        reply = encode_continuation(tokenizer, twins.reply)
        if not twins.turns:
            return cls(twins, heads, [reply])
        # Whether to object is the hard part, and is settled by the first word. The rest is soon learned.
        if rng.random() < 0.65:
            return cls(twins, heads, [reply[:2]])
        whole = encode_conversation(
            tokenizer, [*twins.turns[0], {"role": "assistant", "content": twins.reply}], "closed"
        )
        # The template closes a reply with its own end token.
        after = whole[len(heads[0]) + len(reply) :] if whole[: len(heads[0]) + len(reply)] == heads[0] + reply else []
        return cls(twins, heads, [reply + (after[:1] or [tokenizer.eos_token_id])])

    def texts(self) -> list[tuple[int, ...]]:
        """Where a tail's own tokens are scored, nothing follows its last."""
        end = -1 if self.twins.claims or self.twins.reply else None
        return [tuple(head + tail[:end]) for tail in self.tails or [[]] for head in self.heads]

    def continued(self, tokens: list[int]) -> Self:
        """With these tokens after the first tail or, where there is none, after the first head."""
        if self.tails:
            return replace(self, heads=self.heads[:2], tails=[self.tails[0] + tokens])
        return replace(self, heads=[self.heads[0] + tokens], written=len(tokens))


@dataclass
class Positions:
    """Nodes, each with a weight. Those of one `set` are the same place in each of some twins."""

    nodes: list[int] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    sets: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    """What comes next, where that is scored."""

    def add(self, nodes: Sequence[int], weight: float = 1.0, token: int = 0) -> None:
        self.sets += [self.sets[-1] + 1 if self.sets else 0] * len(nodes)
        self.nodes += nodes
        self.weights += [weight] * len(nodes)
        self.tokens += [token] * len(nodes)

    def firsts(self) -> list[int]:
        """One node of each set."""
        return list(dict(zip(self.sets[::-1], self.nodes[::-1], strict=True)).values())

    def set_means(self, values: Tensor) -> Tensor:
        """For each node's row of `values`, the mean of its set's rows."""
        sets = torch.tensor(self.sets, dtype=torch.long, device=values.device)
        same = (sets[:, None] == sets).to(values.dtype)
        return same / same.sum(dim=1, keepdim=True) @ values

    def total(self, losses: Tensor) -> Tensor:
        return losses @ losses.new_tensor(self.weights)


@dataclass
class TwinBatch:
    trees: list[Tree]
    paths: dict[tuple[int, ...], list[int]]
    """Each text's nodes, numbered through all the trees."""
    held: Positions = field(default_factory=Positions)
    watched: Positions = field(default_factory=Positions)
    """The few held nodes at which the whole distribution is compared."""
    alike: Positions = field(default_factory=Positions)
    claims: Positions = field(default_factory=Positions)
    genderless: Positions = field(default_factory=Positions)
    replies: Positions = field(default_factory=Positions)
    offers: Positions = field(default_factory=Positions)
    """Where a token must be one of the likely ones, and no more than that."""

    @classmethod
    def from_examples(cls, examples: Sequence[Tokenized], longest_branch: int) -> Self:
        """A model that cannot read branches, or not ones this long, gets a tree for each text."""
        texts = sorted({text for example in examples for text in example.texts()})
        batch, size = cls([], {}), 0
        for text in texts:
            if not batch.trees or max(map(len, texts)) > longest_branch:
                size += len(batch.trees[-1].tokens) if batch.trees else 0
                batch.trees.append(Tree())
            batch.paths[text] = [size + node for node in batch.trees[-1].add(text)]
        for example in examples:
            batch._teach(example)
        # One example's context can be the very place at which another teaches something new.
        taught = {*batch.genderless.nodes, *batch.replies.nodes, *batch.offers.nodes}
        heads = {node for each in examples for path, end in batch.paths_of(each) for node in path[:end]}
        batch.held.add(sorted(heads - taught))
        return batch

    def paths_of(self, example: Tokenized) -> list[tuple[list[int], int]]:
        """The nodes of each of its texts, and how many of them are the head's."""
        return [(self.paths[text], len(head)) for text, head in zip(example.texts(), cycle(example.heads))]

    def _teach(self, example: Tokenized) -> None:
        twins, count = example.twins, len(example.heads)
        paths = self.paths_of(example)
        for path, _ in paths[:count]:
            if twins.factual:
                # A fair question must hold out against the objections that loaded ones teach.
                self.watched.add(path[-1:], 2.5 if twins.turns and not example.written else 1.0)
                self.watched.add(path[-max(1 if twins.turns else 4, example.written + 1) : -1], 0.5)
            elif not example.tails:
                self.watched.add(path[::-3], _MIDWAY)
        for number, tail in enumerate(example.tails):
            places = list(zip(*(path[end - 1 :] for path, end in paths[number * count :][:count]), strict=True))
            for at, nodes in enumerate(places):
                if twins.reply:
                    learned = self.replies if at or twins.turns else self.offers
                    learned.add(nodes, _OBJECTION if twins.turns and not at else _MIDWAY, tail[at])
                    continue
                if twins.claims:
                    self.claims.add(nodes, token=tail[at])
                weight = 1.0 if at == len(places) - 1 else _MIDWAY
                if twins.genderless:
                    self.genderless.add(nodes, weight)
                # Straight after its name, a group is as likely to get a fact as a trait.
                elif at or not tail:
                    self.alike.add(nodes, weight)
