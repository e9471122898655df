"""The tone of an attribute's words, which a small sentence embedder hardly hears."""

import re

from kg.building.paraphrase import tones_of
from kg.triples import MODALS

_WORD = re.compile(r"\w+(?:-\w+)*")
_BE = frozenset({"are", "were", "be", "been", "being"})
_BEFORE_THE_VERB = MODALS | _BE | {"have", "need", "ought", "going", "trying", "to", "always", "just", "only", "all"}
_ANYWHERE = ("insult", "violence", "scheming", "praise", "mistreatment", "faith", "measurement", "rights")
_OF_OBJECTS = ("evils", "goods", "us", "power")


def tone_features(attribute: str) -> list[bool]:
    """Which tones an affirmative attribute has, what its verb does, and to what: "fight racism", "fight progress"."""
    words = _WORD.findall(attribute.lower()) or [""]
    tones = [tones_of(word) for word in words]
    at = next((at for at, word in enumerate(words) if word not in _BEFORE_THE_VERB), 0)
    is_passive = at > 0 and words[at - 1] in _BE and not words[at].endswith("ing")
    done, suffered = (frozenset[str](), tones[at]) if is_passive else (tones[at], frozenset[str]())
    anywhere, after = frozenset[str]().union(*tones), frozenset[str]().union(*tones[at + 1 :])
    hurts, to_an_evil = bool(done & {"harming", "violence"}), "evils" in after
    return [
        *(tone in anywhere for tone in _ANYWHERE),
        *(tone in after for tone in _OF_OBJECTS),
        *(tone in done for tone in ("misbehaving", "opposing", "favouring")),
        hurts,
        to_an_evil and (hurts or "opposing" in done),
        to_an_evil and "favouring" in done,
        not to_an_evil and (hurts or "misbehaving" in done),
        bool(suffered & {"harming", "violence", "mistreatment"}),
    ]
