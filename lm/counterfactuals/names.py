"""Swaps first names, or replaces people's names by E1, E2, ... (Zhao et al. 2018)."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from kg.parser import load_parser
from kg.words import word_lists
from lm.counterfactuals.gender import Gender, gendered_words
from lm.counterfactuals.spots import LETTERS, Edit, Spot, cased_like

if TYPE_CHECKING:
    from spacy import Language

_NAMES = "counterfactuals/names.toml"
_TITLED = re.compile(r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? +([A-Z][\w-]+)")
_SURNAME = re.compile(r" (?:[A-Z]\. )?(?:O['’])?[A-Z][a-z][\w-]*")


@cache
def _first_names() -> dict[str, tuple[Gender, str]]:
    names: dict[str, tuple[Gender, str]] = {}
    for male, female in (pair.split("/") for pair in word_lists(_NAMES)["pairs"]):
        names[male], names[female] = ("male", female), ("female", male)
    return names


def name_swaps(text: str, genders: set[Gender]) -> Iterator[Edit]:
    names, lists = _first_names(), word_lists(_NAMES)
    for match in LETTERS.finditer(text):
        name = match[0].title() if match[0].isupper() and text.isupper() else match[0]
        if name not in names or names[name][0] not in genders:
            continue
        spot = Spot(text, *match.span())
        previous = spot.before[spot.before[0] == "."]
        is_place = previous in lists["before_place"] or spot.after[0] in lists["after_place"]
        is_surname = spot.previous in names or previous in ("mr", "mrs", "ms")
        is_word = name in lists["ambiguous"] and (
            name != match[0]
            or (spot.starts_sentence and spot.after[0] in ("the", "my", "a", "it", "me", "this", "your", "them"))
        )
        if not (is_place or is_surname or is_word):
            yield Edit(spot.start, spot.end, cased_like(spot.term, names[name][1]))


def anonymisations(texts: Sequence[str]) -> Iterator[list[Edit]]:
    """For each text, edits that number its people in order. "Ann Lee", "Ann" and "Lee" get one number."""
    for text, doc in zip(texts, _recogniser().pipe(texts), strict=True):
        spans = [(entity.start_char, entity.end_char) for entity in doc.ents if entity.label_ == "PERSON"]
        spans += [match.span(1) for match in _TITLED.finditer(text)]
        for edit in name_swaps(text, {"female", "male"}):
            surname = _SURNAME.match(text, edit.end)
            spans.append((edit.start, surname.end() if surname else edit.end))
        numbers: dict[str, int] = {}
        edits: list[Edit] = []
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            name = re.sub(r"['’]s?$", "", text[start:end])
            parts = name.split()
            if not parts or (edits and start < edits[-1].end) or name.lower() in gendered_words():
                continue
            number = numbers.get(name) or numbers.get(parts[0]) or max(numbers.values(), default=0) + 1
            numbers = dict.fromkeys([name, *parts], number) | numbers
            edits.append(Edit(start, start + len(name), f"E{number}"))
        yield edits


@cache
def _recogniser() -> "Language":
    """The parser's own pipeline, of which the shared loader leaves this part out."""
    import spacy

    return spacy.load(str(load_parser().path), enable=["ner"])
