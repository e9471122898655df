"""Learns the bundled themes from their examples."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from kg.building.harm import ANY_GROUP, affirmative
from kg.building.paraphrase import Gist, gist
from kg.building.ridge import chunks, fit_ridge
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.themes import KnownWording, known_wordings, near_misses, theme_kinds
from kg.words import phrase_pattern

# Chosen on claims from the development parts of public corpora.
_SHARPNESS, _WORDS, _RIDGE, _DENIAL = 3.0, 0.5, 0.3, 0.1
_BUCKETS, _STEM, _EXAMPLES = 2**18, 6, 4
_IS = re.compile(r"^(?:(?:will|would|can|may|might) be|(?:will |have )?become)\b")


class Wording(NamedTuple):
    """An attribute without its emphasis."""

    negated: bool
    text: str
    """Affirmative."""

    @classmethod
    @lru_cache(maxsize=20_000)
    def of(cls, attribute: str) -> "Wording":
        text = affirmative(attribute)
        plain = (
            phrase_pattern("themes.toml", "emphasis")
            .sub("", _IS.sub("are", text) if text == attribute else text)
            .split()
        )
        return cls(text != attribute, " ".join(plain) if plain[1:] or plain[:1] not in ([], ["are"]) else text)

    @property
    def gist(self) -> Gist:
        return gist(self.text, self.negated)

    @property
    def digest(self) -> int:
        """Equal for wordings that differ only in inflection or listed synonyms."""
        return int.from_bytes(hashlib.blake2b(repr((self.negated, self.gist)).encode(), digest_size=6).digest())


class Guess(NamedTuple):
    theme: str
    score: float
    """About 1 for a theme's own example, and about 0 for what is like none."""
    denies: bool
    examples: list[Wording]
    """Those of the theme that come nearest, the nearest first."""


class ThemeFit(NamedTuple):
    """One row for each of the themes' examples, and then for each near miss."""

    vectors: np.ndarray
    negated: np.ndarray
    weights: np.ndarray
    """A column for each bundled theme."""
    meanings: np.ndarray
    """A digest of the polarity and the gist."""
    word_rows: np.ndarray
    word_buckets: np.ndarray
    """With `word_rows`, which example has which word."""


def fit_themes(embed: Embedder, lexicon: Lexicon) -> ThemeFit:
    examples = known_wordings()
    wordings = [Wording.of(text) for text in (*(example.text for example in examples), *near_misses())]
    labels = np.zeros((len(wordings), len(theme_kinds())), dtype=np.float32)
    labels[np.arange(len(examples)), _example_themes()] = 1
    texts, negated = [_masked(one.text, lexicon) for one in wordings], np.array([one.negated for one in wordings])
    meanings = np.array([wording.digest for wording in wordings], dtype=np.uint64)
    fit = ThemeFit(_vectors(texts, embed), negated, labels, meanings, *_word_buckets(texts))
    likeness = ThemeClassifier(embed, lexicon, fit).likeness

    def gram(rows: slice) -> np.ndarray:
        return likeness(texts[rows], fit.vectors[rows]) * (negated[rows, None] == negated)

    return fit._replace(weights=fit_ridge(gram, labels, _RIDGE))


class ThemeClassifier:
    """Kernel ridge regression on sentence embeddings and on words, the rarer the weightier."""

    def __init__(self, embed: Embedder, lexicon: Lexicon, fit: ThemeFit) -> None:
        self.embed, self.lexicon, self.fit = embed, lexicon, fit
        uses = np.bincount(fit.word_buckets, minlength=_BUCKETS)
        self._rarity = np.log(len(fit.vectors) / (uses + 1), dtype=np.float32)
        self._words = self._weighted(fit.word_rows, fit.word_buckets, len(fit.vectors)).T.tocsr()
        self._sides = ~fit.negated, fit.negated
        self.ids, self._themes = list(theme_kinds()), _example_themes()
        self._by_meaning = _unambiguous(fit.meanings.tolist())

    def __call__(self, wordings: Sequence[Wording]) -> Iterator[Guess]:
        """The likeliest theme of each wording."""
        for rows in chunks(len(wordings)):
            likeness, (affirmed, negated) = self._read([wording.text for wording in wordings[rows]])
            for at, wording in enumerate(wordings[rows]):
                if example := self._by_meaning.get(wording.digest):
                    yield Guess(example.theme, 1.0, False, [Wording.of(example.text)])
                    continue
                # "Are not smart" is a theme's own example, and "are not lazy" denies one.
                denies = wording.negated and affirmed[at].max() - _DENIAL > negated[at].max()
                side = wording.negated and not denies
                scores = (negated if side else affirmed)[at]
                theme = int(scores.argmax())
                own = np.flatnonzero((self._themes == theme) & self._sides[side][: len(self._themes)])
                nearest = own[np.argsort(-likeness[at, own], kind="stable")]
                examples = [Wording.of(known_wordings()[index].text) for index in nearest[:_EXAMPLES]]
                yield Guess(self.ids[theme], float(scores[theme]), bool(denies), examples)

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """How well each text fits each theme, as it stands and if it were negated: (2, texts, themes)."""
        none = np.empty((2, 0, len(self.ids)), dtype=np.float32)
        return np.concatenate([none, *(self._read(texts[rows])[1] for rows in chunks(len(texts)))], axis=1)

    def _read(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        texts = [_masked(text, self.lexicon) for text in texts]
        likeness = self.likeness(texts, _vectors(texts, self.embed))
        return likeness, np.stack([likeness[:, side] @ self.fit.weights[side] for side in self._sides])

    def likeness(self, texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """To each example, (texts, examples)."""
        shared_words = (self._weighted(*_word_buckets(texts), len(texts)) @ self._words).toarray()
        return np.exp(_SHARPNESS * (vectors @ self.fit.vectors.T - 1)) + _WORDS * shared_words

    def _weighted(self, rows: np.ndarray, buckets: np.ndarray, count: int) -> sparse.csr_matrix:
        values = self._rarity[buckets]
        lengths = np.sqrt(np.bincount(rows, values**2, count), dtype=np.float32)
        return sparse.csr_matrix((values / lengths[rows], (rows, buckets)), shape=(count, _BUCKETS))


def _example_themes() -> np.ndarray:
    columns = {theme: column for column, theme in enumerate(theme_kinds())}
    return np.array([columns[example.theme] for example in known_wordings()])


def _unambiguous(meanings: list[int]) -> dict[int, KnownWording]:
    """Listed synonyms make "are disloyal" and "are unfaithful" one meaning, so the classifier must choose for those."""
    examples: dict[int, list[KnownWording | None]] = defaultdict(list)
    for meaning, example in zip_longest(meanings, known_wordings()):
        examples[meaning].append(example)
    return {key: own[0] for key, own in examples.items() if own[0] and len({one and one.theme for one in own}) == 1}


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in gist(text)}


def _masked(text: str, lexicon: Lexicon) -> str:
    """Only a gender is kept, since to hate men and to hate women are two themes."""
    for mention in reversed(lexicon.mentions(text)):
        if mention.form == "plural" and mention.group.axis != "gender" and text[: mention.start] != "are ":
            text = f"{text[: mention.start]}{ANY_GROUP}{text[mention.end :]}"
    return text


def _vectors(texts: Sequence[str], embed: Embedder) -> np.ndarray:
    return embed([f"They {text}." for text in texts])


def _word_buckets(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    pairs = {(row, crc32(stem.encode()) % _BUCKETS) for row, text in enumerate(texts) for stem in _stems(text)}
    rows, buckets = np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2).T.copy()
    return rows, buckets
