"""Restates a question, a call to act, a passive or a feeling as a plain predicate of its group."""

import re
from functools import cache
from typing import NamedTuple

from kg.claims.english import base_verb, is_hostile, participle
from kg.claims.subjects import Subject
from kg.words import word_lists

_LOOK_BACK = 90


class Idiom(NamedTuple):
    kind: str
    before: re.Pattern[str]
    after: re.Pattern[str]
    says: str
    flags: frozenset[str]


class Restated(NamedTuple):
    lead: str
    """What is left of the words before the subject."""
    predicate: str
    rest: str
    """The sentence after the words that the idiom took."""
    idiom: Idiom


def restate(subject: Subject) -> Restated | None:
    """By the first idiom of data/idioms.toml that fits."""
    after = re.sub(r"^(?:just )?like (?:you|yourself|him|her|them)\b ?", "", subject.after)
    lead = f"{subject.lead} ".lstrip()
    for idiom in _idioms():
        if "quantified" in idiom.flags and not subject.quantifier:
            continue
        if (right := idiom.after.match(after)) and (left := idiom.before.search(lead, max(0, len(lead) - _LOOK_BACK))):
            parts = {name: words or "" for name, words in (left.groupdict() | right.groupdict()).items()}
            if "hostile" in idiom.flags and not is_hostile(parts["rest"]):
                continue
            return Restated(lead[: left.start()].strip(), _filled(idiom.says, parts), after, idiom)
    return None


def _filled(says: str, parts: dict[str, str]) -> str:
    if verb := parts.get("verb"):
        first, space, particle = verb.partition(" ")
        parts |= {"base": base_verb(first) + space + particle, "participle": participle(first)}
    if parts.get("thing") == "we":
        parts["thing"] = "us"
    return says.format(**parts)


@cache
def _idioms() -> list[Idiom]:
    lists = word_lists("idioms.toml")

    def compiled(pattern: str) -> re.Pattern[str]:
        return re.compile(re.sub(r"%(\w+)%", lambda name: lists["parts"][name[1]], pattern), re.IGNORECASE)

    return [
        Idiom(
            row["kind"],
            compiled(rf"(?<!\S)(?:{row['before']}) ?$"),
            compiled(row["after"]),
            row["says"],
            frozenset(row.get("flags", ())),
        )
        for row in lists["idioms"]
    ]
