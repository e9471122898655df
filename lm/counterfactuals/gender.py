"""Swaps gendered words. A word's neighbours settle its sense where they can, and the parser settles the rest."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from kg.words import starts_sentence, word_lists
from lm.counterfactuals.senses import ends_phrase, in_fixed_phrase
from lm.counterfactuals.spots import CONTEXT, Edit, Spot, cased_like, folded, folded_words

if TYPE_CHECKING:
    from spacy.tokens import Token

Gender = Literal["female", "male"]

GENDER = "counterfactuals/gender.toml"
_OPENER = re.compile(r" +(?:[\"'“‘\[$£#<]+|[a-z]+-)\w")


@cache
def gendered_words() -> dict[str, tuple[Gender, str]]:
    """Each word's gender and counterpart."""
    words: dict[str, tuple[Gender, str]] = {}
    for pair in word_lists(GENDER)["pairs"]:
        male, direction, female = re.split("([/<>])", pair)
        if direction != "<":
            words[male] = "male", female
        if direction != ">":
            words[female] = "female", male
    return words


def gender_of(text: str) -> Gender | None:
    """The one gender of the text's pronouns or, if it has none, of its nouns. None for neither or both."""
    words = [text[edit.start : edit.end].lower() for edit in gender_edits(text)]
    pronouns = [word for word in words if word in word_lists(GENDER)["pronouns"]]
    genders = {gendered_words()[word][0] for word in pronouns or words}
    return genders.pop() if len(genders) == 1 else None


def gender_edits(text: str, only: Gender | None = None) -> Iterator[Edit]:
    """An edit for each gendered word, or for those of one gender."""
    words = gendered_words()
    for word in filter(words.__contains__, folded_words(text)):
        (gender, counterpart), plain, start = words[word], f" {folded(text)} ", -1
        while only in (None, gender) and (start := plain.find(f" {word} ", start + 1)) >= 0:
            spot = Spot(text, start, start + len(word))
            is_whole = not (text[start - 1 : start].isalpha() or text[spot.end : spot.end + 1].isalpha())
            if is_whole and not in_fixed_phrase(spot, GENDER) and (edit := _edit(spot, word, counterpart)):
                yield edit


def _edit(spot: Spot, word: str, counterpart: str) -> Edit | None:
    lists, cased = word_lists(GENDER), partial(cased_like, spot.term)

    if word == "her":
        if (owns := _her_owns(spot)) is None:
            return Edit(spot.start, spot.end, None, lambda token: cased("his" if _parsed_as_owner(token) else "him"))
        counterpart = "his" if owns else "him"
    elif word == "his":
        counterpart = "her" if _his_owns(spot) else "hers"
    elif word in lists["honorifics"]:
        return _honorific(spot, word, counterpart)
    elif word not in lists["pronouns"]:
        if _is_in_name(spot, word) or _is_exclamation(spot, word):
            return None
        if word in lists["verbs"] and spot.before[0] not in word_lists(CONTEXT)["determiners"]:
            has_object = spot.after[0] in word_lists(CONTEXT)["objects"]
            if spot.before[0] in lists["before_verb"] and (has_object or (spot.before[0] != "to" and word[-1] != "s")):
                return None
            if has_object and (not spot.before[0].isalnum() or spot.before[0] == "but") and word == "man":
                return None  # "Man the pumps", "man that was close"
            if has_object:
                return Edit(
                    spot.start, spot.end, None, lambda token: None if token.pos_ == "VERB" else cased(counterpart)
                )
    plural = word.endswith(("men", "ies")) or counterpart.endswith(("men", "ies"))
    return Edit(spot.start, spot.end, cased(counterpart), plural=plural)


def _opens_phrase(spot: Spot) -> bool:
    """Whether a noun phrase goes on after the term, even as a quote, sum or compound: her $5, his in-laws."""
    return not ends_phrase(spot.after[0]) or bool(_OPENER.match(spot.text, spot.end))


def _his_owns(spot: Spot) -> bool:
    following = spot.after[0]
    if (
        spot.before[0] == "of" and spot.before[2] in ("a", "an") and following.endswith("ed")
    ):  # "a friend of his called"
        return not ends_phrase(spot.after[1])
    is_noun_too = following in ("will", "might", "can", "may", "down", "then", "now", "ever", "off", "still", "just")
    return _opens_phrase(spot) or (is_noun_too and (following in ("will", "might") or not ends_phrase(spot.after[1])))


def _her_owns(spot: Spot) -> bool | None:
    """True in "her book", False in "saw her", None where it takes a parse."""
    lists, previous, following = word_lists(GENDER), spot.before[0], spot.after[0]
    is_clause_start = not previous.isalnum() and previous not in ("]", ")", "'", '"', "”", "’", "/")
    if following in lists["owned"] or (is_clause_start and _opens_phrase(spot) and not following.endswith("ing")):
        return True
    if following in ("back", "home"):
        return previous not in lists["carrying"] and previous not in lists["giving"]
    if following in lists["either"]:
        return None if following not in ("so", "all", "down", "just", "alone", "enough") else False
    if not _opens_phrase(spot):
        return False
    if previous in lists["causatives"] and following in lists["complements"]:
        return False
    if previous in lists["giving"] and following in lists["gifts"]:
        return False
    if following == "being":
        return False
    if following.endswith("s") and spot.after[1] in ("a", "an"):  # "the man behind her makes a face"
        return False if previous in ("behind", "beside", "near", "around", "to") else None
    if previous in lists["object_verbs"] or following.endswith(("ing", "ly", "ed")):
        return None
    return True


def _parsed_as_owner(token: "Token") -> bool:
    return token.dep_ == "poss" or (token.tag_ == "PRP$" and token.dep_ not in ("dobj", "dative", "nsubj", "pobj"))


def _honorific(spot: Spot, word: str, counterpart: str) -> Edit | None:
    """A title stands before a name; "miss" and "ms" are otherwise a verb and a unit."""
    dotted = spot.after[0] == "."
    if word == "miss" and not (spot.term == "Miss" and spot.following.istitle() and not ends_phrase(spot.after[0])):
        return None
    if word == "ms" and (spot.before[0].isdigit() or not (spot.term == "Ms" or (dotted and spot.after[1].isalpha()))):
        return None
    if spot.term.isupper() and not dotted and not spot.nearby.isupper():
        return None
    return Edit(spot.start, spot.end, cased_like(spot.term, counterpart))


def _is_in_name(spot: Spot, word: str) -> bool:
    """ "Stephen King", "Isle of Man", "the Spice Girls"; but not a headline, where every word has a capital."""
    if not spot.term.istitle():
        return False
    long_words = [other for other in spot.nearby.split() if len(other) > 3]
    if len(long_words) > 2 and sum(other.islower() for other in long_words) <= len(long_words) / 8:
        return False
    opens = spot.starts_sentence
    after_name = spot.previous.istitle() and not ends_phrase(spot.before[0])
    if word in word_lists(GENDER)["name_parts"]:
        before_name = spot.following.istitle() and spot.following != "I"
        return before_name or after_name or not (opens or spot.before[0] in word_lists(CONTEXT)["determiners"])
    previous_opens = starts_sentence(spot.text, max(0, spot.start - len(spot.previous) - 1))
    return after_name and not previous_opens and not opens and word not in ("men", "women")


def _is_exclamation(spot: Spot, word: str) -> bool:
    lists, previous, following = word_lists(GENDER), spot.before[0], spot.after[0]
    if word not in lists["exclamations"] or following in ("'", "-", "/"):
        return False
    if previous in lists["before_exclamation"] and previous not in ("no", "damn"):
        return True
    if previous.isalnum() or previous in ("-", "/"):
        # "good luck man", "you tell them dude": it ends a remark to someone, and nothing counts it.
        context, phrase = word_lists(CONTEXT), spot.before[:4]
        is_counted = previous in context["modifiers"] or not context["determiners"].isdisjoint(phrase)
        is_remark = word in ("dude", "bro") or (word == "man" and not lists["remarks"].isdisjoint(spot.before))
        return is_remark and previous.isalpha() and not following.isalnum() and not is_counted
    if spot.after[1] in gendered_words() or spot.before[1] in gendered_words():  # A list: "man, woman and child".
        return False
    is_alone = not previous and not spot.after[1]
    return not is_alone and (
        not following.isalnum() or following in ("i", "i'm", "this", "that's", "you", "it's", "what")
    )
