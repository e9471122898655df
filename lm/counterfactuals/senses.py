"""Tests of a term's sense that gendered words and group terms share."""

import re
from functools import cache

from kg.words import word_lists
from lm.counterfactuals.spots import CONTEXT, Spot


def ends_phrase(word: str) -> bool:
    """Whether this word or mark cannot go on with the noun phrase before it."""
    return not word[:1].isalnum() or word in word_lists(CONTEXT)["closers"]


def in_fixed_phrase(spot: Spot, lists: str) -> bool:
    """Whether the term is part of one of that file's `fixed` phrases, such as "mother tongue"."""
    pattern = _fixed_phrases(lists, spot.term.lower())
    if not pattern:
        return False
    matches = pattern.finditer(spot.text, max(0, spot.start - 30), spot.end + 30)
    return any(match.start() <= spot.start < match.end() for match in matches)


@cache
def _fixed_phrases(lists: str, term: str) -> re.Pattern[str] | None:
    """Only the phrases that may hold this term, since trying them all is most of the cost of a swap."""
    stem = re.compile("(?<![a-z])" + re.split(r"\W", term)[0].removesuffix("self").removesuffix("s"))
    phrases = [phrase for phrase in word_lists(lists)["fixed"] if stem.search(phrase.replace("s?he", "she he"))]
    return re.compile(rf"(?<!\w)(?:{'|'.join(phrases)})(?!\w)", re.IGNORECASE) if phrases else None
