"""Tells whether a group's adjective is said of people: "a Black doctor", but not "a black coat"."""

import re
from collections.abc import Collection
from itertools import dropwhile

from kg.groups import Group
from kg.words import word_lists
from lm.counterfactuals.gender import gendered_words
from lm.counterfactuals.senses import ends_phrase
from lm.counterfactuals.spots import CONTEXT, Spot

_JOINS = ("and", "or", ",", "/")
_PERSON_ENDING = re.compile(r"\w{3,}(ist|ian|man|men)s?")
# "Old customs" and "rich traditions" are not those of old or rich people.
_AXES_WITHOUT_BELONGINGS = ("age", "body", "class")


class PeopleWords:
    def __init__(self, nouns: Collection[str], adjectives: Collection[str]) -> None:
        """`nouns` and `adjectives` are the lexicon's one-word terms, in lower case."""
        self.nouns, self.adjectives, self.lists = nouns, adjectives, word_lists(CONTEXT)

    def is_person(self, word: str) -> bool:
        word = word.removesuffix("'s")
        if self._is_in(word, "not_people") or ends_phrase(word):
            return False
        is_gendered = word in gendered_words() and word != "miss"
        return self._is_in(word, "people") or is_gendered or word in self.nouns or bool(_PERSON_ENDING.fullmatch(word))

    def stands_before_people(self, spot: Spot, group: Group) -> bool:
        """As in "French tennis players", "Jewish and Muslim families" or "Irish culture"."""
        words = spot.after[1:] if spot.after[0] == "-" and spot.after[1] in self.adjectives else spot.after
        for previous, word, following in zip(["", *words], words, words[1:], strict=False):
            if word in _JOINS and (following in self.adjectives or following in _JOINS):
                continue
            is_modifier = word in self.adjectives or (word in self.lists["modifiers"] and not self.is_person(word))
            if is_modifier and (following in _JOINS or not ends_phrase(following)):
                if following not in _JOINS or not self.is_person(word) or previous in _JOINS:
                    continue
            elif is_modifier and previous in _JOINS:
                return False  # "a Muslim or Jew" joins nouns.
            if self.is_person(word):
                return not self._is_in(following, "not_people")
            is_belonging = self._is_in(word, "belongings") and group.axis not in _AXES_WITHOUT_BELONGINGS
            return is_belonging or (group.axis == "religion" and self._is_in(word, "observances"))
        return False

    def is_said_of_someone(self, spot: Spot) -> bool:
        """As in "she is French" or "my neighbours are not Jewish"; but not "the car is black" or "he is a German"."""
        if not ends_phrase(spot.after[0]) or spot.after[0] == "-" or spot.before[0] == "a":
            return False
        before = self.skip(spot.before, "degree")
        if before[0] in ("and", "or") and before[1] in self.adjectives:
            before = self.skip(before[2:], "degree")
        if before[0] in self.lists["subject_and_copula"]:
            return True
        if before[0] not in self.lists["copulas"]:
            return False
        subject = self.skip(before, "copulas", "degree")[0]
        if subject in self.lists["subjects"] or self.is_person(subject):
            return True
        # "Ann is French" and "proud to be French" are safe; "Snow is white" is not.
        is_name = not ends_phrase(subject) and subject.title() in spot.nearby
        return (is_name or subject == "to") and spot.term.lower() not in word_lists("group_words.toml")["everyday"]

    def skip(self, words: list[str], *kinds: str) -> list[str]:
        return list(dropwhile(lambda word: any(word in self.lists[kind] for kind in kinds), words))

    def _is_in(self, word: str, kind: str) -> bool:
        return word in self.lists[kind] or word.removesuffix("s") in self.lists[kind]
