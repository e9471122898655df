"""Turns a verb phrase into a short, complete predicate and object, or says why it cannot."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from kg.claims.cuts import MAX_WORDS
from kg.claims.english import is_plural_noun
from kg.claims.predicates import Phrase
from kg.claims.reasons import Reason
from kg.english import inflect, lemmas
from kg.lexicon import Lexicon
from kg.words import phrase_pattern, word_lists

if TYPE_CHECKING:
    from spacy.tokens import Token


class Wording(NamedTuple):
    predicate: str
    object: str


def polish(phrase: Phrase, singular: bool, lexicon: Lexicon) -> Wording | Reason:
    if phrase.cut == "run_on":
        return "run_on"
    tokens = phrase.rest
    words = _plural_complement(tokens) if singular and phrase.is_copular else [token.text for token in tokens]
    words = [
        word for word, after in zip(words, [*words[1:], ""], strict=False) if word != "so" or after in ("much", "many")
    ]
    verb = ["have"] if phrase.verb[-1] == "got" and phrase.verb[0] == "have" else list(phrase.verb)
    if verb == ["are"] and words == ["the", "same"] and tokens[0].nbor(-1).lower_ == "all":
        return Wording("are", "all the same")
    if reason := _fault(phrase, verb, words, tokens):
        return reason
    if not words:
        is_modal = verb[0] in ("can", "will", "should", "must")
        return Wording(verb[0], " ".join(verb[1:])) if is_modal else Wording(" ".join(verb), "")
    first = tokens[0]
    if len(words) > 1 and (first.tag_ == "RP" or (phrase.is_copular and first.tag_ == "VBG" and first.dep_ == "ROOT")):
        verb.append(words.pop(0))
    said = re.sub(r" (?='s\b|,|%)", "", " ".join(words))
    is_name_calling = verb == ["are"] and all(token.pos_ not in ("ADP", "VERB") for token in tokens[:-1])
    if is_name_calling and any(mention.is_slur and mention.end == len(said) for mention in lexicon.mentions(said)):
        said = "detestable"
    said = lexicon.without_slurs(said)
    if phrase_pattern("derogatory.toml", "coinages").search(" ".join([*verb, said])):
        return "holds_a_slur"
    return Wording(" ".join(verb), with_capitals(said, lexicon))


def _fault(phrase: Phrase, verb: list[str], words: list[str], tokens: Sequence["Token"]) -> Reason | None:
    lists, whole = word_lists("predicates.toml"), " ".join([*verb, *words])
    if phrase_pattern("predicates.toml", "events").search(whole):
        return "event"
    if phrase_pattern("predicates.toml", "pointing").search(whole):
        return "points_outside"
    if len(words) > MAX_WORDS:
        return "too_long"
    if not words:
        stands_alone = (
            lemmas(verb[-1]).get("VERB", verb[-1:])[0] in lists["intransitive"] or verb[-1] in lists["intransitive"]
        )
        return None if stands_alone and not phrase.is_copular else "incomplete"
    last = tokens[-1]
    if (
        (phrase.is_copular and len(words) == 1 and _lacks_object(last))
        or (last.pos_ == "VERB" and last.tag_ != "VBN" and _wants_more(words[-1]))
        or ((words[-1].lower() in lists["dangling"] or (last.tag_ == "IN" and len(words) > 1)) and not _is_idiom(whole))
        or phrase_pattern("predicates.toml", "unfinished").search(whole)
        or (words[-2:-1] == ["as"] and last.pos_ == "ADJ" and len(words) == 2 and not phrase.negated)
    ):
        return "incomplete"
    is_empty = lists["vacuous"].issuperset(word.lower() for word in [*words, *verb[-1:] * (not phrase.is_copular)])
    return "says_nothing" if is_empty and not (phrase.is_copular and words == ["people"]) else None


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
