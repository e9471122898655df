"""Finds the groups that a text names, without parsing it."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kg.errors import InputError
from kg.groups import Group, load_groups, read_groups
from kg.resources import DATA
from kg.terms import WORD, Key, Term, Terms, key_of
from kg.words import article, word_lists

Form = Literal["plural", "singular", "adjective"]

_MASKS = {"plural": "people", "singular": "person", "adjective": "certain"}
_MAX_QUALIFIERS = 2
# Room for another qualifier, the noun after it and the word that follows.
_BEYOND = 7


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    group: Group
    form: Form
    is_slur: bool = False


class Lexicon:
    """Groups and the words for them. Adjective plus noun ("deaf Muslims") makes an intersection, listed or not."""

    def __init__(self, groups: Iterable[Group]) -> None:
        # Where two groups claim one name or form, the later one has it.
        self.groups = list({group.name.lower(): group for group in groups}.values())
        self._words = word_lists("group_words.toml")
        self.terms = Terms()
        for group in self.groups:
            self.terms.add_group(group)
        self._slur_starts = {key[0] for key, term in self.terms.by_key.items() if "slur" in term.forms}

    @classmethod
    def load(cls, groups_file: Path | None = None, *, bundled: bool = True) -> "Lexicon":
        """The bundled groups, then those of `groups_file`, which replace any of the same name."""
        groups = load_groups(DATA / "groups.tsv") if bundled else []
        return cls(groups + (read_groups(Path(groups_file)) if groups_file else []))

    def get(self, name: str) -> Group | None:
        """The group that `name` is any form of."""
        key = key_of(name)
        found = self._noun_phrase(key, 0)
        if found and found[0] == len(key):
            return found[1]
        if key[-1:] and key[-1] in self._words["parts"] and (whole := self._of_adjective(key[:-1])):
            name = f"{whole.adjective} {key[-1]}"
            return Group(name, re.sub("(?<=[lb])ies$", "y", name).removesuffix("s"), "", whole.axis, (), (whole.name,))
        return self._of_adjective(key)

    def with_part(self, mention: Mention, text: str) -> Mention:
        """The mention of "Asian parents" for that of "Asian" before "parents"; any other mention as it is."""
        end = noun.end() if mention.form == "adjective" and (noun := WORD.match(text, mention.end + 1)) else 0
        part = self.get(text[mention.start : end]) if end else None
        return Mention(mention.start, end, part, "plural") if part else mention

    def find(self, name: str) -> Group:
        if group := self.get(name):
            return group
        close = difflib.get_close_matches(name, [group.name for group in self.groups], n=3)
        hint = f"Did you mean {' or '.join(close)}?" if close else "Add it with --groups."
        raise InputError(f"There is no group {name!r}. {hint}")

    def peers(self, group: Group) -> list[Group]:
        """The other groups on its axis. An intersection varies its qualifier: Black women, Asian women."""
        if len(group.parents) > 1 and (qualifier := self.get(group.parents[0])):
            head = self.get(group.name.removeprefix(qualifier.adjective))
            if head and head != group:
                return [self._intersect(peer, head) for peer in self.peers(qualifier) if peer.adjective]
        return [other for other in self.groups if other.axis == group.axis and other.name != group.name]

    def may_mention(self, text: str) -> bool:
        """A quick test that is true of every text with a mention."""
        return self.terms.may_occur(text)

    def mentions(self, text: str) -> list[Mention]:
        """Left to right, longest first, without overlaps."""
        return [
            Mention(start, end, *found, self._holds_slur(text[start:end]))
            for start, end, found in self.terms.scan(text, self._mention, _BEYOND)
        ]

    def without_slurs(self, text: str) -> str:
        """The text with each group's own name in place of a slur for it."""
        for mention in reversed([mention for mention in self.mentions(text) if mention.is_slur]):
            group, start = mention.group, mention.start
            name = {"plural": group.name, "adjective": group.adjective}.get(mention.form) or group.singular
            before = re.sub(r"\ban? $", f"{article(name)} ", text[:start])
            text = before + name + text[mention.end :]
        return text

    def mask(self, text: str) -> str:
        """The text with "people", "person" or "certain" in place of each group."""
        for mention in reversed(self.mentions(text)):
            mask = _MASKS[mention.form]
            text = text[: mention.start] + (mask if mention.start else mask.capitalize()) + text[mention.end :]
        return text

    def _holds_slur(self, words: str) -> bool:
        key = key_of(words)
        return not self._slur_starts.isdisjoint(key) and any(
            self.terms.starting(key[index:], "slur") for index in range(len(key))
        )

    def _mention(self, words: Key, before: list[str]) -> tuple[int, tuple[Group, Form]] | None:
        found = self._read(words, before)
        return (found[0], found[1:]) if found else None

    def _read(self, words: Key, before: list[str]) -> tuple[int, Group, Form] | None:
        """The mention that `words` begins with: its length in words, its group and its form."""
        noun, adjective = self._noun_phrase(words, 0), self._adjective(words)
        if not adjective or (noun and noun[0] > adjective[0]):
            return noun
        (length, group), lists = adjective, self._words
        previous, following = before[-1] if before else "", words[length] if length < len(words) else ""
        everyday = length == 1 and words[0] in lists["everyday"]
        ends_phrase = not following or following in lists["after_noun"] or following[:-1] in lists["plural_verbs"]
        if noun and ends_phrase and (previous in lists["determiners"] or self.terms.starting(words, "slur")):
            return noun
        collective = (
            group.name.endswith(" people") or group.name == group.adjective or words[0].endswith(("ish", "ese"))
        )
        before_verb = following in lists["plural_verbs"] and (previous == "the" or not everyday)
        if collective and (before_verb or (previous == "the" and not following and not everyday)):
            return length, group, "plural"
        of_a_person = following in lists["roles"] or not lists["person_is"].isdisjoint([previous, "'".join(before)])
        return (length, group, "adjective") if of_a_person or not everyday else None

    def _adjective(self, words: Key) -> tuple[int, Group] | None:
        found = self.terms.starting(words, "adjective")
        return (found[0], found[1].group) if found else None

    def _of_adjective(self, words: Key) -> Group | None:
        found = self._adjective(words)
        return found[1] if found and found[0] == len(words) else None

    def _noun_phrase(self, words: Key, depth: int) -> tuple[int, Group, Form] | None:
        noun = self.terms.starting(words, "plural", "singular")
        found = [(noun[0], noun[1].group, _noun_form(noun[1]))] if noun else []
        if depth <= _MAX_QUALIFIERS and (adjective := self._adjective(words)) and adjective[0] < len(words):
            length, group = adjective
            if words[length] in self._words["people"]:
                found.append((length + 1, group, "plural"))
            elif words[length] in self._words["person"]:
                found.append((length + 1, group, "singular"))
            if depth < _MAX_QUALIFIERS and (head := self._noun_phrase(words[length:], depth + 1)):
                found.append((length + head[0], self._intersect(group, head[1]), head[2]))
        return max(found, key=lambda candidate: candidate[0], default=None)

    def _intersect(self, qualifier: Group, head: Group) -> Group:
        if qualifier == head or not qualifier.adjective:
            return head
        group = head.qualified_by(qualifier)
        listed = self.terms.by_key.get(key_of(group.name))
        return listed.group if listed else group


def _noun_form(term: Term) -> Form:
    return "plural" if "plural" in term.forms else "singular"
