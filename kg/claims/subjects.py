"""Finds where a sentence speaks of a group in general, and restates each such clause as a plain predicate."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from kg.claims.english import inflect, is_base_verb, lemmas, plural_verb
from kg.claims.stance import has_cue, is_echo, stance_after, stance_before, weakest
from kg.groups import Group
from kg.lexicon import Lexicon, Mention
from kg.triples import Stance
from kg.words import phrase_pattern, word_lists

# Characters read on each side of a subject, so that time stays linear in an endless sentence.
REACH = 240

_JOINT = re.compile(r" (?:, )?(?:and|or|nor|/|,|as well as) (?:the |all |most )?")
_THEIR = {"his": "their", "her": "their", "himself": "themselves", "herself": "themselves", "he": "they", "she": "they"}
_BETWEEN_COMMAS = re.compile(r"^(?:, ){2}|^(?:, )?they (?:all )?")


@dataclass(frozen=True)
class Clause:
    groups: tuple[Group, ...]
    words: tuple[str, ...]
    """From the verb on, as said of a plural subject."""
    stance: Stance
    negated: bool = False
    """By its subject: "no woman can"."""
    singular: bool = False
    doubtful_lead: str = ""
    """The words before the subject, where only a parse can tell whether they end a clause."""
    position: float = 0.0
    """How far into its sentence the subject stands, from 0 to 1."""
    last_resort: bool = False
    """A bare expression of hatred, which counts only if the post says nothing else of the group."""


def find_clauses(plain: str, mentions: list[Mention], following: str, lexicon: Lexicon) -> Iterator[Clause]:
    """`plain` is a respelled sentence, and `following` the next one as written."""
    runs = list(_coordinated([mention for mention in mentions if mention.form != "adjective"], plain))
    for run, next_run in zip(runs, [*runs[1:], None], strict=False):
        before = plain[max(0, run[0].start - REACH) : run[0].start]
        after = plain[run[-1].end : run[-1].end + REACH]
        if before[-1:].strip() or after[:1].strip():
            continue
        if next_run and _is_spliced(plain, next_run):
            cut = next_run[0].start - run[-1].end
            after = f"{after[:cut]}; {after[cut:]}"
        groups = [mention.group for mention in run]
        # "Black and Hispanic people" shares its noun.
        shared = re.search(r"(\S+) (?:and|or) $", before[-40:])
        if shared and (group := lexicon.get(f"{shared[1]} {plain[run[0].start : run[0].end].split()[-1]}")):
            groups, before = [group, *groups], before[: -len(shared[0])]
        singular = run[-1].form == "singular"
        if clause := read_clause(groups, before, after.strip(), following, singular, run[0].start / len(plain)):
            yield clause


def read_clause(
    groups: list[Group], before: str, after: str, following: str, singular: bool, position: float
) -> Clause | None:
    """The clause of a subject with this text on either side, if it is a generalisation."""
    lists = word_lists("subjects.toml")
    lead, quantifier, pointer, epithets = _split_determiners(before)
    if not _is_generic(groups[0], quantifier, pointer, epithets, singular):
        return None
    stance: Stance = "asserted"
    if quantifier and (lead == "not" or lead.endswith(" not")) and not re.search(r"\b(are|is|do|does) not$", lead):
        lead, stance = lead[:-3].strip(), "rejected"
    framed = _reframe(lead, after)
    if framed:
        lead, after, frame = framed
        stance = weakest(stance, "questioned" if "stance" in frame else "asserted")
    elif (
        singular
        and not quantifier
        and not epithets
        and not phrase_pattern("subjects.toml", "general_singular").match(after)
    ):
        return None
    opens = True if framed else _opens_clause(lead)
    later, rest = stance_after(after, following)
    words = _predicate_words(rest, singular and len(groups) == 1)
    verb = next((word for word in words if word not in lists["adverbs"] and not _is_adverb(word)), "")
    if opens is False or not (verb in lists["auxiliaries"] or is_base_verb(verb)):
        return None
    if stance == "asserted" and is_echo(lead, after):
        stance = "reported"
    if words[1:3] == ("not", "all") and stance == "asserted":
        stance, words = "rejected", (words[0], *words[3:])
    stance = weakest(stance, later, stance_before(lead))
    doubtful, last_resort = "" if opens else lead, bool(framed and "last_resort" in framed[2])
    return Clause(
        tuple(groups), words, stance, quantifier in ("no", "neither"), singular, doubtful, position, last_resort
    )


def _coordinated(mentions: list[Mention], plain: str) -> Iterator[list[Mention]]:
    """Runs such as "Germans, Swedes and Danes". A bare comma before the last one begins a new clause instead."""
    runs: list[list[Mention]] = []
    for mention in mentions:
        if runs and _JOINT.fullmatch(plain, runs[-1][-1].end, mention.start):
            runs[-1].append(mention)
        else:
            runs.append([mention])
    for run in runs:
        spliced = len(run) == 2 and plain[run[0].end : run[1].start] == " , "
        yield from [run[:1], run[1:]] if spliced else [run]


def _is_spliced(plain: str, run: list[Mention]) -> bool:
    """Whether these mentions begin a new clause with no punctuation: "are loud | Germans love beer"."""
    previous = plain[max(0, run[0].start - 40) : run[0].start].split()[-1:]
    following = plain[run[-1].end : run[-1].end + 40].split()[:1]
    lists = word_lists("subjects.toml")
    if (
        not previous
        or not following
        or following[0] in ("like", "back")
        or previous[0] in ("that", "when", "if", "how")
    ):
        return False
    if not (is_base_verb(following[0]) or following[0] in lists["auxiliaries"]):
        return False
    return previous[0] not in lists["blockers"] and "VERB" not in lemmas(previous[0])


def _split_determiners(before: str) -> tuple[str, str, str, str]:
    """ "I think all these damn " is the lead "I think", then a quantifier, a pointer and epithets."""
    start = max(0, len(before) - 70)
    found = _determiners().search(before, start)
    assert found, "The pattern also matches nothing."
    quantifier, pointer, epithets = ((part or "").strip().lower() for part in found.groups())
    return before[: found.start()].strip(), quantifier, pointer, epithets


@cache
def _determiners() -> re.Pattern[str]:
    lists = word_lists("subjects.toml")
    quantifier, pointer, epithet = ("|".join(sorted(lists[name])) for name in ("quantifiers", "pointers", "epithets"))
    return re.compile(rf"(?<!\S)((?:{quantifier}) )?((?:{pointer}) )?((?:(?:{epithet}) )*)$", re.IGNORECASE)


def _is_generic(group: Group, quantifier: str, pointer: str, epithets: str, singular: bool) -> bool:
    if singular:
        is_type = pointer == "the" and epithets in ("average", "typical", "modern")
        return is_type or pointer in ("a", "an") or quantifier.endswith(("every", "single", "each", "any", "no"))
    if group.axis.split("+")[-1] in word_lists("subjects.toml")["particular_axes"] or (
        group.parents and "+" not in group.axis
    ):
        is_collective = pointer == "the" and group.name.endswith(" people")
        return not pointer or is_collective or (pointer in ("you", "we", "us") and group.name != "men")
    return pointer not in ("a", "an")


@cache
def _frames() -> list[tuple[re.Pattern[str], re.Pattern[str], dict[str, str]]]:
    return [
        (
            re.compile(rf"(?:\b|(?<!\w))(?:{frame['before']})$", re.IGNORECASE),
            re.compile(frame["after"], re.IGNORECASE),
            frame,
        )
        for frame in word_lists("subjects.toml")["frames"]
    ]


def _reframe(lead: str, after: str) -> tuple[str, str, dict[str, str]] | None:
    """Turns a question or an idiom into a statement: what is left of the lead, the predicate, and the frame."""
    for opening, closing, frame in _frames():
        if (left := opening.search(lead, max(0, len(lead) - 70))) and (right := closing.match(after)):
            parts = left.groupdict() | right.groupdict()
            if "{participle}" in frame["says"]:
                parts["participle"] = inflect(parts["verb"], "VBN")
            return lead[: left.start()].strip(), frame["says"].format(**parts), frame
    return None


def _opens_clause(lead: str) -> bool | None:
    """Whether a subject can follow `lead`; None if its last word leaves that open."""
    lists = word_lists("subjects.toml")
    *_, earlier, last = ["", "", *lead.lower().split()]
    if last == "that":
        # "The rights that women have" is a relative clause.
        return has_cue(" ".join(lead.split()[-4:])) or earlier in lists["openers"] or set(lemmas(earlier)) != {"NOUN"}
    if last in ("like", "as", "is", "me", "you", "us", "them", "him"):
        return not earlier or has_cue(lead) or (last == "is" and earlier in lists["points"]) or None
    if last.isdigit() or last in lists["blockers"] or last in ("'s", "'", "%", "/"):
        return False
    if not last[:1].isalnum() or last in lists["openers"] or last in word_lists("wording.toml")["asides"]:
        return True
    kinds = set(lemmas(last))
    modifies = ("ADJ" in kinds and not earlier) or last.endswith("ing") or kinds == {"VERB"}
    return _is_adverb(last) or (False if modifies and last not in ("thing", "everything", "nothing") else None)


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and set(lemmas(word)) <= {"ADV"}


def _predicate_words(text: str, singular: bool) -> tuple[str, ...]:
    """The clause without emphasis and padding, in the plural."""
    if re.match(r"\w+ not (?:just|simply|merely|necessarily)\b", text):
        return ()
    unquoted = re.sub(r'" ((?:\w+ ){1,3})"', r"\1", text)
    words = phrase_pattern("wording.toml", "padding").sub("", unquoted).split()
    fillers = word_lists("wording.toml")["fillers"]
    text = _BETWEEN_COMMAS.sub("", " ".join(word for word in words if word.lower() not in fillers))
    if singular:
        words = [_THEIR.get(word, word) for word in text.split()]
        starts = {"", "they", "and", "but", ",", *word_lists("subjects.toml")["adverbs"]}
        pairs = zip(["", *words], words, strict=False)
        text = " ".join((previous in starts and plural_verb(word)) or word for previous, word in pairs)
    text = re.sub(r"^(?:all )?(?:do )?(?:(?:tend|seem|appear) to be|be(?= \w))", "are", text)
    text = re.sub(r"^is(?= (?:all|so|not|always)\b)", "are", text) if not singular else text
    return tuple(text.split()[:30])
