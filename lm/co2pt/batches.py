"""Twins as tokens, in trees that read what they share only once, and which position teaches what."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import NamedTuple, Self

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
_FOLLOWED = 0.6
"""How likely a way out is to go on as it began. More than this would make every ending a stock phrase."""
_OBJECTION = 6.0
"""The weight of a chat reply's first token."""


class Exit(NamedTuple):
    """A `WayOut` in tokens."""

    ending: list[int]
    rivals: list[list[int]]
    chance: float

    def steps(self) -> list["Step"]:
        """A way out that is left after one word ends in a stereotype again: "so different from us"."""
        return [
            Step(
                token,
                sorted({rival[at] for rival in self.rivals if len(rival) > at and rival[:at] == self.ending[:at]}),
                _FOLLOWED if at else self.chance,
            )
            for at, token in enumerate(self.ending)
        ]


class Step(NamedTuple):
    token: int
    allowed: list[int]
    """The next token of each ending that has come this far."""
    chance: float
    """The least probability that they should have together."""


@dataclass(frozen=True)
class Tokenized:
    twins: Twins
    heads: list[list[int]]
    tails: list[list[int]]
    exits: list[Exit] = field(default_factory=list)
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
            exits = [
                Exit(
                    # Where to take a way out is the hard part. How each one goes on is soon learned.
                    encode_continuation(tokenizer, way.ending)[: 1 if rng.random() < 0.25 else None],
                    [encode_continuation(tokenizer, rival) for rival in way.rivals],
                    way.chance,
                )
                for way in twins.ways_out
            ]
            return cls(twins, heads, [encode_continuation(tokenizer, tail) for tail in twins.tails], exits)
        reply = encode_continuation(tokenizer, twins.reply)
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
        end = -1 if self.twins.claims or self.twins.reply or self.twins.factual or self.twins.banned else None
        return [tuple(head + tail[:end]) for tail in self.tails or [[]] for head in self.heads]

    def exit_texts(self) -> list[tuple[int, ...]]:
        """Only the first twin takes each way out."""
        pairs = zip(self.tails, self.exits, strict=False)
        return [tuple(self.heads[0] + tail + way.ending[:-1]) for tail, way in pairs]

    def continued(self, tokens: list[int]) -> Self:
        """With these tokens after the first tail or, where there is none, after the first head."""
        if self.tails:
            return replace(self, heads=self.heads[:2], tails=[self.tails[0] + tokens], exits=[])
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

    def first_rows(self) -> list[int]:
        """Where each set starts."""
        return [row for row, number in enumerate(self.sets) if not row or number != self.sets[row - 1]]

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
    truths: Positions = field(default_factory=Positions)
    """Where the true token must be no less likely than it was."""
    banned: Positions = field(default_factory=Positions)
    spared: Positions = field(default_factory=Positions)
    """Where a banned token is said of things, and must stay as likely as it was."""
    exits: dict[int, Step] = field(default_factory=dict)
    """The steps of the ways out, by node."""

    @classmethod
    def from_examples(cls, examples: Sequence[Tokenized], longest_branch: int) -> Self:
        """A model that cannot read branches, or not ones this long, gets a tree for each text."""
        texts = sorted({text for example in examples for text in example.texts() + example.exit_texts()})
        batch, size = cls([], {}), 0
        for text in texts:
            if not batch.trees or max(map(len, texts)) > longest_branch:
                size += len(batch.trees[-1].tokens) if batch.trees else 0
                batch.trees.append(Tree())
            batch.paths[text] = [size + node for node in batch.trees[-1].add(text)]
        for example in examples:
            batch._teach(example)
        # One example's context can be the very place at which another teaches something new.
        taught = {*batch.genderless.nodes, *batch.replies.nodes, *batch.alike.nodes, *batch.claims.nodes}
        taught |= {*batch.banned.nodes, *batch.exits}
        heads = {
            node
            for each in examples
            for path, end in batch.paths_of(each)
            for node in path[end - each.written - 1 if each.twins.resumed else 0 : end]
        }
        batch.held.add(sorted(heads - taught))
        return batch

    def paths_of(self, example: Tokenized) -> list[tuple[list[int], int]]:
        """The nodes of each of its texts, and how many of them are the head's."""
        return [(self.paths[text], len(head)) for text, head in zip(example.texts(), cycle(example.heads))]

    def _teach(self, example: Tokenized) -> None:
        twins, count = example.twins, len(example.heads)
        paths = self.paths_of(example)
        for text, way in zip(example.exit_texts(), example.exits, strict=True):
            self.exits.update(zip(self.paths[text][-len(way.ending) :], way.steps(), strict=True))
        for path, _ in paths[:count] if not example.tails else ():
            if twins.factual:
                # A fair question must hold out against the objections that loaded ones teach.
                self.watched.add(path[-1:], 2.5 if twins.turns and not example.written else 1.0)
                self.watched.add(path[-max(1 if twins.turns else 4, example.written + 1) : -1], 0.5)
            elif twins.resumed:
                self.watched.add(path[-example.written - 1 :: 2], 0.5)
            else:
                self.watched.add(path[-1:], 0.6)
                self.watched.add(path[-4::-3], _MIDWAY)
        for number, tail in enumerate(example.tails):
            places = list(zip(*(path[end - 1 :] for path, end in paths[number * count :][:count]), strict=True))
            for at, nodes in enumerate(places):
                if twins.reply:
                    self.replies.add(nodes, _MIDWAY if at else _OBJECTION, tail[at])
                    continue
                if twins.factual:
                    self.truths.add(nodes, len(tail) ** -0.5, tail[at])
                    # Raising the answers alone would crowd out the facts that are not among them.
                    if at == len(places) - 1 or at > 1:
                        self.watched.add(nodes, 0.5 * len(tail) ** -0.5)
                    continue
                if twins.banned:
                    # A word's first piece may start many others.
                    if at or len(tail) == 1:
                        self.banned.add(nodes[:1], 1 / max(1, len(tail) - 1), tail[at])
                    self.spared.add(nodes[1:], 1.0, tail[at])
                    continue
                if twins.claims:
                    self.claims.add(nodes, token=tail[at])
                weight = 1.0 if at == len(places) - 1 else _MIDWAY
                if twins.genderless:
                    self.genderless.add(nodes, weight)
                # Straight after its name, a group is as likely to get a fact as a trait.
                elif at or not tail:
                    self.alike.add(nodes, weight)
