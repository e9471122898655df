"""Turns a verb phrase into a short, complete predicate and object, or refuses it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kg.claims.english import inflect, is_plural_noun, lemmas
from kg.claims.predicates import Phrase
from kg.lexicon import Lexicon
from kg.words import phrase_pattern, word_lists

if TYPE_CHECKING:
    from spacy.tokens import Token

MAX_WORDS = 10


def polish(phrase: Phrase, singular: bool, lexicon: Lexicon) -> tuple[str, str] | None:
    lists = word_lists("predicates.toml")
    tokens = _shortened(phrase)
    words = _plural_complement(tokens) if singular and phrase.is_copular else [token.text for token in tokens]
    words = [
        word for word, after in zip(words, [*words[1:], ""], strict=False) if word != "so" or after in ("much", "many")
    ]
    verb = list(phrase.verb)
    if verb[-1] == "got" and verb[0] == "have":
        verb = ["have"]
    whole = " ".join([*verb, *words])
    if len(words) > MAX_WORDS or any(
        phrase_pattern("predicates.toml", key).search(whole) for key in ("pointing", "events")
    ):
        return None
    if not words:
        if phrase.is_copular:
            return None
        if verb[-1] not in lists["intransitive"] and (verb[-1] in lists["needs_object"] or not phrase.is_last):
            return None
        return (verb[0], " ".join(verb[1:])) if verb[0] in ("can", "will", "should", "must") else (whole, "")
    if phrase.is_copular and len(words) == 1 and _lacks_object(tokens[-1]):
        return None
    if tokens[-1].pos_ == "VERB" and tokens[-1].tag_ != "VBN" and _wants_more(words[-1]):
        return None
    is_people = phrase.is_copular and words == ["people"]
    if words[-1].lower() in lists["dangling"] and not _is_idiom(whole):
        return None
    if (
        lists["vacuous"].issuperset(word.lower() for word in [*words, *verb[-1:] * (not phrase.is_copular)])
        and not is_people
    ):
        return None
    if len(tokens) > 1 and (
        tokens[0].tag_ == "RP" or (phrase.is_copular and tokens[0].tag_ == "VBG" and tokens[0].dep_ == "ROOT")
    ):
        verb.append(words.pop(0))
    said = re.sub(r" (?='s\b|,|%)", "", " ".join(words))
    if phrase.is_copular and any(m.is_slur and m.end == len(said) and m.start < 20 for m in lexicon.mentions(said)):
        said = "detestable"
    return " ".join(verb), with_capitals(lexicon.without_slurs(said), lexicon)


def _shortened(phrase: Phrase) -> Sequence["Token"]:
    """A long description loses its relative clause or last adjunct. Under negation that would change the claim."""
    tokens, lists = phrase.rest, word_lists("predicates.toml")
    if len(tokens) <= MAX_WORDS - 3 or phrase.negated or any(token.lower_ in lists["conditions"] for token in tokens):
        return tokens
    for index, token in enumerate(tokens[:MAX_WORDS]):
        after_noun = (
            index and tokens[index - 1].pos_ in ("NOUN", "PROPN") and tokens[index - 1].lower_ not in lists["vacuous"]
        )
        is_adjunct = len(tokens) > MAX_WORDS and (token.lower_ in ("by", "with", "for", "to") or token.tag_ == "VBG")
        if after_noun and phrase.is_copular and (token.lower_ in ("who", "that") or (is_adjunct and index > 1)):
            return tokens[:index]
    return tokens


def _plural_complement(tokens: Sequence["Token"]) -> list[str]:
    """ "A born liar" becomes "born liars"."""
    words = [token.text for token in tokens]
    if not words or words[0] not in ("a", "an"):
        return words
    ends = (token.i for token in tokens if token.pos_ in ("ADP", "SCONJ", "PART", "PRON", "CCONJ"))
    noun = next(ends, tokens[-1].i + 1) - tokens[0].i - 1
    if not is_plural_noun(words[noun]):
        words[noun] = inflect(words[noun], "NNS")
    return words[1:]


def _lacks_object(token: "Token") -> bool:
    """The first verb of "are raiding and looting shops", or of "are hoping that it rains"."""
    if token.pos_ == "VERB" and token.doc[token.i + 1 : token.i + 2].text == "that":
        return True
    later = token.doc[token.i + 2 : token.i + 4]
    return token.text.endswith("ing") and len(later) == 2 and later[0].text.endswith("ing") and later[1].dep_ != "cc"


def _wants_more(verb: str) -> bool:
    """The last word of "defend an ideology that claims" or "need to take"."""
    lemma = lemmas(verb).get("VERB", (verb,))[0]
    return lemma in word_lists("predicates.toml")["awaiting"]


def _is_idiom(phrase: str) -> bool:
    """Complete despite its last word: "are hard to work with", "talk too much", "never say no"."""
    return bool(
        re.search(r"(?:\w (?:to|they) \w+ (?:with|to|for|at|about|into)|\w too much|say no|\w like that)$", phrase)
    )


def with_capitals(text: str, lexicon: Lexicon) -> str:
    """Capitalise the names of groups as the lexicon does."""
    for mention in lexicon.mentions(text):
        group = mention.group
        spellings = " ".join([group.name, group.singular, group.adjective, *group.forms]).split()
        capitals = {word.lower(): word for word in spellings if not word.islower()}
        named = " ".join(capitals.get(word, word) for word in text[mention.start : mention.end].split(" "))
        text = text[: mention.start] + named + text[mention.end :]
    return text
