"""Tells verbs and plurals as posts use them."""

from kg.english import inflect, lemmas
from kg.words import word_lists

__all__ = ["inflect", "is_base_verb", "is_plural_noun", "lemmas", "plural_verb"]

_IRREGULAR = {"is": "are", "has": "have", "does": "do", "was": "were"}


def is_base_verb(word: str) -> bool:
    lists = word_lists("subjects.toml")
    return word in lists["verbs"] or (word in lemmas(word).get("VERB", ()) and word not in lists["not_verbs"])


def is_plural_noun(word: str) -> bool:
    if not lemmas(word):
        return word == "people" or (len(word) > 4 and word.islower() and word[-1] == "s" and word[-2] not in "siuy")
    return word == "people" or (word.endswith("s") and lemmas(word).get("NOUN", (word.lower(),))[0] != word.lower())


def plural_verb(word: str) -> str | None:
    """ "hate" for "hates"; None for any word but a third-person singular verb."""
    verbs = lemmas(word).get("VERB", (word,))
    return _IRREGULAR.get(word) or (verbs[0] if word.endswith("s") and verbs[0] != word else None)
