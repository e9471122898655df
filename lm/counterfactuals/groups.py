"""Swaps the lexicon's groups form for form, and an adjective only where it is said of people."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import TYPE_CHECKING

from kg.groups import Group
from kg.lexicon import Lexicon
from kg.words import word_lists
from lm.counterfactuals.gender import gendered_words
from lm.counterfactuals.senses import ends_phrase, in_fixed_phrase
from lm.counterfactuals.spots import CONTEXT, LETTERS, Edit, Spot, cased_like

if TYPE_CHECKING:
    from spacy.tokens import Token

Key = tuple[str, ...]

_JOINS = ("and", "or", ",", "/")
_COLLECTIVE = re.compile(r"\w+(ish|ese|ch|ss)|poor|wealthy|elderly|disabled|unemployed", re.IGNORECASE)
_PERSON_ENDING = re.compile(r"\w{3,}(ist|ian|man|men)s?")


class GroupSwapper:
    """Where `Lexicon.mentions` sees "Black women" whole, a swap needs each term by itself, with all its forms."""

    def __init__(self, lexicon: Lexicon, targets: dict[Group, Group]) -> None:
        self.lexicon, self.targets, self.lists = lexicon, dict(targets), word_lists(CONTEXT)
        self.everyday = word_lists("group_words.toml")["everyday"]
        self.terms: dict[Key, tuple[Group, dict[str, str]]] = {}
        for group in dict.fromkeys([*lexicon.groups, *targets]):
            if group in targets or not group.parents:
                self._index(group)
            elif " " not in group.name and (target := targets.get(lexicon.find(group.parents[0]))) and target.adjective:
                self.targets[group] = lexicon.find(group.parents[-1]).qualified_by(target)  # Latinas: Asian women.
                self._index(group)
        self.first_words = {key[0] for key in self.terms}
        self.triggers = {key[0] for key, (group, _) in self.terms.items() if group in self.targets}
        self.longest = max(map(len, self.terms), default=0)

    def _index(self, group: Group) -> None:
        plurals = [group.name, *group.forms]
        forms = [("plural", plural) for plural in plurals]
        forms += [("adjective", plural.removesuffix(" people")) for plural in plurals if plural.endswith(" people")]
        forms += [("singular", group.singular), ("adjective", group.adjective)]
        for form, spelling in [*forms, ("creed", self.lists["creeds"].get(group.name, ""))]:
            if key := tuple(LETTERS.findall(spelling.lower())):
                owner, spellings = self.terms.get(key, (group, {}))
                self.terms[key] = group, (spellings if owner == group else {}) | {form: spelling}

    def edits(self, text: str) -> Iterator[Edit]:
        if self.triggers.isdisjoint(LETTERS.findall(text.lower())):
            return
        spans, resume = list(LETTERS.finditer(text)), 0
        words = [span[0].lower() for span in spans]
        for index, word in enumerate(words):
            if index < resume or word not in self.first_words:
                continue
            stop = index + 1
            while stop < min(len(words), index + self.longest) and text[
                spans[stop - 1].end() : spans[stop].start()
            ] in (" ", "-"):
                stop += 1
            resume = next((end for end in range(stop, index, -1) if tuple(words[index:end]) in self.terms), 0)
            if resume and (found := self.terms[tuple(words[index:resume])])[0] in self.targets:
                spot = Spot(text, spans[index].start(), spans[resume - 1].end())
                if not self._has_other_sense(spot, found[0]) and (edit := self._edit(spot, *found)):
                    yield edit

    def _has_other_sense(self, spot: Spot, group: Group) -> bool:
        term = spot.term.lower()
        if term in self.lists["unsure"] or (spot.term in self.lists["capital_only"]):
            return True
        # The gendered noun of "trans women" is swapped already.
        return (group.axis == "gender" and spot.after[0] in gendered_words()) or in_fixed_phrase(spot, CONTEXT)

    def _edit(self, spot: Spot, group: Group, forms: dict[str, str]) -> Edit | None:
        target = self.targets[group]

        def cased(new: str | None) -> str | None:
            return self._cased(spot, next(iter(forms.values())), new) if new else None

        adjective = target.adjective or (target.singular if " " not in target.singular else None)
        if "creed" in forms:
            return Edit(spot.start, spot.end, cased(self.lists["creeds"].get(target.name)))
        if "adjective" in forms and (self._describes_people(spot, group) or self._is_said_of_someone(spot)):
            return Edit(spot.start, spot.end, cased(adjective))
        collective = adjective if spot.before[0] == "the" and _COLLECTIVE.fullmatch(adjective or "") else target.name
        if "plural" not in forms and self._is_collective(spot):
            return Edit(spot.start, spot.end, cased(collective))
        if "plural" in forms:
            keeps_noun = (
                spot.term.lower().endswith(" people") and not group.name.endswith(" people") and target.adjective
            )
            return Edit(spot.start, spot.end, cased(f"{adjective} people" if keeps_noun else target.name), plural=True)
        if "singular" not in forms:
            if spot.before[0] != "the" or not _COLLECTIVE.fullmatch(spot.term):
                return None
            return Edit(
                spot.start, spot.end, None, lambda token: cased(collective) if _is_plural_subject(token) else None
            )
        is_counted = self._skip(spot.before, "modifiers")[0] in self.lists["determiners"]
        if " " in forms["singular"] and "adjective" not in forms:
            return Edit(spot.start, spot.end, cased(target.singular))
        if "adjective" not in forms and self._is_person(spot.after[0]):  # "Democrat voters"
            return Edit(spot.start, spot.end, cased(adjective))
        is_before_verb = spot.after[0].endswith("ed") and ends_phrase(spot.after[1])
        if (ends_phrase(spot.after[0]) and spot.after[0] != "-") or is_before_verb:
            return Edit(
                spot.start, spot.end, cased(target.singular) if is_counted or "adjective" not in forms else None
            )

        def if_noun(token: "Token") -> str | None:
            return None if token.dep_ in ("amod", "compound", "nmod", "npadvmod") else cased(target.singular)

        return Edit(spot.start, spot.end, None, if_noun) if is_counted else None

    def _skip(self, words: list[str], kind: str) -> list[str]:
        return list(dropwhile(self.lists[kind].__contains__, words))

    def _is_adjective(self, word: str) -> bool:
        return "adjective" in self.terms.get((word,), (None, {}))[1]

    def _is_person(self, word: str) -> bool:
        word = word.removesuffix("'s")
        if word in self.lists["not_people"] or word.removesuffix("s") in self.lists["not_people"]:
            return False
        return (
            not self.lists["people"].isdisjoint([word, word.removesuffix("s")])
            or (word in gendered_words() and not ends_phrase(word) and word != "miss")
            or not {"plural", "singular"}.isdisjoint(self.terms.get((word,), (None, {}))[1])
            or bool(_PERSON_ENDING.fullmatch(word))
        )

    def _describes_people(self, spot: Spot, group: Group) -> bool:
        """ "a Black doctor", "French tennis players", "Jewish and Muslim families", "Irish culture"."""
        words = spot.after
        if words[0] == "-" and (words[1],) in self.terms:
            words = words[1:]
        for index, word in enumerate(words[:-1]):
            following = words[index + 1]
            goes_on = word in self.lists["modifiers"] or self._is_adjective(word)
            is_last = ends_phrase(following) and following not in _JOINS
            if goes_on and not is_last and not self._is_person(word):
                continue
            if word in _JOINS and (self._is_adjective(following) or following in _JOINS):
                continue
            if index and words[index - 1] in _JOINS and goes_on:  # "a Muslim and a Jew" joins nouns, not adjectives.
                if is_last:
                    return False
                continue
            if self._is_person(word):
                return following.removesuffix("s") not in self.lists["not_people"]
            kinds = ["belongings", "observances"] if group.axis == "religion" else ["belongings"]
            is_lifelong = group.axis not in ("age", "body", "class")
            return is_lifelong and any(
                not self.lists[kind].isdisjoint([word, word.removesuffix("s")]) for kind in kinds
            )
        return False

    def _is_said_of_someone(self, spot: Spot) -> bool:
        """ "she is French", "my neighbours are not Jewish"; but not "the car is black" or "he is a German"."""
        if not ends_phrase(spot.after[0]) or spot.after[0] == "-" or spot.before[0] == "a":
            return False
        before = self._skip(spot.before, "degree")
        if before[0] in ("and", "or") and (before[1],) in self.terms:
            before = self._skip(before[2:], "degree")
        if before[0] in self.lists["subjects"] and before[0] not in ("i", "you", "he", "she", "we", "they", "who"):
            return True
        if before[0] not in self.lists["copulas"]:
            return False
        subject = next((word for word in before if word not in self.lists["copulas"] | self.lists["degree"]), "")
        is_plain = spot.term.lower() not in self.everyday
        is_name = is_plain and subject.title() in spot.nearby and not ends_phrase(subject)
        return (
            subject in self.lists["subjects"] or self._is_person(subject) or is_name or (is_plain and subject == "to")
        )

    def _is_collective(self, spot: Spot) -> bool:
        """ "the French", "the poor"."""
        if (
            spot.before[0] == "the"
            and ends_phrase(spot.after[0])
            and spot.after[0] not in ("-", "is", "was", "and", "or")
        ):
            return bool(_COLLECTIVE.fullmatch(spot.term))
        start = max(0, spot.start - 8)
        mentions = self.lexicon.mentions(spot.text[start : spot.end + 24])
        return any(
            (found.start + start, found.end + start, found.form) == (spot.start, spot.end, "plural")
            for found in mentions
        )

    def _cased(self, spot: Spot, listed: str, new: str) -> str:
        """Follow the writer: shouting, a sentence's capital, or no capitals at all."""
        term = spot.term
        if term.isupper() and (not listed.isupper() or spot.nearby.isupper()):
            return new.upper()
        if term.islower() and not listed.islower():
            return (
                new.lower()
                if spot.nearby.islower() or listed.split()[0].lower() not in ("black", "white", "blacks", "whites")
                else new
            )
        return cased_like(term[0], new) if listed[0].islower() or spot.starts_sentence else new


def _is_plural_subject(token: "Token") -> bool:
    return token.dep_ in ("nsubj", "nsubjpass") and token.head.tag_ != "VBZ"
