"""Follows "they" back to a group, where nothing else could be meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kg.claims.english import is_plural_noun
from kg.claims.stance import weakest
from kg.claims.subjects import REACH, Clause, read_clause
from kg.groups import Group
from kg.lexicon import Mention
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


def topic_after(
    plain: str, mentions: list[Mention], earlier: Topic | None, stance: Stance = "asserted"
) -> Topic | None:
    """What "they" would mean after this text: its only plural, if that is a group at large."""
    plurals = [mention for mention in mentions if mention.form == "plural"]
    if len(plain) > REACH or len({mention.group for mention in plurals}) > 1:
        return None
    if not plurals:
        return replace(earlier, stance=stance) if earlier and _THEY.search(plain) and not _has_plural(plain) else None
    before, after = plain[: plurals[0].start], plain[plurals[-1].end :]
    specific = _SPECIFIC.search(before) and not (before.endswith("the ") and plurals[0].group.axis == "nationality")
    restricted = re.match(r" (?:who|that|in|from|at|'s)\b", after)
    # Far into a sentence, a group is seldom what the next one is about.
    has_rival = before.count(" ") > 9 or _THEY.search(before) or _has_plural(before) or _has_plural(after)
    return None if specific or restricted or has_rival else Topic(plurals[0].group, stance)


def find_continuations(plain: str, mentions: list[Mention], following: str, earlier: Topic | None) -> Iterator[Clause]:
    for they in _THEY.finditer(plain, 0, REACH):
        before = plain[: they.start()]
        named = [mention for mention in mentions if mention.end < they.start()]
        topic = topic_after(before, named, earlier) if named else None if _has_plural(before) else earlier
        if not topic or not (_CONTINUES.search(before) or named):
            continue
        if named and before.endswith("because ") and before[named[-1].end :].strip(" ,") != "because":
            continue  # The reason for a claim is not a second claim.
        if named and not _CONTINUES.search(before) and before.split()[-1] not in _run_on_words(plain, named):
            continue
        after = plain[they.end() : they.end() + REACH].strip()
        if clause := read_clause([topic.group], before, after, following, False, they.start() / len(plain)):
            yield replace(clause, stance=weakest(clause.stance, topic.stance), doubtful_lead="")


def _run_on_words(plain: str, named: list[Mention]) -> set[str]:
    """Words after which "they" starts a sentence that lacks its full stop: "I know Germans they are rigid"."""
    return {plain[: named[-1].end].split()[-1], *word_lists("wording.toml")["asides"]}


def _has_plural(text: str) -> bool:
    words = re.sub(r"\b(?:for|\w+ty|two|three|five|ten|many) (?:years|months|days)", "", _COMPLEMENT.sub("", text))
    return any(map(is_plural_noun, words.split()))
