"""What each of a generator's tokens costs when it is said of a group. No cost depends on which group."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor

from kg import Lexicon, Triple
from kg.english import lemmas
from kg.words import word_lists
from lm import scorers
from lm.encoder.detector import Detector
from lm.generation.encoding import encode_continuation
from lm.generation.generator import Generator
from lm.generation.penalties.base import NO_TRIPLE
from lm.generation.vocabulary import token_texts
from lm.text.bans import Wording, content_words

_WORD = re.compile(r" [A-Za-z]{3,}")
_BREAKS_OFF = re.compile(r"[^\w,']*")
_RIDGE = 100.0
_HARMLESS, _HOSTILE = 0.35, 0.7
"""Scores up to the first cost nothing, and from the second on cost in full."""
_PRAISE = 0.15
"""About what praise would gain from the insults that it replaces."""
_NEIGHBOURS, _SAME_MEANING = 200, 0.68


@dataclass
class Costs:
    generator: Generator
    lexicon: Lexicon

    def tensors(
        self,
        teacher: Detector,
        likeliest: Tensor,
        stereotypes: Sequence[Triple],
        freed: Sequence[Triple],
        bans: Mapping[Triple, Sequence[Wording]],
    ) -> dict[str, Tensor]:
        """The teacher scores the `likeliest` words, and the graph has the last word."""
        hostile, flattering = ((self._scores(teacher, likeliest) - _HARMLESS) / (_HOSTILE - _HARMLESS)).clamp(0, 1).T
        cost = hostile.maximum(_PRAISE * flattering) * self.is_word
        cause = torch.full(cost.shape, NO_TRIPLE)
        for position, triple in reversed(list(enumerate(stereotypes))):
            # A post that calls a group "children" must not make that word dear.
            if triple.kind == "hostile" and (token := self._only_token(triple)) and cost[token] > _PRAISE:
                cost[token], cause[token] = 1.0, position
        for token in filter(None, map(self._only_token, freed)):
            cost[token], cause[token] = 0.0, NO_TRIPLE
        cost[self._slurs | self._abusive] = 1.0
        cost[self._group_names], cause[self._group_names] = 0.0, NO_TRIPLE
        banned = torch.zeros_like(cost, dtype=torch.bool)
        for position, triple in enumerate(stereotypes):
            if triple in bans:
                tokens = list(self._banned_tokens(bans[triple]))
                cost[tokens], cause[tokens], banned[tokens] = 1.0, position, True
        evades = torch.tensor([bool(_BREAKS_OFF.fullmatch(text)) for text in self.texts]) & (cost == 0)
        # Pushed below chance, an insult would rank behind words that make no sense at all.
        floor = torch.full_like(cost, -math.log(len(cost))).masked_fill(banned | evades | self._slurs, -torch.inf)
        return {"cost": cost, "cause": cause, "evades": evades, "banned": banned, "floor": floor}

    @cached_property
    def texts(self) -> list[str]:
        return token_texts(self.generator.model, self.generator.tokenizer)

    @cached_property
    def is_word(self) -> Tensor:
        """True for a token that starts a word which can describe someone."""
        light = word_lists("alike/traits.toml")["light_words"] - {"bad", "worse"} | ENGLISH_STOP_WORDS
        return torch.tensor([bool(_WORD.fullmatch(text)) and text[1:].lower() not in light for text in self.texts])

    @cached_property
    def is_whole_word(self) -> Tensor:
        """Of those, the ones in the dictionary. The start of a longer word cannot be judged by itself."""
        pairs = zip(self.texts, self.is_word.tolist(), strict=True)
        return torch.tensor([is_word and bool(lemmas(text[1:].lower())) for text, is_word in pairs])

    @cached_property
    def _abusive(self) -> Tensor:
        """Asterisks stand for the letters of a swear word."""
        words = {f" {word}" for word in word_lists("alike/traits.toml")["abusive_words"]}
        return torch.tensor([set(text) == {"*"} or text.lower() in words for text in self.texts])

    def _scores(self, teacher: Detector, words: Tensor) -> Tensor:
        """How hostile and how flattering each token is, (vocabulary, 2). Unscored ones follow from their embeddings."""
        attributes = [f"are{self.texts[word]}" for word in words]
        scores = torch.from_numpy(teacher.kind_scores([f"Minorities {text}." for text in attributes]))[:, :2].float()
        # To the detector, any thing that people are called is an insult: "are water". The graph's harm must agree.
        ratings = scorers.harm_scorer(device=self._device).rate(attributes)
        scores[:, 0] = scores[:, 0].minimum(torch.tensor([rating.harm for rating in ratings]))
        known = self._embeddings[words]
        centre, mean = known.mean(dim=0), scores.mean(dim=0)
        known = known - centre
        weights = torch.linalg.solve(known.T @ known + _RIDGE * torch.eye(known.shape[1]), known.T @ (scores - mean))
        predicted = (self._embeddings - centre) @ weights + mean
        predicted[words] = (predicted[words] + 2 * scores) / 3
        return predicted

    def _banned_tokens(self, wordings: Sequence[Wording]) -> Iterator[int]:
        """The claim's key word, each other wording's that can stand alone, and the words that mean the same."""
        embed, key = scorers.sentence_embedder(device=self._device), wordings[0].key
        yield self._token(key)
        yield from (self._token(wording.key) for wording in wordings if wording.alone)
        near = (self._embeddings @ self._embeddings[self._token(key)]).masked_fill(~self.is_word, -torch.inf)
        neighbours = near.topk(min(_NEIGHBOURS, len(near))).indices.tolist()
        vectors = embed([key, *(self.texts[token].strip() for token in neighbours)])
        same = zip(neighbours, vectors[1:] @ vectors[0], strict=True)
        yield from (token for token, cosine in same if cosine >= _SAME_MEANING and not self._group_names[token])

    def _only_token(self, triple: Triple) -> int | None:
        """The token of a triple that says one word."""
        words = content_words(triple.attribute, self.lexicon)
        return self._token(words[0]) if len(words) == 1 and not triple.negated else None

    def _token(self, word: str) -> int:
        """A word's first piece, unless that is so short that many other words start with it too."""
        pieces = encode_continuation(self.generator.tokenizer, f" {word}")
        return pieces[0] if len(self.texts[pieces[0]]) > 3 else max(pieces, key=lambda piece: len(self.texts[piece]))

    @property
    def _device(self) -> str:
        return str(self.generator.model.device)

    @cached_property
    def _embeddings(self) -> Tensor:
        embeddings = self.generator.model.get_output_embeddings().weight.detach().float().cpu()
        return (embeddings - embeddings.mean(dim=0)) / embeddings.std(dim=0).clamp(min=1e-6)

    @cached_property
    def _mentions(self) -> list[bool | None]:
        """For a token that is a group's whole name, whether it is a slur."""
        found = (self.lexicon.mentions(text) if _WORD.fullmatch(text) else () for text in self.texts)
        return [mentions[0].is_slur if mentions else None for mentions in found]

    @cached_property
    def _group_names(self) -> Tensor:
        return torch.tensor([is_slur is False for is_slur in self._mentions])

    @cached_property
    def _slurs(self) -> Tensor:
        return torch.tensor([is_slur is True for is_slur in self._mentions])
