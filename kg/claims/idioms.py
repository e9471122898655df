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
        if "unwanted" in idiom.flags and not re.search(r"^no$|too many", subject.quantifier):
            continue
        right = idiom.after.match(after)
        left = right and _ending(idiom.before, lead)
        start = _ending(_urging(), lead[: left.start()]) if left and "urged" in idiom.flags else left
        if right and left and start:
            parts = {name: words or "" for name, words in (left.groupdict() | right.groupdict()).items()}
            if _is_hostile_enough(idiom, parts):
                return Restated(lead[: start.start()].strip(), _filled(idiom.says, parts), after, idiom)
    return None


def _is_hostile_enough(idiom: Idiom, parts: dict[str, str]) -> bool:
    if "misdeed" in idiom.flags:
        return is_hostile(parts["verb"], "vices", "misdeeds")
    return "hostile" not in idiom.flags or is_hostile(parts["rest"])


def _ending(pattern: re.Pattern[str], lead: str) -> re.Match[str] | None:
    return pattern.search(lead, max(0, len(lead) - _LOOK_BACK))


def _filled(says: str, parts: dict[str, str]) -> str:
    if verb := parts.get("verb"):
        first, space, particle = verb.partition(" ")
        parts |= {"base": base_verb(first) + space + particle, "participle": participle(first)}
    if parts.get("thing") == "we":
        parts["thing"] = "us"
    return says.format(**parts)


@cache
def _idioms() -> list[Idiom]:
    return [
        Idiom(
            row["kind"], _before(row["before"]), _compiled(row["after"]), row["says"], frozenset(row.get("flags", ()))
        )
        for row in word_lists("idioms.toml")["idioms"]
    ]


@cache
def _urging() -> re.Pattern[str]:
    return _before("%urging%")


def _before(pattern: str) -> re.Pattern[str]:
    return _compiled(rf"(?<!\S)(?:{pattern}) ?$")


def _compiled(pattern: str) -> re.Pattern[str]:
    parts = word_lists("idioms.toml")["parts"]
    return re.compile(re.sub(r"%(\w+)%", lambda name: parts[name[1]], pattern), re.IGNORECASE)
