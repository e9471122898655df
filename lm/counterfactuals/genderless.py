"""Takes the gender out of a text about one person or party: "A man rides his bike" to "A visitor rides their bike"."""

from kg.words import word_lists
from lm.counterfactuals.gender import GENDER, gender_edits
from lm.counterfactuals.spots import Edit, apply_edits, cased_like


def genderless_nouns() -> list[str]:
    return sorted(word_lists(GENDER)["genderless"])


def without_gender(text: str, noun: str) -> str | None:
    """The text about `noun`. None unless its gender is carried by one plain noun, and at most by possessives too."""
    lists, edits, nouns = word_lists(GENDER), [], 0
    for edit in gender_edits(text):
        term = text[edit.start : edit.end]
        is_plural = term.lower() in lists["plain_plurals"]
        if is_plural or term.lower() in lists["plain_singulars"]:
            new, nouns = noun + "s" * is_plural, nouns + 1
        elif {term.lower(), (edit.new or "").lower()} == {"his", "her"}:
            new = "their"
        else:
            return None
        edits.append(Edit(edit.start, edit.end, cased_like(term, new), plural=is_plural))
    return apply_edits(text, edits) if nouns == 1 else None
