"""Cuts from a post the phrases that may imply a stereotype, and words them as attributes."""

import re
from collections.abc import Iterator

from kg.building.paraphrase import tones_of
from kg.english import lemmas
from kg.lexicon import Lexicon
from kg.words import word_lists

_SUBJECT = "they"
_TOKEN = re.compile(r"'(?:s|re|ll|d|ve)\b|\w+(?:-\w+)*|[^\w\s\"*]")
_LONGEST, _REACH = 9, 4


def cues_of(text: str, lexicon: Lexicon) -> list[str]:
    """What is said of a person or a group, and the abuse beside one: "only want his money", "are greedy"."""
    clauses = _clauses(_with_plain_subjects(text, lexicon))
    return list(dict.fromkeys(cue for clause in clauses for cue in (*_predicates(clause), *_epithets(clause))))


def topic_of(text: str, lexicon: Lexicon) -> str:
    """Without the names of groups, which would draw every post about women to the themes that name them."""
    for mention in reversed(lexicon.mentions(text)):
        text = f"{text[: mention.start]}{_SUBJECT}{text[mention.end :]}"
    return text


def _with_plain_subjects(text: str, lexicon: Lexicon) -> str:
    for mention in reversed(lexicon.mentions(text)):
        text = f"{text[: mention.end]} {_SUBJECT}{text[mention.end :]}"
    return text


def _clauses(text: str) -> Iterator[list[str]]:
    listed, clause = word_lists("cues.toml"), list[str]()
    for token in [*_TOKEN.findall(text.lower().replace("’", "'").replace("n't", "nt")), "."]:
        if token in listed["joiners"] or not (token[-1].isalnum()):
            yield clause
            clause = []
        else:
            clause += listed["spelled_out"].get(token, token).split()


def _predicates(clause: list[str]) -> Iterator[str]:
    subjects = word_lists("cues.toml")["subjects"]
    for at, word in enumerate(clause):
        rest = [word for word in clause[at + 1 :] if word != _SUBJECT][:_LONGEST]
        if word in subjects and rest:
            yield " ".join(_plural(word) if position < 2 else word for position, word in enumerate(rest))


def _epithets(clause: list[str]) -> Iterator[str]:
    listed = word_lists("cues.toml")
    for at, word in enumerate(clause):
        is_attached = not listed["subjects"].isdisjoint(clause[max(0, at - _REACH) : at + _REACH])
        if is_attached and "insult" in tones_of(word) and listed["deniers"].isdisjoint(clause[:at]):
            yield f"are {word}"


def _plural(word: str) -> str:
    """ "want" for "wants"."""
    known = lemmas(word)
    return known["VERB"][0] if word.endswith("s") and "VERB" in known else word
