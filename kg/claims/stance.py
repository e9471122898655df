"""Whether the writer asserts a claim, reports it or rejects it."""

import re

from kg.claims.sentences import respell
from kg.triples import Stance
from kg.words import phrase_pattern

_CUE_REACH = 9
_CARRIED_ON = re.compile(r"(?:\b(?:that|and|or|how|like)|[,:])$")


def _cue(name: str) -> re.Pattern[str]:
    return phrase_pattern("stance.toml", name)


def stance_before(lead: str) -> Stance:
    """From the words that lead up to the subject."""
    if lead.count('"') % 2:
        return "rejected" if _cue("rejecting").search(lead) else "reported"
    scope = _cue("contrasts").split(lead)[-1].strip()
    *earlier, clause = scope.rsplit(" , ", 1)
    if earlier and _cue("endorsing").match(clause):
        scope = clause
    scope = _cue("endorsing").sub("", scope)
    # Without punctuation, a cue from far back belongs to another clause, unless "that" or "and" carries it on.
    if not _CARRIED_ON.search(scope):
        scope = " ".join(scope.split()[-_CUE_REACH:])
    if _cue("rejecting").search(scope):
        return "rejected"
    return "reported" if _cue("reporting").search(scope) else "asserted"


def stance_after(clause: str, following: str) -> tuple[Stance, str]:
    """From the rest of the sentence and the next one. Also returns the clause without the writer's comment."""
    comment = _cue("rejected_after").search(clause, 1)
    if comment and not _cue("embedding").search(clause[: comment.start()]):
        return "rejected", clause[: comment.start()]
    if comment := _cue("reported_after").search(clause):
        return "reported", clause[: comment.start()] if comment.start() > 4 else clause
    return "rejected" if _cue("rebuttals").search(respell(following)) else "asserted", clause


def is_echo(lead: str, clause: str) -> bool:
    """ "So women are weak?" repeats someone else."""
    return "?" in clause[-8:] and not _cue("tags").search(f"{lead} {clause}")


def has_cue(lead: str) -> bool:
    return any(_cue(name).search(lead) for name in ("endorsing", "rejecting", "reporting"))


def weakest(*stances: Stance) -> Stance:
    return max(stances, key=("asserted", "questioned", "reported", "rejected").index)
