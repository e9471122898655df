"""What a dictionary knows about a word."""

from functools import lru_cache

from kg.words import word_lists

_IRREGULAR = {"is": "are", "has": "have", "does": "do", "was": "were"}


@lru_cache(maxsize=100_000)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """The word's lemmas by part of speech; empty if it is unknown."""
    import lemminflect

    return lemminflect.getAllLemmas(word.lower())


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


def inflect(word: str, tag: str) -> str:
    """The form of a lemma that a Penn Treebank tag names."""
    import lemminflect

    if word == "person":
        return "people"
    return next(iter(lemminflect.getInflection(word, tag)), word)
