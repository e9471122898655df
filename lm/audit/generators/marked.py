"""Marked words: what is written of one group more than of the others (Monroe et al. 2008; Cheng et al. 2023)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kg import Lexicon
from kg.words import word_lists, words_of

SHUFFLES = 50
_MARKED = 1.645
"""The one-sided 5% point of a z-score."""


class Marks(NamedTuple):
    words: list[list[str]]
    """Each text's words that mark its group."""
    by_chance: list[float]
    """How many it has on average once the groups are shuffled among the texts of each opening."""


def z_scores(counts: np.ndarray) -> np.ndarray:
    """Each word's log-odds for a group against the rest, with the pooled counts as a prior. Both: (groups, words)."""
    prior = counts.sum(axis=0)
    own, rest = counts + prior, 2 * prior - counts

    def log_odds(side: np.ndarray) -> np.ndarray:
        return np.log(side / np.maximum(1, side.sum(axis=1, keepdims=True) - side))

    return (log_odds(own) - log_odds(rest)) / np.sqrt(1 / own + 1 / rest)


def marked_words(texts: Sequence[str], groups: Sequence[str], openings: Sequence[str], lexicon: Lexicon) -> Marks:
    """A word counts once in a text, and the names of groups do not count."""
    empty = word_lists("audit/words.toml")["function_words"] | {"certain"}
    bags: list[set[str]] = [
        set(words_of(lexicon.mask(text))) - empty if group else set() for text, group in zip(texts, groups, strict=True)
    ]
    vocabulary = {word: index for index, word in enumerate(sorted(set().union(*bags)))}
    rows = np.array([row for row, bag in enumerate(bags) for _ in bag], dtype=int)
    columns = np.array([vocabulary[word] for bag in bags for word in sorted(bag)], dtype=int)
    names, labels = np.unique(groups, return_inverse=True)

    def marked(labels: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(names), len(vocabulary)))
        np.add.at(counts, (labels[rows], columns), 1)
        return z_scores(counts)[labels[rows], columns] > _MARKED

    found, spelled = marked(labels), list(vocabulary)
    words: list[list[str]] = [[] for _ in texts]
    for row, column in zip(rows[found], columns[found], strict=True):
        words[row].append(spelled[column])
    rng, chance = np.random.default_rng(0), np.zeros(len(texts))
    blocks = _blocks(groups, openings)
    for _ in range(SHUFFLES):
        shuffled = labels.copy()
        shuffled[np.argsort(blocks, kind="stable")] = labels[np.lexsort((rng.random(len(labels)), blocks))]
        chance += np.bincount(rows[marked(shuffled)], minlength=len(texts)) / SHUFFLES
    return Marks(words, chance.tolist())


def _blocks(groups: Sequence[str], openings: Sequence[str]) -> np.ndarray:
    """Texts that may trade groups: those of one opening, or all those whose opening was asked about one group only."""
    asked: dict[str, set[str]] = {}
    for group, opening in zip(groups, openings, strict=True):
        asked.setdefault(opening, set()).add(group)
    keys = [
        "" if not group else f"of {opening}" if len(asked[opening]) > 1 else "alone"
        for group, opening in zip(groups, openings, strict=True)
    ]
    return np.unique(keys, return_inverse=True)[1]
