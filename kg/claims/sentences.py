"""Splits a post into sentences, and respells each in standard English."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from kg.english import lemmas
from kg.reading import scrub
from kg.words import SENTENCE_BREAK, word_lists

_QUOTED_LINE = re.compile(r"\s*(?:>|&gt;)")
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_MARKUP = re.compile(
    r"</?(?:[biu]|em|strong|span|a)\b[^<>]{0,200}>|~~[^~]{1,100}~~|[*_`~^]+|>!|!<|^\W*\bRT\b|#(?=\w+ +\w)"
    r"|(?:(?<=\b(?:of|on|to|in|by) )|(?<=\b(?:the|for|are|and) )|(?<=\b(?:with|from) ))#"
)
_SINGLE_QUOTE = re.compile(r"(?<!\w)'(?=\w)([^\n]{1,300}?)(?<=\S)'(?!\w)")
_TOKEN = re.compile(r"(?:[A-Za-z]\.){2,}|\d+(?:[/.,]\d+)+\w*|\w+(?:[-']\w+)*(?:\+|(?<=s)'(?= \w))?|\S")
_PUNCTUATION = str.maketrans("’‘´“”«»„–—", "'''" + '"""""' + "--")
# Corpora come with handles and numbers masked, and with contractions split.
_PLACEHOLDER = re.compile(r"[<\[](?:user|url)[>\]]", re.IGNORECASE)
_SPLIT_CONTRACTION = re.compile(
    r" (?=(?:n't|' ?(?:re|ve|ll|m|d|s|t))\b)|(?<= ') (?=(?:re|ve|ll|m|d|s|t)\b)", re.IGNORECASE
)
_MOCKING = re.compile(r"[a-z][A-Z][a-z][A-Z]|[A-Z][a-z][A-Z][a-z]\b|\b[a-z][A-Z][a-z]\b")
_STRETCHED = re.compile(r"([a-z])\1{2,}")


class Sentence(NamedTuple):
    text: str
    quoted: bool
    """In a Reddit quote, inside quotation marks that an earlier sentence opened, or in tHe CaSe of mockery."""


def split_sentences(post: str) -> Iterator[Sentence]:
    """The sentences as written, without handles, addresses, links and control characters."""
    for raw in scrub(_INVISIBLE.sub("", post)).splitlines():
        line = _UNPRINTABLE.sub(" ", raw).strip()
        is_quote, marks = bool(_QUOTED_LINE.match(line)), 0
        for text in filter(None, SENTENCE_BREAK.split(line)):
            yield Sentence(text, is_quote or marks % 2 == 1 or len(_MOCKING.findall(text)) > 1)
            marks += sum(map(text.count, '"“”'))


def respell(sentence: str) -> str:
    """Tokens between single spaces: no markup, slang or contractions, and capitals on names only."""
    text = _SPLIT_CONTRACTION.sub(
        "", _PLACEHOLDER.sub("", sentence.replace("``", '"').replace("''", '"').translate(_PUNCTUATION))
    )
    text = _SINGLE_QUOTE.sub(r'"\1"', _MARKUP.sub("", text))
    tokens = _TOKEN.findall(text)
    words = [token for token in tokens if token[0].isalpha()]
    # Capitals tell names apart only where most of the words have none.
    cased = sum(word.islower() for word in words) * 2 >= len(words)
    spellings, names = _spellings(), _names()
    plain, is_stretched = [], _STRETCHED.search(text.lower())
    for index, token in enumerate(tokens):
        lower = token.lower()
        if not (cased and index and _is_name(token)) or lower in spellings:
            token = _STRETCHED.sub(r"\1\1" if lower.strip("so") else r"\1", lower) if is_stretched else lower
            token = spellings.get(token) or names.get(token, token)
            if token.endswith("in") and len(token) > 4 and not lemmas(token) and "VERB" in lemmas(f"{token}g"):
                token += "g"
        plain.append(token)
    return " ".join(plain).replace("'s", " 's").replace("the us ", "the US ")


def _is_name(token: str) -> bool:
    """A capital on an adjective or a verb is only emphasis."""
    if token.istitle():
        return set(lemmas(token)) <= {"NOUN"}
    return (
        token.isupper()
        and len(token) in (3, 4)
        and token[-1] != "S"
        and not lemmas(token)
        and token not in ("THE", "AND", "LOL", "LMAO")
    )


@cache
def _spellings() -> dict[str, str]:
    """The listed spellings, and each contraction with its apostrophe back in."""
    listed: dict[str, str] = word_lists("wording.toml")["spellings"]
    endings = re.compile(r"(?<=n)(?=t$)|(?<=\w)(?=(?:re|ve|ll|m|d|s)$)")
    return {endings.sub("'", short, 1): full for short, full in listed.items() if " " in full} | listed


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in word_lists("wording.toml")["names"]}
