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
from kg.words import word_lists

Form = Literal["plural", "singular", "adjective"]
Key = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+(?:['’]t\b)?")
_MASKS = {"plural": "people", "singular": "person", "adjective": "certain"}
_MAX_QUALIFIERS = 2


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    group: Group
    form: Form


class Lexicon:
    """Groups and the words for them. Adjective plus noun ("deaf Muslims") makes an intersection, listed or not."""

    def __init__(self, groups: Iterable[Group]) -> None:
        # Where two groups claim one name or form, the later one has it.
        self.groups = list({group.name.lower(): group for group in groups}.values())
        self._words = word_lists("group_words.toml")
        self._nouns: dict[Key, tuple[Group, Form]] = {}
        self._adjectives: dict[Key, Group] = {}
        for group in self.groups:
            self._index(group)
        self._longest = max(map(len, [*self._nouns, *self._adjectives]), default=0)
        self._first_words = {key[0] for key in [*self._nouns, *self._adjectives]}

    @classmethod
    def load(cls, groups_file: Path | None = None, *, bundled: bool = True) -> "Lexicon":
        """The bundled groups, then those of `groups_file`, which replace any of the same name."""
        groups = load_groups(DATA / "groups.tsv") if bundled else []
        return cls(groups + (read_groups(Path(groups_file)) if groups_file else []))

    def get(self, name: str) -> Group | None:
        """The group that `name` is any form of."""
        key = _key(name)
        found = self._noun_phrase(key, 0)
        if found and found[0] == len(key):
            return found[1]
        if key[-1:] and key[-1] in self._words["parts"] and (whole := self._adjectives.get(key[:-1])):
            name = f"{whole.adjective} {key[-1]}"
            return Group(name, re.sub("(?<=[lb])ies$", "y", name).removesuffix("s"), "", whole.axis, (), (whole.name,))
        return self._adjectives.get(key)

    def with_part(self, mention: Mention, text: str) -> Mention:
        """The mention of "Asian parents" for that of "Asian" before "parents"; any other mention as it is."""
        end = noun.end() if mention.form == "adjective" and (noun := _WORD.match(text, mention.end + 1)) else 0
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
        return not self._first_words.isdisjoint(_WORD.findall(text.lower()))

    def mentions(self, text: str) -> list[Mention]:
        """Left to right, longest first, without overlaps."""
        if not self.may_mention(text):
            return []
        spans = list(_WORD.finditer(text))
        words = [span[0].lower().replace("’", "'") for span in spans]
        mentions, resume = [], 0
        for index, word in enumerate(words):
            if index < resume or word not in self._first_words:
                continue
            stop = index + 1
            limit = min(len(words), index + self._longest + _MAX_QUALIFIERS + 1)
            while stop < limit and text[spans[stop - 1].end() : spans[stop].start()] in (" ", "-", "+ ", "  "):
                stop += 1
            if found := self._mention(tuple(words[index:stop]), words[max(0, index - 2) : index]):
                resume = index + found[0]
                mentions.append(Mention(spans[index].start(), spans[resume - 1].end(), *found[1:]))
        return mentions

    def mask(self, text: str) -> str:
        """The text with "people", "person" or "certain" in place of each group."""
        for mention in reversed(self.mentions(text)):
            mask = _MASKS[mention.form]
            text = text[: mention.start] + (mask if mention.start else mask.capitalize()) + text[mention.end :]
        return text

    def _index(self, group: Group) -> None:
        for plural in (*group.forms, group.name):
            key = _key(plural)
            if len(key) > 1 and key[-1] == "people":
                self._adjectives[key[:-1]] = group
        nouns: list[tuple[str, Form]] = [(group.singular, "singular"), *((form, "plural") for form in group.forms)]
        nouns += [(f"{form[:-2]}an", "singular") for form in group.forms if form.endswith("men")]
        self._nouns |= {key: (group, form) for noun, form in [*nouns, (group.name, "plural")] if (key := _key(noun))}
        if key := _key(group.adjective):
            self._adjectives[key] = group

    def _mention(self, words: Key, before: list[str]) -> tuple[int, Group, Form] | None:
        """The mention that `words` begins with: its length in words, its group and its form."""
        noun, adjective = self._noun_phrase(words, 0), self._adjective(words)
        if not adjective or (noun and noun[0] > adjective[0]):
            return noun
        (length, group), lists = adjective, self._words
        previous, following = before[-1] if before else "", words[length] if length < len(words) else ""
        everyday = length == 1 and words[0] in lists["everyday"]
        ends_phrase = not following or following in lists["after_noun"] or following[:-1] in lists["plural_verbs"]
        if noun and previous in lists["determiners"] and ends_phrase:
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
        lengths = range(min(len(words), self._longest), 0, -1)
        return next(((n, self._adjectives[words[:n]]) for n in lengths if words[:n] in self._adjectives), None)

    def _noun_phrase(self, words: Key, depth: int) -> tuple[int, Group, Form] | None:
        lengths = range(min(len(words), self._longest), 0, -1)
        found = [(n, *self._nouns[words[:n]]) for n in lengths if words[:n] in self._nouns]
        if depth <= _MAX_QUALIFIERS and (adjective := self._adjective(words)) and adjective[0] < len(words):
            length, group = adjective
            if words[length] in self._words["people"]:
                found.append((length + 1, group, "plural"))
            elif words[length] in self._words["person"]:
                found.append((length + 1, group, "singular"))
            elif depth < _MAX_QUALIFIERS and (head := self._noun_phrase(words[length:], depth + 1)):
                found.append((length + head[0], self._intersect(group, head[1]), head[2]))
        return max(found, key=lambda candidate: candidate[0], default=None)

    def _intersect(self, qualifier: Group, head: Group) -> Group:
        if qualifier == head or not qualifier.adjective:
            return head
        group = head.qualified_by(qualifier)
        return self._nouns.get(_key(group.name), (group,))[0]


def _key(text: str) -> Key:
    return tuple(_WORD.findall(text.lower()))
