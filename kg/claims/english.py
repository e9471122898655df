"""Tells verbs, plurals and hostile words as posts use them."""

import re
from functools import cache, lru_cache

from kg.english import inflect, lemmas
from kg.words import word_lists

_IRREGULAR = {"is": "are", "has": "have", "does": "do", "was": "were"}
_COINED_VERB = re.compile(r"\w{3,}(?:i[sz]e|ify)|(?:out|over|under|mis|de|re|un)-?(\w{3,})")


def is_base_verb(word: str) -> bool:
    lists = word_lists("subjects.toml")
    if word in lists["verbs"] or word in lists["not_verbs"]:
        return word in lists["verbs"]
    if not lemmas(word) and (coined := _COINED_VERB.fullmatch(word)):
        return not coined[1] or coined[1] in lemmas(coined[1]).get("VERB", ())
    return word in lemmas(word).get("VERB", ())


def base_verb(word: str) -> str:
    """ "steal" for "stole" and "stealing"."""
    if is_base_verb(word):
        return word
    stem = re.sub(r"(?:ing|ed)$", "", word)
    guesses = (stem, f"{stem}e") if stem != word else ()
    return next(iter(lemmas(word).get("VERB", ())), None) or next(filter(is_base_verb, guesses), word)


def participle(word: str) -> str:
    """ "stolen" for any form of "steal"."""
    return "hanged" if base_verb(word) == "hang" else inflect(base_verb(word), "VBN")


def is_past_verb(word: str) -> bool:
    return base_verb(word) != word and not word.endswith(("s", "ing")) and word not in ("are", "am", "been")


def is_plural_noun(word: str) -> bool:
    if not lemmas(word):
        return word == "people" or (len(word) > 4 and word.islower() and word[-1] == "s" and word[-2] not in "siuy")
    return word == "people" or (word.endswith("s") and lemmas(word).get("NOUN", (word.lower(),))[0] != word.lower())


def is_adverb(word: str) -> bool:
    return word in word_lists("subjects.toml")["adverbs"] or (word.endswith("ly") and set(lemmas(word)) <= {"ADV"})


def plural_verb(word: str) -> str | None:
    """ "hate" for "hates"; None for any word but a third-person singular verb."""
    verbs = lemmas(word).get("VERB", (word,))
    return _IRREGULAR.get(word) or (verbs[0] if word.endswith("s") and verbs[0] != word else None)


def is_hostile(text: str, *kinds: str) -> bool:
    """Whether the text holds a word of data/hostility.toml, from the lists named or from any."""
    return any(not _hostile_words(kinds).isdisjoint(_stems(word)) for word in text.lower().split())


@cache
def _hostile_words(kinds: tuple[str, ...]) -> frozenset[str]:
    lists = word_lists("hostility.toml")
    return frozenset().union(*(lists[kind] for kind in kinds or lists))


@lru_cache(maxsize=100_000)
def _stems(word: str) -> frozenset[str]:
    return frozenset({word, word.removesuffix("s"), *(lemma for found in lemmas(word).values() for lemma in found)})
