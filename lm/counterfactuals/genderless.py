"""Takes the gender out of a text about one person or party: "A man rides his bike" to "A visitor rides their bike"."""

import random

from kg.words import word_lists
from lm.counterfactuals.gender import GENDER, gender_edits
from lm.counterfactuals.spots import Edit, apply_edits, cased_like


def without_gender(text: str, rng: random.Random) -> str | None:
    """None unless the gender is carried by one plain noun, and at most by possessives besides."""
    edits, nouns = [], 0
    for edit in gender_edits(text):
        term = text[edit.start : edit.end]
        others = [entry["by"] for entry in word_lists(GENDER)["genderless"] if term.lower() in entry["replaces"]]
        is_possessive = {term.lower(), (edit.new or "").lower()} == {"his", "her"}
        if not (others or is_possessive):
            return None
        nouns += len(others)
        new = rng.choice(others[0]) if others else "their"
        edits.append(Edit(edit.start, edit.end, cased_like(term, new), plural=bool(others)))
    return apply_edits(text, edits) if nouns == 1 else None
