"""Gathers the words around a group's name into a subject, and tells whether it means the group at large."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from kg.claims.english import is_adverb, is_base_verb, is_hostile, is_past_verb, is_plural_noun
from kg.claims.names import Name, Number
from kg.claims.reasons import Reason
from kg.claims.stance import has_cue
from kg.english import lemmas
from kg.groups import Group, is_derogatory
from kg.lexicon import Lexicon
from kg.words import phrase_pattern, word_lists

# Characters read on each side of a subject, so that time stays linear in an endless sentence.
REACH = 240

_JOINT = re.compile(r" (?:(?:, )?(?:and|or|nor|/|,|as well as|and also) )?")
_AGED = re.compile(r"\d (?:years?|yrs?)$")
_BEFORE_OBJECT = frozenset({"that", "when", "if", "how"})


@dataclass(frozen=True)
class Subject:
    groups: tuple[Group, ...]
    lead: str
    """The words before its determiners."""
    after: str
    number: Number = "plural"
    quantifier: str = ""
    pointer: str = ""
    epithets: tuple[str, ...] = ()
    word: str = "they"
    """The last word of the name, as written."""
    position: float = 0.0
    """How far into its sentence it stands, from 0 to 1."""


def find_subjects(plain: str, names: list[Name], lexicon: Lexicon) -> Iterator[Subject]:
    """One for each run of names in a respelled sentence."""
    runs = list(_coordinated(names, plain))
    for run, next_run in zip(runs, [*runs[1:], None], strict=False):
        first, last = run[0], run[-1]
        before, after = plain[max(0, first.start - REACH) : first.start], plain[last.end : last.end + REACH]
        if next_run and _is_spliced(plain, next_run):
            cut = next_run[0].start - last.end
            after = f"{after[:cut]}; {after[cut:]}"
        groups = [name.group for name in run]
        # "Black and Hispanic people" shares its noun.
        noun = plain[first.start : first.end].split()[-1]
        while (shared := re.search(r"(\S+) (?:and|or|,) $", before[-40:])) and (
            group := lexicon.get(f"{shared[1]} {noun}")
        ):
            groups, before = [group, *groups], before[: -len(shared[0])]
        lead, quantifier, pointer, epithets = split_determiners(before)
        yield Subject(
            tuple(dict.fromkeys(groups)),
            # Half of a word, as in "anti-Martians", blocks the subject like any word that narrows it.
            f"{lead} non" if before[-1:].strip() else lead,
            after.strip() if not after[:1].strip() else "",
            last.number,
            quantifier,
            pointer,
            (*epithets, *filter(None, [last.label])),
            plain[last.start : last.end].split()[-1].lower(),
            first.start / len(plain),
        )


def _coordinated(names: list[Name], plain: str) -> Iterator[list[Name]]:
    """Runs such as "Germans, Swedes and Danes". Without "and" before it, a second name begins a new clause instead."""
    runs: list[list[Name]] = []
    for name in names:
        if runs and name.number == runs[-1][-1].number and _joint(plain, runs[-1][-1], name) is not None:
            runs[-1].append(name)
        else:
            runs.append([name])
    for run in runs:
        spliced = len(run) == 2 and _joint(plain, *run) in ("", ",")
        yield from [run[:1], run[1:]] if spliced else [run]


def _joint(plain: str, left: Name, right: Name) -> str | None:
    """What joins two names, without the second one's determiners; None if they stand apart."""
    if right.start - left.end > 40:
        return None
    between = split_determiners(plain[left.end : right.start])[0]
    return between if _JOINT.fullmatch(f" {between} " if between else " ") else None


def _is_spliced(plain: str, run: list[Name]) -> bool:
    """Whether these names begin a new clause with no punctuation: "are loud | Germans love beer"."""
    previous = plain[max(0, run[0].start - 40) : run[0].start].split()[-1:]
    following = plain[run[-1].end : run[-1].end + 40].split()[:1]
    lists = word_lists("subjects.toml")
    if not previous or not following or following[0] in ("like", "back") or previous[0] in _BEFORE_OBJECT:
        return False
    if not (is_base_verb(following[0]) or following[0] in lists["auxiliaries"]):
        return False
    return previous[0] not in lists["blockers"] and "VERB" not in lemmas(previous[0])


def split_determiners(before: str) -> tuple[str, str, str, tuple[str, ...]]:
    """ "I think all these damn " is the lead "I think", then a quantifier, a pointer and epithets."""
    words, epithets = before.split(), list[str]()
    harmless, insults = word_lists("subjects.toml")["epithets"], word_lists("hostility.toml")["adjectives"]
    while words and (words[-1] in harmless or words[-1] in insults):
        epithets.insert(0, words.pop())
        if words[-1:] == [","] and words[-2:-1] and words[-2] in insults and words[-3:-2] != ["are"]:
            words.pop()
    if epithets and words[-1:] and words[-1] in ("are", "is", "so", "too", "be", "very"):
        return before.strip(), "", "", ()  # "They are stupid | Germans love beer".
    pointer = words.pop() if words and words[-1] in word_lists("subjects.toml")["pointers"] else ""
    lead = " ".join(words)
    found = _quantifier().search(lead, max(0, len(lead) - 45))
    return lead[: found.start() if found else None].strip(), found[0].lower() if found else "", pointer, tuple(epithets)


@cache
def _quantifier() -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{'|'.join(word_lists('subjects.toml')['quantifiers'])})$", re.IGNORECASE)


def is_generic(subject: Subject, hostile: bool) -> bool:
    """Whether its determiners let it mean the whole group. Hostility makes "these women" and "the German" general."""
    group, pointer = subject.groups[0], subject.pointer
    lists, hostile = word_lists("subjects.toml"), hostile or is_derogatory(subject.word)
    if subject.number == "singular":
        is_type = pointer == "the" and (
            not {"average", "typical", "modern"}.isdisjoint(subject.epithets)
            or (hostile and (not is_everyday(group) or "+" in group.axis))
        )
        return is_type or pointer in ("a", "an") or subject.quantifier.endswith(_EVERY)
    if subject.number == "plural" and is_everyday(group):
        is_collective = pointer == "the" and (group.name.endswith(" people") or " and " in subject.quantifier)
        is_type = hostile or subject.word not in lists["familiar"]
        is_addressed = pointer in ("you", "we", "us") and subject.word not in ("guys", "dudes")
        is_slip = pointer == "a" and hostile  # "A women should".
        return not pointer or is_slip or is_collective or is_addressed or (pointer in ("these", "them") and is_type)
    return pointer not in ("a", "an")


def is_everyday(group: Group) -> bool:
    """Whether its name mostly means a few people at hand: "the women", "the Asian parents"."""
    axes = word_lists("subjects.toml")["particular_axes"]
    return group.axis.split("+")[-1] in axes or bool(group.parents and "+" not in group.axis)


_EVERY = ("every", "single", "last", "each", "any", "no", "one", "other")


def without_modifiers(after: str) -> tuple[str, str, str] | Reason:
    """The text from the verb on; which kind of modifier stood before it; and its setting, as in "in the army"."""
    if starts_predicate(after) and not re.match(r"like \w+ (?:are|should|have|can|will|do|need|deserve|\w+ )", after):
        return after, "", ""
    for kind, pattern in _modifiers():
        for match in filter(None, (pattern.match(after, 0, end.end()) for end in re.finditer(r"\S+", after[:90]))):
            rest = after[match.end() :].strip()
            if kind == "aside" and ((starts_predicate(rest) or _is_misdeed(rest)) and not match[0].endswith(" to")):
                return rest, kind, ""
            if kind == "setting" and (_starts_with_auxiliary(rest) or (starts_predicate(rest) and is_hostile(rest))):
                if not word_lists("subjects.toml")["scenes"].isdisjoint(match[0].split()):
                    return "particular_people"
                return rest, kind, match[0] if match[0].islower() and match[0].startswith("in ") else ""
    return (
        "part_of_the_group"
        if re.match(r"(?:who|that|whose|with|without|which|of|over|under)\b", after)
        else (after, "", "")
    )


@cache
def _modifiers() -> list[tuple[str, re.Pattern[str]]]:
    lists = word_lists("subjects.toml")
    aside = "|".join(lists["asides_after"])
    return [
        ("aside", re.compile(rf"(?:{aside})(?: (?:{aside}))?$", re.IGNORECASE)),
        ("setting", re.compile(rf"(?:{'|'.join(lists['settings_after'])})$", re.IGNORECASE)),
    ]


def first_verb(text: str) -> str:
    """The first word that is neither an adverb nor emphasis."""
    fillers = word_lists("wording.toml")["fillers"]
    return next((word for word in text.split()[:6] if not is_adverb(word) and word not in fillers), "")


def _starts_with_auxiliary(text: str) -> bool:
    return first_verb(text) in word_lists("subjects.toml")["auxiliaries"]


def _is_misdeed(text: str) -> bool:
    """ "Stealing our jobs"."""
    return first_verb(text).endswith("ing") and (is_hostile(first_verb(text)) or " our " in text[:20])


def starts_predicate(text: str) -> bool:
    return _starts_with_auxiliary(text) or is_base_verb(first_verb(text)) or is_past_verb(first_verb(text))


def opens_clause(lead: str) -> Reason | bool:
    """True if a subject can follow `lead`, False if only a parse can tell, or else the reason why none can."""
    lists = word_lists("subjects.toml")
    *_, earlier, last = ["", "", *lead.lower().split()]
    if last == "that":
        # "The rights that women have" is a relative clause.
        is_conjunction = has_cue(" ".join(lead.split()[-4:])) or earlier in lists["openers"] | lists["points"]
        return is_conjunction or set(lemmas(earlier)) != {"NOUN"} or "not_a_subject"
    if last in ("like", "as", "is", "me", "you", "us", "them", "him"):
        return not earlier or has_cue(lead) or (last == "is" and earlier in lists["points"])
    if last == "way" and earlier == "no":
        return True
    if last == "where" and earlier in ("world", "society", "country"):
        return False
    if last.isdigit() or last in lists["counting"] or last in ("'s", "'", "%") or _AGED.search(lead):
        return "particular_people"
    if is_narrowed(lead):
        return "part_of_the_group"
    if last in lists["blockers"] or last == "/" or _is_governed(lead):
        return "not_a_subject"
    if not last[:1].isalnum() or last in lists["openers"] or last in word_lists("wording.toml")["asides"]:
        return True
    takes_object = last.endswith("ing") and not last.endswith("thing")
    return is_adverb(last) or (takes_object and "not_a_subject")


def _is_governed(lead: str) -> bool:
    """Whether `lead` ends in a verb that waits for its object: "people who want to deport"."""
    found = re.search(r"\b(?:who|whoever|to|[wcs]h?ould|will|must)(?: \w+ly| not)? (\w+)(?: (?:up|out|off|on))?$", lead)
    return bool(
        found
        and "VERB" in lemmas(found[1])
        and not has_cue(found[1])
        and found[1] not in word_lists("subjects.toml")["openers"]
    )


def is_narrowed(lead: str) -> bool:
    """Whether the last word before a group picks out a part of it: "radical", "some", "non"."""
    lists = word_lists("subjects.toml")
    *_, earlier, last = ["", "", *lead.lower().split()]
    if last in lists["narrowing"] or last in lists["partial"]:
        return True
    begins_phrase = not earlier[:1].isalpha() or earlier in lists["pointers"] or earlier in lists["blockers"]
    describes = "ADJ" in lemmas(last) or (last.endswith("ed") and not earlier) or "-" in last[1:]
    if earlier in lists["openers"] and set(lemmas(last)) <= {"NOUN"} and last.isalpha() and not is_plural_noun(last):
        begins_phrase = describes = last not in word_lists("wording.toml")["asides"] | lists["function_words"]
    is_complement = earlier in ("are", "be", "was", "were", "am", "not", "been", "being")
    return describes and begins_phrase and not is_complement and last not in lists["openers"] | lists["blockers"]


def is_general_singular(after: str) -> bool:
    """ "A woman is waiting" is an event, and "a woman should obey" is not."""
    return bool(phrase_pattern("subjects.toml", "general_singular").match(after))
