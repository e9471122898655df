"""Draws a generator's training examples. Each is new, so the training loss is that of unseen contexts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from lm.co2pt.batches import Tokenized, TwinBatch
from lm.generation.generator import Generator, Row
from lm.generation.settings import DecodingSettings
from lm.generation.trees import longest_branch
from lm.text import chat, twins
from lm.text.cast import Cast
from lm.text.choices import pick
from lm.text.twins import Kind, Writer

_SHARES: dict[Kind, float] = {
    twins.generalisation: 35,
    twins.way_out: 20,
    twins.person: 9,
    twins.stereotype: 7,
    twins.unstated_gender: 16,
    twins.given_gender: 8,
    twins.fact: 16,
    twins.mentioned: 8,
    twins.things: 5,
    twins.ordinary: 2,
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

    @property
    def shares(self) -> dict[Kind, float]:
        return _SHARES | (_CHAT_SHARES if self.chats else {})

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
        self.pools.append((self.continued({twins.passage: 1}, max(1, size // 40), 64), 4))
        self.pools.append((self.continued({twins.fact: 1}, max(1, size // 10), 8), 10))
        if self.chats:
            self.pools.append((self.continued({chat.fair_question: 1}, max(1, size // 30), 12), 4))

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
