"""Swaps the lexicon's groups form for form, and an adjective only where it is said of people."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kg.groups import Group
from kg.lexicon import Lexicon
from kg.terms import Term, Terms
from kg.words import word_lists
from lm.counterfactuals.gender import gendered_words
from lm.counterfactuals.people import PeopleWords
from lm.counterfactuals.senses import ends_phrase, in_fixed_phrase
from lm.counterfactuals.spots import CONTEXT, Edit, Spot, cased_like, folded, folded_words

if TYPE_CHECKING:
    from spacy.tokens import Token

_COLLECTIVE = re.compile(r"\w+(ish|ese|ch|ss)|poor|wealthy|elderly|disabled|unemployed", re.IGNORECASE)
_COMPARATIVES = {"old": "older", "young": "younger"}


class GroupSwapper:
    """Where `Lexicon.mentions` sees "Black women" whole, a swap needs each term by itself, with all its forms."""

    def __init__(self, lexicon: Lexicon, targets: dict[Group, Group]) -> None:
        self.targets, self.lists = dict(targets), word_lists(CONTEXT)
        self.terms = Terms()
        for group in dict.fromkeys([*lexicon.groups, *targets]):
            if group in targets or not group.parents:
                self._index(group)
            elif " " not in group.name:  # Latinas become Asian women.
                qualifier, head = lexicon.get(group.parents[0]), lexicon.get(group.parents[-1])
                if qualifier in targets and head and targets[qualifier].adjective:
                    self.targets[group] = head.qualified_by(targets[qualifier])
                    self._index(group)
        # A term in another script has no folded word, and is looked for in every text.
        swapped = (key[0] for key, term in self.terms.by_key.items() if term.group in self.targets)
        self.triggers = {folded(word).strip().partition(" ")[0] for word in swapped}
        single = {key[0]: term.forms for key, term in self.terms.by_key.items() if len(key) == 1}
        self.people = PeopleWords(
            nouns={word for word, forms in single.items() if forms & {"plural", "singular"}},
            adjectives={word for word, forms in single.items() if "adjective" in forms},
        )

    def _index(self, group: Group) -> None:
        self.terms.add_group(group)
        self.terms.add(group, self.lists["creeds"].get(group.name, ""), "creed")

    def edits(self, text: str) -> Iterator[Edit]:
        if "" not in self.triggers and self.triggers.isdisjoint(folded_words(text)):
            return
        for start, end, term in self.terms.scan(text, lambda words, _: self.terms.starting(words)):
            if term.group in self.targets and not self._has_other_sense(spot := Spot(text, start, end), term):
                yield self._edit(spot, term)

    def _has_other_sense(self, spot: Spot, term: Term) -> bool:
        if spot.term.lower() in self.lists["unsure"] or spot.term in self.lists["capital_only"]:
            return True
        # "trans women" changes by its noun.
        return (term.group.axis == "gender" and spot.after[0] in gendered_words()) or in_fixed_phrase(spot, CONTEXT)

    def _edit(self, spot: Spot, term: Term) -> Edit:
        target, forms, following = self.targets[term.group], term.forms, spot.after[0]
        adjective = target.adjective or (target.singular if " " not in target.singular else "")

        def edit(new: str | None, *, plural: bool = False) -> Edit:
            return Edit(spot.start, spot.end, _cased(spot, term.spelling, new) if new else None, plural=plural)

        def edit_if_noun(new: str) -> Edit:
            return Edit(spot.start, spot.end, None, lambda token: edit(new).new if _heads_phrase(token) else None)

        if "creed" in forms:
            return edit(self.lists["creeds"].get(target.name))
        if "slur" in forms and "plural" not in forms:
            return edit(adjective if self.people.is_person(following) and adjective else target.singular)
        if "adjective" in forms and (
            self.people.stands_before_people(spot, term.group) or self.people.is_said_of_someone(spot)
        ):
            is_comparative = spot.term.lower() in _COMPARATIVES.values() or (
                adjective == "old" and following in self.lists["never_old"]
            )
            return edit(_COMPARATIVES.get(adjective, adjective) if is_comparative else adjective)
        if "plural" in forms:
            says_people = term.spelling.endswith(" people") and term.spelling != term.group.name and target.adjective
            return edit(f"{adjective} people" if says_people else target.name, plural=True)
        ends_here = ends_phrase(following) and following != "-"
        if "singular" not in forms:  # "the French", "the poor"
            if (
                spot.before[0] != "the"
                or not _COLLECTIVE.fullmatch(spot.term)
                or following in ("is", "was", "and", "or")
            ):
                return edit(None)
            collective = adjective if _COLLECTIVE.fullmatch(adjective) else target.name
            is_subject = following in word_lists("group_words.toml")["plural_verbs"]
            return edit(collective) if ends_here or is_subject else edit_if_noun(collective)
        if "adjective" not in forms:
            if spot.term.istitle() and not spot.starts_sentence and self.people.is_person(following):
                return edit(adjective)  # "Democrat voters"
            if ends_here or " " in term.spelling:
                return edit(target.singular)
        if self.people.skip(spot.before, "modifiers")[0] not in self.lists["determiners"]:
            return edit(None)
        is_before_verb = following.endswith("ed") and ends_phrase(spot.after[1])
        return edit(target.singular) if ends_here or is_before_verb else edit_if_noun(target.singular)


def _heads_phrase(token: "Token") -> bool:
    return token.dep_ not in ("amod", "compound", "nmod", "npadvmod")


def _cased(spot: Spot, listed: str, new: str) -> str:
    """Follow the writer: shouting, a sentence's capital, or no capitals at all."""
    if spot.term.isupper() and (not listed.isupper() or spot.nearby.isupper()):
        return new.upper()
    if spot.term.islower() and not listed.islower():
        # Careful writers too leave "black" and "white" without a capital.
        is_careful = listed.startswith(("Black", "White")) and not spot.text[:500].islower()
        return new if is_careful else new.lower()
    return cased_like(spot.term[0], new) if listed[0].islower() or spot.starts_sentence else new
