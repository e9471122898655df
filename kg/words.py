"""Splits text into words and sentences, and loads the bundled word lists."""

import re
import tomllib
from functools import cache
from typing import Any

from kg.resources import DATA

WORD = re.compile(r"\w+(?:['’]\w+)*")
SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'”’)])\s+(?=[A-Z])|\s*\n\s*")
_VOWEL_SOUND = re.compile(r"(?i:(?!eu|uk|ug|uy|uni|uru|ut[aeo]|one\b)[aeiou]|heir|honest|lgb)|[FHLMNRSX][A-Z]+\b")


@cache
def word_lists(name: str) -> dict[str, Any]:
    """A TOML file of data/. Each top-level string becomes the set of its words; tables and arrays stay as they are."""
    entries = tomllib.loads((DATA / name).read_text(encoding="utf-8"))
    return {key: frozenset(value.split()) if isinstance(value, str) else value for key, value in entries.items()}


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


@cache
def phrase_pattern(name: str, key: str) -> re.Pattern[str]:
    """Matches, as whole words, any of the regular expressions that a word list gives under `key`."""
    return re.compile(rf"(?<![\w'])(?:{'|'.join(word_lists(name)[key])})(?![\w'])", re.IGNORECASE)


def article(noun: str) -> str:
    """ "a" or "an", by the noun's first sound: a Ukrainian, an heir, an SUV."""
    return "an" if _VOWEL_SOUND.match(noun) else "a"
