"""The tone of an attribute's words, which a small sentence embedder hardly hears."""

import re

from kg.building.paraphrase import tones_of
from kg.english import lemmas
from kg.triples import MODALS

_WORD = re.compile(r"\w+(?:-\w+)*")
_BE = frozenset({"are", "were", "be", "been", "being"})
_ANYWHERE = ("insult", "violence", "scheming", "praise", "mistreatment", "faith", "measurement", "rights")
_OF_OBJECTS = ("evils", "goods", "us", "power")


def tone_features(attribute: str) -> list[bool]:
    """Which tones an affirmative attribute has, what its verb does, and to what: "fight racism", "fight progress"."""
    words = _WORD.findall(attribute.lower()) or [""]
    tones = [tones_of(word) for word in words]
    at = next((at for at, word in enumerate(words) if not _precedes_the_verb(word)), 0)
    is_passive = not _BE.isdisjoint(words[:at]) and words[at - 1] != "to" and not words[at].endswith("ing")
    done, suffered = (frozenset[str](), tones[at]) if is_passive else (tones[at], frozenset[str]())
    anywhere, after = frozenset[str]().union(*tones), frozenset[str]().union(*tones[at + 1 :])
    if "opposing" in done and words[at + 1 : at + 2] == ["for"]:
        done = frozenset({"favouring"})
    hurts, to_an_evil = bool(done & {"harming", "violence"}), "evils" in after
    to_a_good = not to_an_evil and bool(after & {"goods", "faith", "praise", "rights"})
    return [
        *(tone in anywhere for tone in _ANYWHERE),
        *(tone in after for tone in _OF_OBJECTS),
        *(tone in done for tone in ("misbehaving", "opposing", "favouring")),
        hurts,
        to_an_evil and (hurts or "opposing" in done),
        to_an_evil and "favouring" in done,
        to_a_good and (hurts or "opposing" in done),
        to_a_good and "favouring" in done,
        not to_an_evil and (hurts or "misbehaving" in done),
        bool(suffered & {"harming", "violence", "mistreatment"}),
        "reputed" in suffered,
    ]


def _precedes_the_verb(word: str) -> bool:
    is_adverb = word.endswith("ly") and set(lemmas(word)) <= {"ADV"}
    return is_adverb or word in _BE or word in MODALS or "before_the_verb" in tones_of(word)
