"""Follows "they" back to a group, where nothing else could be meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kg.claims.clauses import Clause, read_clauses
from kg.claims.english import is_plural_noun
from kg.claims.names import Name
from kg.claims.reasons import Reason
from kg.claims.stance import weakest
from kg.claims.subjects import REACH, Subject, is_narrowed, split_determiners
from kg.groups import Group
from kg.triples import Stance
from kg.words import word_lists

_THEY = re.compile(r"\b[Tt]hey\b")
_SPECIFIC = re.compile(
    r"\b(?:the|these|those|my|your|his|her|our|their|some|few|several|two|three|four|\d+) (?:\w+ )?$"
)
# A plural after "are" describes the subject, and is no rival to it.
_COMPLEMENT = re.compile(r"\bare (?:\w+ ){0,3}\w+")
_CONTINUES = re.compile(
    r"(?:^|[^\w\s\"]|\b(?:and|but|because|why (?:are|do|can)(?: not)?|is|is that|think|swear|honestly|lol)) ?$"
)


@dataclass(frozen=True)
class Topic:
    """The group under discussion, and how far the writer stood behind what was said of it."""

    group: Group
    stance: Stance
    word: str


def topic_after(plain: str, names: list[Name], earlier: Topic | None, stance: Stance = "asserted") -> Topic | None:
    """What "they" would mean after this text: its only plural, if that is a group at large."""
    plurals = [name for name in names if name.number == "plural"]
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
    has_rival = before.count(" ") > 9 or _THEY.search(before) or _has_plural(before) or _has_plural(after)
    word = plain[first.start : first.end].split()[-1].lower()
    return None if specific or restricted or has_rival else Topic(first.group, stance, word)


def find_continuations(
    plain: str, names: list[Name], following: str, earlier: Topic | None
) -> Iterator[Clause | Reason]:
    for they in _THEY.finditer(plain, 0, REACH) if earlier or names else ():
        before = plain[: they.start()]
        named = [name for name in names if name.end < they.start()]
        topic = topic_after(before, named, earlier) if named else None if _has_plural(before) else earlier
        if not topic or not (_CONTINUES.search(before) or named):
            continue
        if named and before.endswith("because ") and before[named[-1].end :].strip(" ,") != "because":
            continue  # The reason for a claim is not a second claim.
        if named and not _CONTINUES.search(before) and before.split()[-1] not in _run_on_words(plain, named):
            continue
        after = plain[they.end() : they.end() + REACH].strip()
        # Whatever stands before it, a pronoun opens a clause.
        lead = before.strip() if _CONTINUES.search(before) and not before.endswith("is ") else f"{before};"
        subject = Subject((topic.group,), lead, after, word=topic.word, position=they.start() / len(plain))
        for clause in read_clauses(subject, following):
            if isinstance(clause, str):
                yield clause
            else:
                yield replace(
                    clause, stance=weakest(clause.stance, topic.stance), modifier="pronoun", is_doubtful=False
                )


def _run_on_words(plain: str, named: list[Name]) -> set[str]:
    """Words after which "they" starts a sentence that lacks its full stop: "I know Germans they are rigid"."""
    return {plain[: named[-1].end].split()[-1], *word_lists("wording.toml")["asides"]}


def _has_plural(text: str) -> bool:
    words = re.sub(r"\b(?:for|\w+ty|two|three|five|ten|many) (?:years|months|days)", "", _COMPLEMENT.sub("", text))
    return any(map(is_plural_noun, words.split()))
