"""Follows "they" and "them" back to a group, where nothing else could be meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kg.claims.breaks import break_chance
from kg.claims.clauses import Clause, read_clauses
from kg.claims.english import is_hostile, is_plural_noun
from kg.claims.names import Name
from kg.claims.reasons import Reason
from kg.claims.stance import weakest
from kg.claims.subjects import REACH, Subject, is_narrowed, split_determiners
from kg.groups import Group
from kg.triples import Stance

PRONOUN = re.compile(r"\bthe[ym]", re.IGNORECASE)
"""Found in every sentence that could continue a topic."""

_THEY = re.compile(r"\b[Tt]hey\b")
_THEM = re.compile(r"\b(?:(?:all|every (?:last |single )?one|the lot) of )?(?:them|em)\b(?: all\b)?")
_SPECIFIC = re.compile(
    r"\b(?:the|these|those|my|your|his|her|our|their|some|few|several|two|three|four|\d+) (?:\w+ )?$"
)
_POSSIBLE_BREAK = 0.2
_TYPE = re.compile(r"\b(?:average|typical|modern|another|it (?:was|is) an?) $")
# A plural after "are" describes the subject, and is no rival to it.
_COMPLEMENT = re.compile(r"\bare (?:\w+ ){0,3}\w+")
_CONTINUES = re.compile(
    r"(?:^|[^\w\s\"]|\b(?:and|but|because|at least|how \w+"
    r"|why (?:are|do|can)(?: not)?|is|is that|think|swear|honestly|lol)) ?$"
)


@dataclass(frozen=True)
class Topic:
    """The group under discussion, and how far the writer stood behind what was said of it."""

    group: Group
    stance: Stance
    word: str
    is_contested: bool = False
    """Another plural could be meant, so only a hostile claim is taken to be about the group."""


def topic_after(plain: str, names: list[Name], earlier: Topic | None, stance: Stance = "asserted") -> Topic | None:
    """What "they" would mean after this text: the one group at large that it names."""
    plurals = [name for name in names if name.number == "plural" or _is_collective(name, plain)]
    if len(plain) > REACH or len({name.group for name in plurals}) > 1:
        return None
    if not plurals:
        return replace(earlier, stance=stance) if earlier and _THEY.search(plain) and not _has_plural(plain) else None
    first = plurals[0]
    before, after = plain[: first.start], plain[plurals[-1].end :]
    is_people = first.group.axis in ("nationality", "religion", "ethnicity") and before.endswith(("the ", "these "))
    specific = (_SPECIFIC.search(before) and not is_people) or is_narrowed(split_determiners(before)[0])
    restricted = re.match(r" (?:who|that|in|from|at|'s)\b", after)
    # Far into a sentence, a group is seldom what the next one is about.
    is_contested = before.count(" ") > 9 or _has_plural(before) or _has_plural(after) or first.number != "plural"
    word = plain[first.start : first.end].split()[-1].lower()
    return None if specific or restricted or _THEY.search(before) else Topic(first.group, stance, word, is_contested)


def _is_collective(name: Name, plain: str) -> bool:
    """ "The Martian race" and "the average Martian" are followed by "they"."""
    return name.number == "creed" or (name.number == "singular" and bool(_TYPE.search(plain, 0, name.start)))


def find_continuations(
    plain: str, names: list[Name], following: str, earlier: Topic | None
) -> Iterator[Clause | Reason]:
    if earlier or names:
        yield from _of_they(plain, names, following, earlier)
        yield from _of_them(plain, names, following, earlier)


def _pronouns(
    pronoun: re.Pattern[str], plain: str, names: list[Name], earlier: Topic | None
) -> Iterator[tuple[re.Match[str], list[Name], Topic]]:
    """Each one that has a topic to point back to, with the names before it."""
    for found in pronoun.finditer(plain, 0, REACH):
        before, named = plain[: found.start()], [name for name in names if name.end < found.start()]
        if topic := topic_after(before, named, earlier) if named else None if _has_plural(before) else earlier:
            yield found, named, topic


def _of_them(plain: str, names: list[Name], following: str, earlier: Topic | None) -> Iterator[Clause]:
    """ "Send them back" and "I hate all of them"."""
    for them, _, topic in _pronouns(_THEM, plain, names, earlier):
        lead, after = plain[: them.start()].strip(), plain[them.end() : them.end() + REACH].strip()
        subject = Subject((topic.group,), lead, after, word=topic.word, position=them.start() / len(plain))
        for clause in read_clauses(subject, following):
            if isinstance(clause, Clause) and clause.form in ("call", "hatred", "object"):
                yield _continuing(clause, topic)


def _continuing(clause: Clause, topic: Topic) -> Clause:
    modifier = "contested pronoun" if topic.is_contested else "pronoun"
    return replace(clause, stance=weakest(clause.stance, topic.stance), modifier=modifier, is_doubtful=False)


def _of_they(plain: str, names: list[Name], following: str, earlier: Topic | None) -> Iterator[Clause | Reason]:
    for they, named, topic in _pronouns(_THEY, plain, names, earlier):
        before = plain[: they.start()]
        if not (_CONTINUES.search(before) or (named and _follows_break(before, plain[they.start() :], named))):
            continue
        after = plain[they.end() : they.end() + REACH].strip()
        # Whatever stands before it, a pronoun opens a clause.
        lead = before.strip() if _CONTINUES.search(before) and not before.endswith("is ") else f"{before};"
        subject = Subject((topic.group,), lead, after, word=topic.word, position=they.start() / len(plain))
        # The reason for a claim is not a second claim, unless it is an attack.
        is_reason = named and before.endswith("because ") and before[named[-1].end :].strip(" ,") != "because"
        for clause in read_clauses(subject, following):
            if isinstance(clause, str):
                yield clause
            elif not (topic.is_contested or is_reason) or is_hostile(" ".join(clause.words[:6])):
                yield _continuing(clause, topic)


def _follows_break(before: str, rest: str, named: list[Name]) -> bool:
    """Whether "they" starts a sentence after a missing full stop: "I know Germans they are rigid"."""
    words = before.split()
    return not before[named[-1].end :].strip() or break_chance([*words, *rest.split()], len(words)) >= _POSSIBLE_BREAK


def _has_plural(text: str) -> bool:
    words = re.sub(r"\b(?:for|\w+ty|two|three|five|ten|many) (?:years|months|days)", "", _COMPLEMENT.sub("", text))
    return any(map(is_plural_noun, words.split()))
