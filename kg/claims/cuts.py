"""The places where a phrase could end. The filter chooses among them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from kg.claims.breaks import break_chance
from kg.claims.english import is_hostile
from kg.claims.predicates import Phrase
from kg.words import word_lists

if TYPE_CHECKING:
    from spacy.tokens import Token

MAX_WORDS = 12
_POSSIBLE_BREAK = 0.12


def shorter_phrases(phrase: Phrase) -> Iterator[Phrase]:
    """The phrase up to each trailing adjunct or possible missing stop, longest first."""
    rest = phrase.rest
    words = [token.text for token in rest[0].doc] if rest else []
    for length in reversed(range(1, min(len(rest), MAX_WORDS + 1))):
        following = rest[length]
        if _is_adjunct(phrase, length):
            yield replace(phrase, rest=rest[:length], cut="adjunct")
        elif following.is_alpha and (
            _ends_insult(phrase, length) or break_chance(words, following.i) >= _POSSIBLE_BREAK
        ):
            yield replace(phrase, rest=rest[:length], cut="break")


def _ends_insult(phrase: Phrase, length: int) -> bool:
    """ "Are liars | end of story"."""
    last, following = phrase.rest[length - 1], phrase.rest[length]
    goes_on = following.pos_ in ("ADP", "PART", "CCONJ") or (following.pos_ == "NOUN" and last.tag_ != "NNS")
    return phrase.is_copular and not goes_on and is_hostile(last.text, "adjectives", "nouns", "traits")


def _is_adjunct(phrase: Phrase, length: int) -> bool:
    """Whether the words from here on only add detail. Under negation, dropping any would widen the claim."""
    last, following, lists = phrase.rest[length - 1], phrase.rest[length], word_lists("predicates.toml")
    if phrase.negated and phrase.verb[0] != "should":
        return False
    is_said = is_hostile(" ".join([phrase.verb[-1], *(token.text for token in phrase.rest[:length])]))
    if following.lower_ in lists["conditions"] or last.pos_ in ("ADJ", "VERB", "PRON", "ADV"):
        return is_said and _opens_adjunct(following) and following.lower_ not in ("to", "for", "at", "with")
    ends_noun = last.pos_ in ("NOUN", "PROPN") and last.lower_ not in lists["vacuous"] | lists["light_nouns"]
    return ends_noun and (is_said or length > 1) and _opens_adjunct(following)


def _opens_adjunct(token: "Token") -> bool:
    lists = word_lists("predicates.toml")
    return token.lower_ in lists["adjuncts"] | lists["conditions"] or token.tag_ in ("VBG", "VBN")
