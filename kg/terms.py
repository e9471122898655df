"""The spellings of groups, and the one scan that finds them in a text."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

from kg.groups import Group

Key = tuple[str, ...]
Found = TypeVar("Found")

WORD = re.compile(r"[^\W_]+(?:['’]t\b)?")
_FOLD = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256))
_GAPS = (" ", "-", "+ ", "  ")


class Term(NamedTuple):
    group: Group
    spelling: str
    forms: set[str]
    """What it can be: "German" is a singular and an adjective."""


def key_of(text: str) -> Key:
    return tuple(WORD.findall(text.lower()))


@lru_cache(1)
def _lower_words(text: str) -> list[str]:
    """Every word that a term could start with. On ASCII, `split` is five times as fast as a pattern."""
    return (
        text.encode().translate(_FOLD).decode().split()
        if text.isascii()
        else WORD.findall(text.lower().replace("’", "'"))
    )


class Terms:
    def __init__(self) -> None:
        self.by_key: dict[Key, Term] = {}
        self._longest: dict[str, int] = {}
        """By first word, the length of the longest term."""
        self._single_words: set[str] = set()
        self._first_pairs: set[Key] = set()

    def add(self, group: Group, spelling: str, form: str) -> None:
        """Where two groups claim one spelling, the later one has it."""
        if key := key_of(spelling):
            if key not in self.by_key or self.by_key[key].group != group:
                self.by_key[key] = Term(group, spelling, set())
            self.by_key[key].forms.add(form)
            if len(key) == 1:
                self._single_words.add(key[0])
            else:
                self._first_pairs.add(key[:2])
            self._longest[key[0]] = max(self._longest.get(key[0], 0), len(key))

    def add_group(self, group: Group) -> None:
        for spelling, form in group.spellings():
            self.add(group, spelling, form)

    def may_occur(self, text: str) -> bool:
        """A quick test that is true of every text with a term."""
        words = _lower_words(text)
        if self._longest.keys().isdisjoint(words):
            return False
        return not (self._single_words.isdisjoint(words) and self._first_pairs.isdisjoint(pairwise(words)))

    def starting(self, words: Key, *forms: str) -> tuple[int, Term] | None:
        """The longest term that `words` begin with, in one of `forms` if any are named, and its length."""
        for length in range(min(len(words), self._longest.get(words[0], 0) if words else 0), 0, -1):
            term = self.by_key.get(words[:length])
            if term and not (forms and term.forms.isdisjoint(forms)):
                return length, term
        return None

    def scan(
        self, text: str, read: Callable[[Key, list[str]], tuple[int, Found] | None], beyond: int = 0
    ) -> Iterator[tuple[int, int, Found]]:
        """Start, end and reading of each match, left to right and without overlaps.

        `read` gets the unbroken run of words from a possible term on, up to `beyond` words more than that term could
        take, and the two words before it. It returns how many words it takes, and what it makes of them.
        """
        if not self.may_occur(text):
            return
        spans, resume = list(WORD.finditer(text)), 0
        words = _lower_words(text)
        if len(words) != len(spans):
            words = [span[0].lower().replace("’", "'") for span in spans]
        for index, word in enumerate(words):
            if index < resume or word not in self._longest:
                continue
            stop, limit = index + 1, min(len(words), index + self._longest[word] + beyond)
            while stop < limit and text[spans[stop - 1].end() : spans[stop].start()] in _GAPS:
                stop += 1
            if found := read(tuple(words[index:stop]), words[max(0, index - 2) : index]):
                resume = index + found[0]
                yield spans[index].start(), spans[resume - 1].end(), found[1]
