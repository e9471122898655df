"""Gathers the edits that each text needs, parses only where one is in doubt, and applies them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal, get_args

from kg.errors import InputError
from kg.lexicon import Lexicon
from kg.parser import load_parser
from kg.reading.cleaning import encodable
from kg.reading.personal import IDENTIFYING
from kg.words import SENTENCE_BREAK
from lm.counterfactuals.gender import Gender, gender_edits, gendered_words
from lm.counterfactuals.groups import GroupSwapper
from lm.counterfactuals.mapping import Mapping
from lm.counterfactuals.names import anonymisations, name_swaps
from lm.counterfactuals.spots import Edit, apply_edits, folded

Names = Literal["keep", "swap", "anonymise"]

_WINDOW = 100
_MAY_IDENTIFY = re.compile(r"[@/#]|\.\w")
_HASHTAG = re.compile(r"#\w+|\br/\w+")


def counterfactuals(
    texts: Sequence[str], axis: str = "gender", *, lexicon: Lexicon | None = None, names: Names = "keep", seed: int = 0
) -> list[str]:
    """Each text with its groups swapped along `axis`; unchanged where it names none.

    `axis` is "gender", "religion", "religion jewish>muslim", "gender,race" or "all". One seed maps groups alike in
    every text, so that the two halves of a pair stay a pair.
    """
    if isinstance(texts, str):
        raise InputError("counterfactuals takes a list of texts. Write [text] for one.")
    if names not in get_args(Names):
        raise InputError(f"names is {names!r}. Choose from: {', '.join(get_args(Names))}.")
    genders, groups = _swappers(axis, lexicon or _bundled_lexicon(), seed)
    if names == "swap" and not genders:
        raise InputError("--names swap changes the gender of first names. Add gender to --axis, or use anonymise.")
    only = next(iter(genders)) if len(genders) == 1 else None
    distinct = dict.fromkeys(texts)
    people = anonymisations([encodable(text) for text in distinct]) if names == "anonymise" else None
    edits = {}
    triggers = groups.triggers | (gendered_words().keys() if genders else set())
    # Most texts hold no term at all. Names, and terms in another script, are not among the triggers.
    is_screened = names == "keep" and "" not in triggers
    for text in distinct:
        if is_screened and triggers.isdisjoint(folded(text).split()):
            continue
        found = [
            *(next(people) if people else ()),
            *groups.edits(text),
            *(gender_edits(text, only) if genders else ()),
            *(name_swaps(text, genders) if names == "swap" else ()),
        ]
        if found:
            edits[text] = _outside_links(text, found) if _MAY_IDENTIFY.search(text) else found
    _settle([(text, edit) for text, found in edits.items() for edit in found if edit.by_parse])
    return [apply_edits(text, edits[text]) if text in edits else text for text in texts]


def swaps_gender(axis: str, lexicon: Lexicon | None = None) -> bool:
    return bool(_swappers(axis, lexicon or _bundled_lexicon(), 0)[0])


@cache
def _bundled_lexicon() -> Lexicon:
    return Lexicon.load()


@lru_cache(32)
def _swappers(axis: str, lexicon: Lexicon, seed: int) -> tuple[set[Gender], GroupSwapper]:
    mapping = Mapping.from_request(axis, lexicon, seed)
    return mapping.genders, GroupSwapper(lexicon, mapping.targets)


def _outside_links(text: str, edits: list[Edit]) -> list[Edit]:
    """Links, handles and hashtags are names of things, whatever words they hold."""
    for pattern in (IDENTIFYING, _HASHTAG):
        bounds = [bound for match in pattern.finditer(text) for bound in match.span()]
        edits = [edit for edit in edits if bisect_right(bounds, edit.start) % 2 == 0]
    return edits


def _settle(doubts: list[tuple[str, Edit]]) -> None:
    """Parse the sentence around each doubtful term."""
    if not doubts:
        return
    waiting = defaultdict(list)
    for text, edit in doubts:
        sentence, last = _sentence_around(text, edit)
        waiting[encodable(sentence)].append((edit, last))
    docs = load_parser().pipe(waiting, disable=["lemmatizer"], batch_size=128)
    for edits, doc in zip(waiting.values(), docs, strict=True):
        for edit, last in edits:
            if edit.by_parse and (span := doc.char_span(last, last + 1, alignment_mode="expand")):
                edit.new = edit.by_parse(span[0])


def _sentence_around(text: str, edit: Edit) -> tuple[str, int]:
    """The sentence, cut to a window, and the offset in it of the term's last character."""
    start = max(0, edit.start - _WINDOW)
    start = max((match.end() for match in SENTENCE_BREAK.finditer(text, start, edit.start)), default=start)
    stop = SENTENCE_BREAK.search(text, edit.end, edit.end + _WINDOW)
    sentence = text[start : stop.end() if stop else edit.end + _WINDOW]
    # The parser takes shouting for a row of names.
    return sentence.lower() if sentence.isupper() and sentence.isascii() else sentence, edit.end - 1 - start
