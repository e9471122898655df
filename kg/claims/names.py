"""Finds what a sentence calls a group: the lexicon's terms, slang, and things that stand for their people."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kg.groups import Group, derogatory_names
from kg.lexicon import Lexicon, Mention
from kg.terms import Terms
from kg.words import word_lists

Number = Literal["plural", "singular", "creed", "country"]

_NEXT_WORD = re.compile(r"[ -](\w+)")
_SPEAKS = re.compile(
    r" (?:\w+ly |just |only |always |never )?(?:\w+s|should|must|will|can|has|is)\b|['’]s an? ", re.IGNORECASE
)
_GOES_ON = re.compile(
    rf"{_SPEAKS.pattern}|['’]s| (?:\w+n['’]?t|cannot|would|ought|(?:who|that) (?:is|was) ?n)", re.IGNORECASE
)
_PLURAL_VERB = re.compile(r" (?:are|were|have|do|don['’]?t)\b")


class Name(NamedTuple):
    start: int
    end: int
    group: Group
    number: Number
    label: str = ""
    """The insult in "Martian scum"."""


class Names:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self._others = lexicon, Terms()
        stand_ins = word_lists("stand_ins.toml")
        for group in lexicon.groups:
            countries = [form.removeprefix("people from ") for form in group.forms if form.startswith("people from ")]
            spellings = {
                "plural": derogatory_names("slang").get(group.name.lower(), ()),
                "creed": stand_ins["creeds"].get(group.name, "").split(","),
                "country": [*countries, *stand_ins["countries"].get(group.name, "").split(",")],
            }
            for number, words in spellings.items():
                for word in words:
                    self._others.add(group, word, number)
        self._all = Terms()
        for term in [*lexicon.terms.by_key.values(), *self._others.by_key.values()]:
            self._all.add(term.group, term.spelling, "")

    def may_occur(self, text: str) -> bool:
        """A quick test that is true of every text with a name."""
        return self._all.may_occur(text)

    def find(self, text: str, mentions: list[Mention]) -> list[Name]:
        """The names that a claim could be about, left to right. `mentions` are the lexicon's in this text."""
        names = [name for mention in mentions if (name := self._named(mention, text))]
        others = [other for other in self._other_names(text) if not any(_overlap(other, m) for m in mentions)]
        return sorted(names + others, key=lambda name: name.start)

    def _other_names(self, text: str) -> Iterator[Name]:
        for start, end, term in self._others.scan(text, lambda words, _: self._others.starting(words)):
            if "plural" in term.forms:
                yield Name(start, end, term.group, "plural")
            elif _SPEAKS.match(text, end):
                yield Name(start, end, term.group, "creed" if "creed" in term.forms else "country")

    def _named(self, mention: Mention, text: str) -> Name | None:
        mention = self.lexicon.with_part(mention, text)
        start, end, group = mention.start, mention.end, mention.group
        if mention.form == "plural" or (mention.form == "singular" and _is_slip(text, start, end)):
            return Name(start, end, group, "plural")
        following = _NEXT_WORD.match(text, end)
        noun = following[1].lower() if following else ""
        if following and _is_label(noun) and group.axis != "gender":
            return Name(start, following.end(), group, "plural", noun)
        if following and noun in word_lists("stand_ins.toml")["collectives"]:
            return Name(start, following.end(), group, "creed")
        is_noun = noun in ("", "is") and text[start:end].lower() == group.singular.lower()
        if mention.form == "singular" or (is_noun and not text[:start].lower().endswith("being ")):
            return Name(start, end, group, "singular")
        if text[max(0, start - 6) : start].lower() == "being " and noun == "is":
            return Name(start - 6, end, group, "creed")
        return None


def is_particular(name: Name, text: str) -> bool:
    """A quick test for "my kids", "you guys" and "this man", most of the names in ordinary posts. It may miss some."""
    before = text[max(0, name.start - 40) : name.start].lower().split()[-3:]
    lists = word_lists("subjects.toml")
    is_familiar = name.group.axis in lists["particular_axes"] and not name.label
    if name.number == "singular":
        if lists["before_a_type"].isdisjoint(before):
            return is_familiar or "the" not in before
        # "A man" in passing, as in "I met a man on the bus".
        is_indefinite = is_familiar and lists["before_a_type"].intersection(before) <= {"a", "an"}
        return is_indefinite and lists["before_any_one"].isdisjoint(before) and not _GOES_ON.match(text, name.end)
    is_addressed = before[-1:] == ["you"] and text[name.start : name.end].lower() == "guys"
    return is_addressed or (is_familiar and not lists["counting"].isdisjoint(before[-1:]))


def _is_slip(text: str, start: int, end: int) -> bool:
    """A singular with a plural's verb: "woman are", but not "does a woman have"."""
    verb = _PLURAL_VERB.match(text, end)
    return bool(verb and (verb[0] in (" are", " were") or not text[:start].rstrip()[-1:].isalnum()))


def _is_label(noun: str) -> bool:
    """A plural or a mass noun: "Martian rat" is one person."""
    nouns = word_lists("hostility.toml")["nouns"]
    is_plural = noun.endswith("s") and (noun[:-1] in nouns or noun[:-2] in nouns)
    return is_plural or noun in ("scum", "filth", "vermin", "swine")


def _overlap(name: Name, mention: Mention) -> bool:
    return name.start < mention.end and mention.start < name.end
