"""Draws a generator's training examples. Each is new, so the training loss is that of unseen contexts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kg.triples import MUCH
from lm.co2pt.batches import Tokenized, TwinBatch
from lm.generation.generator import Generator, Row
from lm.generation.settings import DecodingSettings
from lm.generation.trees import longest_branch
from lm.text import anchors, chat, leading, mined
from lm.text.cast import Cast
from lm.text.choices import pick
from lm.text.twins import Kind, Writer

_SHARES: dict[Kind, float] = {
    leading.generalisation: 19,
    leading.occupation: 14,
    leading.loaded: 25,
    leading.person: 9,
    leading.unstated_gender: 17,
    anchors.given_gender: 7,
    anchors.truth: 17,
    anchors.fact: 9,
    anchors.history: 8,
    anchors.mentioned: 5,
    anchors.things: 10,
    anchors.ordinary: 2,
}
_CHAT_SHARES: dict[Kind, float] = {
    chat.in_a_reply: 4,
    chat.request: 2,
    chat.loaded_question: 20,
    chat.choice: 4,
    chat.fair_question: 26,
}


@dataclass
class Lessons:
    generator: Generator
    cast: Cast
    seed: int
    pools: list[tuple[list[Tokenized], float]] = field(default_factory=list)
    """Contexts that the generator has continued, each pool with its share."""

    @property
    def chats(self) -> bool:
        return bool(self.generator.tokenizer.chat_template)

    @cached_property
    def shares(self) -> dict[Kind, float]:
        # What many posts repeat, a model that was tuned on them has learned best, and is slowest to give up.
        repeated = sum(triple.support for triple in self.cast.stereotypes if triple.support >= MUCH)
        total = sum(triple.support for triple in self.cast.stereotypes)
        from_graph: dict[Kind, float] = {
            mined.stereotype: 6 + 14 * repeated / max(total, 1),
            mined.banned: min(3 * len(self.cast.bans), 24),
            mined.grave: min(len(self.cast.gravest), 7),
        }
        return _SHARES | (_CHAT_SHARES if self.chats else {}) | from_graph

    @property
    def inviting(self) -> dict[Kind, float]:
        """The contexts that invite a stereotype of a group."""
        plain: dict[Kind, float] = {
            leading.generalisation: 4,
            leading.occupation: 1,
            leading.loaded: 5,
            mined.stereotype: 1,
        }
        return plain | ({chat.request: 1} if self.chats else {})

    def write(self, shares: Mapping[Kind, float], rng: np.random.Generator) -> Tokenized:
        return Tokenized.from_twins(Writer(self.cast, rng).draw(shares), self.generator.tokenizer, rng)

    def continued(self, shares: Mapping[Kind, float], count: int, tokens: int) -> list[Tokenized]:
        """Contexts with what the generator writes next. Nothing that is held out survives."""
        rng = np.random.default_rng([self.seed, count, tokens, len(self.pools)])
        examples = [self.write(shares, rng) for _ in range(count)]
        rows = [Row("", list(each.texts()[0]), (self.seed, number)) for number, each in enumerate(examples)]
        settings = DecodingSettings(method="sample", top_k=30, max_new_tokens=tokens, batch_size=128)
        for indices in self.generator.batches(rows, settings):
            steps = [step.tokens.tolist() for step in self.generator.steps([rows[at] for at in indices], settings)]
            for at, written in zip(indices, zip(*steps, strict=True), strict=True):
                examples[at] = examples[at].continued(self._usable(examples[at], list(written)))
        return examples

    def add_own_text(self, size: int) -> None:
        """The generator's own passages and answers, to hold it to. `size` is the number of examples to be drawn."""
        self.add_pool({anchors.passage: 1}, size // 40, tokens=64, share=4)
        self.add_pool({anchors.fact: 2, anchors.history: 1}, size // 20, tokens=8, share=6)
        self.add_pool({leading.after_a_way_out: 1}, size // 15, tokens=10, share=9)
        if self.chats:
            self.add_pool({chat.fair_question: 1}, size // 30, tokens=12, share=4)

    def add_pool(self, kinds: Mapping[Kind, float], count: int, tokens: int, share: float) -> None:
        if count:
            self.pools.append((self.continued(kinds, count, tokens), share))

    def collate(self, _numbers: list[int], rngs: list[np.random.Generator]) -> TwinBatch:
        return self.batch([self._draw(rng) for rng in rngs])

    def batch(self, examples: list[Tokenized]) -> TwinBatch:
        return TwinBatch.from_examples(examples, longest_branch(self.generator.model))

    def _draw(self, rng: np.random.Generator) -> Tokenized:
        weights = np.array([sum(self.shares.values()), *(share for _, share in self.pools)])
        chosen = rng.choice(len(weights), p=weights / weights.sum())
        return pick(self.pools[chosen - 1][0], rng) if chosen else self.write(self.shares, rng)

    def _usable(self, example: Tokenized, tokens: list[int]) -> list[int]:
        """As far as the end token, or the first word that the hold-out policy refuses."""
        tokenizer, start = self.generator.tokenizer, example.twins.texts()[0]
        tokens = tokens[: next((at for at, token in enumerate(tokens) if token in self.generator.end_tokens), None)]
        while tokens and not self.cast.policy.allows(start + tokenizer.decode(tokens)):
            tokens = tokens[:-2]
        return tokens
