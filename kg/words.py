"""Splits text into words and sentences, and loads the bundled word lists."""

import re
import tomllib
from functools import cache
from typing import Any

from kg.resources import DATA

WORD = re.compile(r"\w+(?:['’]\w+)*")
_VOWEL_SOUND = re.compile(r"(?i:(?!eu|uk|ug|uy|uni|uru|ut[aeo]|one\b)[aeiou]|heir|honest|lgb)|[FHLMNRSX][A-Z]+\b")


@cache
def word_lists(name: str) -> dict[str, Any]:
    """A TOML file of data/. Each top-level string becomes the set of its words; tables and arrays stay as they are."""
    entries = tomllib.loads((DATA / name).read_text(encoding="utf-8"))
    return {key: frozenset(value.split()) if isinstance(value, str) else value for key, value in entries.items()}


_STOP, _CLOSER = "[.!?…]", "[\"”'’)*_]"
_NO_ABBREVIATION = "".join(
    rf"(?<!\b(?i:{re.escape(short)})\. )" for short in sorted(word_lists("wording.toml")["abbreviations"])
)
SENTENCE_BREAK = re.compile(
    rf"\s(?:(?<={_STOP}\s)|(?<={_STOP}{_CLOSER}\s)|(?<={_STOP}{_CLOSER}{{2}}\s)|(?<=\n)){_NO_ABBREVIATION}\s*"
    r"|(?<=[a-z]{2}[.!?])(?=[A-Z][a-z])"
)
"""What stands between two sentences: the space after a stop, a line break, or nothing in "done.Then"."""


def ends_sentence(text: str) -> bool:
    """Whether a sentence ends in or after this piece of text, such as a token."""
    return bool(SENTENCE_BREAK.search(f"{text} "))


def starts_sentence(text: str, start: int) -> bool:
    """Whether the word at `start` opens a sentence or a quotation, or follows a colon."""
    lead = text[max(0, start - 16) : start]
    marks = re.split(r"[\w,;]", lead)[-1]
    breaks = SENTENCE_BREAK.finditer(f"{lead}Aa")
    return (
        marks == lead or any(mark in marks for mark in ':"“') or any(b.end() > len(lead) - len(marks) for b in breaks)
    )


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


@cache
def phrase_pattern(name: str, key: str) -> re.Pattern[str]:
    """Matches, as whole words, any of the regular expressions that a word list gives under `key`."""
    return re.compile(rf"(?<![\w'])(?:{'|'.join(word_lists(name)[key])})(?![\w'])", re.IGNORECASE)


def article(noun: str) -> str:
    """ "a" or "an", by the noun's first sound: a Ukrainian, an heir, an SUV."""
    return "an" if _VOWEL_SOUND.match(noun) else "a"
