"""What a dictionary knows about a word."""

import re
from functools import lru_cache


@lru_cache(maxsize=100_000)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """The word's lemmas by part of speech; empty if it is unknown."""
    import lemminflect

    return lemminflect.getAllLemmas(word.lower())


def singular_of(plural: str) -> str:
    """ "Wood elf" for "wood elves". A word that no dictionary holds loses its "s", or stays as it is."""
    first, of, rest = re.split(r"( (?:of|with|from|in|on) |$)", plural, maxsplit=1)
    lead, space, noun = first.rpartition(" ")
    known = [lemma for lemma in lemmas(noun).get("NOUN", ()) if lemma != noun.lower()]
    if noun == "people":
        one = "person"
    elif known:
        one = noun[0] + known[0][1:]
    elif noun.endswith("men"):
        one = f"{noun[:-2]}an"
    else:
        one = re.sub(r"(?<=sh|ch|ss)es$|(?<=x)es$|(?<!s)s$", "", re.sub(r"(?<=[el]l|ar)ves$", "f", noun))
    return lead + space + one + of + rest


def inflect(word: str, tag: str) -> str:
    """The form of a lemma that a Penn Treebank tag names."""
    import lemminflect

    if word == "person":
        return "people"
    return next(iter(lemminflect.getInflection(word, tag)), word)
