"""Restates what a sentence says of a subject as a plain predicate, in the plural."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kg.claims.english import base_verb, is_base_verb, is_hostile, is_past_verb, participle, plural_verb
from kg.claims.idioms import Restated, restate
from kg.claims.reasons import Reason
from kg.claims.stance import is_echo, stance_after, stance_before, weakest
from kg.claims.subjects import (
    Subject,
    first_verb,
    is_everyday,
    is_general_singular,
    is_generic,
    opens_clause,
    without_modifiers,
)
from kg.english import lemmas
from kg.groups import is_derogatory
from kg.triples import Stance
from kg.words import phrase_pattern, word_lists

_THEIR = {"his": "their", "her": "their", "himself": "themselves", "herself": "themselves", "he": "they", "she": "they"}
_BETWEEN_COMMAS = re.compile(r"^(?:, ){2}|^, (?=always \w+ing )|^(?:[^\w\x00-\x7f] )+|^(?:, )?they (?:all )?")
_NONE = ("no", "neither", "not one", "not a single")
_DOERS = {
    "lying": "liars",
    "thieving": "thieves",
    "murdering": "murderers",
    "freeloading": "freeloaders",
    "dumbass": "dumb",
    "barbarian": "barbarians",
}


@dataclass(frozen=True)
class Clause:
    subject: Subject
    words: tuple[str, ...]
    """From the verb on, as said of a plural subject."""
    stance: Stance
    form: str = "statement"
    """How the sentence put it: the kind of an idiom, or statement, past, headline or epithet."""
    modifier: str = ""
    """The kind of phrase that stood between the subject and its verb."""
    setting: str = ""
    """That phrase, if the claim needs it: "in the army"."""
    is_doubtful: bool = False
    """Only a parse can tell whether the words before the subject end a clause."""
    last_resort: bool = False
    """Bare abuse, which counts only if the post says nothing else of the group."""

    @property
    def negated(self) -> bool:
        """By its subject: "no woman can"."""
        return (
            self.subject.quantifier in _NONE
            and self.subject.pointer not in ("the", "these")
            and self.form in ("statement", "past")
        )


def read_clauses(subject: Subject, following: str) -> Iterator[Clause | Reason]:
    """`following` is the next sentence, as written."""
    familiar = word_lists("subjects.toml")["familiar"]
    if subject.lead.rpartition(" ")[2] in word_lists("subjects.toml")["owners"]:
        yield "particular_people"
        return
    restated = restate(subject) if subject.number in ("plural", "singular") else None
    yield _from_idiom(subject, restated, following) if restated else _from_statement(subject, following)
    if subject.number == "plural" and subject.pointer not in ("a", "an") and subject.word not in familiar:
        yield from _from_epithets(subject, following)


def _from_idiom(subject: Subject, restated: Restated, following: str) -> Clause | Reason:
    flags, kind = restated.idiom.flags, restated.idiom.kind
    if "any_number" not in flags and not is_generic(subject, kind != "question" or is_hostile(restated.predicate)):
        return "particular_people"
    is_one = subject.number == "singular" and not subject.quantifier and "any_number" not in flags
    if is_one and (subject.pointer == "the" or kind == "passive"):
        return "particular_people"
    stance: Stance = "questioned" if "questioned" in flags else "asserted"
    if kind != "question":
        stance = stance_after(f"x {restated.rest}", following)[0] if kind != "verdict" else stance
    clause = Clause(replace(subject, lead=restated.lead), (), stance, kind, last_resort="last_resort" in flags)
    first, space, rest = restated.predicate.partition(" ")
    predicate = (plural_verb(first) or first) + space + rest if "of_one" in flags else restated.predicate
    return _completed(clause, predicate, following)


def _from_statement(subject: Subject, following: str) -> Clause | Reason:
    stance: Stance = "asserted"
    if subject.quantifier and re.search(r"(?<!\bare )(?<!\bis )(?<!\bdo )(?<!\bdoes )\bnot$", subject.lead):
        subject, stance = replace(subject, lead=subject.lead[:-3].strip()), "rejected"
    if subject.after.startswith("'") or (subject.quantifier == "many" and subject.lead.endswith("how")):
        return "not_a_subject"
    opens = opens_clause(subject.lead)
    if isinstance(opens, str):
        return opens
    # "These people, the Martians, are ..."
    found = without_modifiers(
        re.sub(r"^, (?=are )", "", subject.after) if subject.lead.endswith(",") else subject.after
    )
    if isinstance(found, str):
        return found
    text, modifier, setting = found
    hostile = is_hostile(" ".join(re.split(r" [;,] ", text)[0].split()[:12]))
    if not is_generic(subject, hostile):
        return "particular_people"
    is_any = subject.number == "singular" and subject.pointer != "the" and not (subject.quantifier or subject.epithets)
    if is_any and not is_general_singular(text):
        return "particular_people"
    if subject.number in ("creed", "country") and not (text := _of_its_people(text, subject.number, hostile)):
        return "not_a_subject"
    clause = Clause(subject, (), stance, "statement", modifier, setting, is_doubtful=not opens)
    return _completed(clause, text, following, hostile)


def _completed(clause: Clause, text: str, following: str, hostile: bool = True) -> Clause | Reason:
    """The clause with its words and its stance."""
    subject = clause.subject
    later, rest = stance_after(text, following)
    words = _predicate_words(rest, subject)
    verb = first_verb(" ".join(words))
    if verb in ("were", "did") or (is_past_verb(verb) and verb not in word_lists("subjects.toml")["auxiliaries"]):
        if subject.number != "plural" or not _is_lasting(words, hostile):
            return "event"
        clause, words = replace(clause, form="past"), _in_the_perfect(words, verb)
    elif not (verb in word_lists("subjects.toml")["auxiliaries"] or is_base_verb(verb)):
        if clause.form != "statement" or clause.is_doubtful or not _lacks_only_are(subject, words, verb):
            return "no_predicate"
        clause, words = replace(clause, form="headline"), ("are", *words)
    stance = clause.stance
    if stance == "asserted" and clause.form not in ("call", "hatred") and is_echo(subject.lead, text):
        stance = "reported"
    if words[0] in ("would", "could") and re.search(r"\bif\b", subject.lead):
        stance = "reported"
    if words[1:3] == ("not", "all") and stance == "asserted":
        stance, words = "rejected", (words[0], *words[3:])
    return replace(clause, words=words, stance=weakest(stance, later, stance_before(subject.lead)))


def _from_epithets(subject: Subject, following: str) -> Iterator[Clause]:
    """ "Those greedy Martians" and "Martian scum" say what Martians are."""
    insults = [word for word in subject.epithets if word not in word_lists("subjects.toml")["epithets"]]
    is_part = re.match(r"(?:who|that)\b", subject.after) or subject.quantifier in (*_NONE, "most")
    is_complement = re.search(r"\b(?:not|more|(?:are|were|be)(?: \w+){0,2})$", subject.lead)
    # "I avoid crazy women" picks some out, and "those crazy women" does not.
    is_picked = is_everyday(subject.groups[0]) and subject.lead and not (subject.pointer or is_derogatory(subject.word))
    if insults and not (
        is_picked
        or is_part
        or is_complement
        or opens_clause(subject.lead) in ("particular_people", "part_of_the_group")
    ):
        stance = weakest(stance_before(subject.lead), stance_after(f"x {subject.after}", following)[0])
        for word in insults:
            yield Clause(subject, ("are", _DOERS.get(word, word)), stance, "epithet", last_resort=True)


def _of_its_people(text: str, number: str, hostile: bool) -> str:
    """What is said of a creed or a country, if it is an attack on its people. What a state does is not."""
    for pattern, wording in word_lists("stand_ins.toml")["rewordings"].items():
        if found := re.match(pattern, text):
            text = found.expand(wording) + text[found.end() :]
            break
    start = " ".join(text.split()[:6])
    if re.search(r"\b(?:not|no|ideology|country|like|greater)\b", start) or "religion" in text[:80]:
        return text if re.match(r"(?:is not compatible|has no place|does not belong)", text) else ""
    hostile = hostile or is_hostile(start)
    if number == "country":
        is_copular = first_verb(text) in ("is", "are")
        hostile = is_hostile(start, "adjectives", "nouns", "traits") if is_copular else is_hostile(start, "vices")
    return text if hostile else ""


def _lacks_only_are(subject: Subject, words: tuple[str, ...], first: str) -> bool:
    """Headlines and slang leave it out: "Martians taking our jobs", "Martians more likely to steal"."""
    is_opening = subject.lead.count(" ") < 2 or not (subject.lead[-1].isalnum() or subject.lead.endswith(","))
    if subject.number != "plural" or not is_opening or not first:
        return False
    if first.endswith("ing") and base_verb(first) != first:
        return is_hostile(" ".join(words[:8])) or subject.word not in word_lists("subjects.toml")["familiar"]
    is_complement = "ADJ" in lemmas(first) and (is_hostile(first) or words[0] in ("always", "so", "too"))
    return is_complement or bool(re.match(r"(?:more|less) likely|to blame|responsible for|behind ", " ".join(words)))


def _is_lasting(words: tuple[str, ...], hostile: bool) -> bool:
    """Whether a past tense tells what the group is like, and not what once happened to it."""
    if {"always", "never"} & set(words[:2]) or {"our", "us"} & set(words[:4]):
        return True
    complement = first_verb(" ".join(words[1:])) if words[0] == "were" else ""
    if complement in ("born", "made", "meant", "created", "designed", "built", "behind"):
        return True
    return hostile and not is_past_verb(complement)


def _in_the_perfect(words: tuple[str, ...], verb: str) -> tuple[str, ...]:
    """ "Stole the land" becomes "have stolen the land", which can be negated and asked like any other claim."""
    if verb == "were":
        return words
    at = words.index(verb)
    adverbs, rest = words[:at], words[at + 1 :]
    if verb == "did" and is_base_verb(main := first_verb(" ".join(rest))):
        return _in_the_perfect((*adverbs, *rest), main)
    return ("have", *adverbs, participle(verb), *rest)


def _predicate_words(text: str, subject: Subject) -> tuple[str, ...]:
    """The clause without emphasis and padding, in the plural."""
    if re.match(r"\w+ not (?:just|simply|merely|necessarily)\b", text):
        return ()
    text = re.sub(r'" ((?:\w+ ){1,3})"', r"\1", text)
    text = re.sub(r"\b(?:anything but|far from|the opposite of|nowhere near)\b", "not", text)
    words = phrase_pattern("wording.toml", "padding").sub("", text).split()
    fillers = word_lists("wording.toml")["fillers"]
    # "Are fucking goats" loses its verb with the emphasis, but "keep fucking up" must not.
    kept = (w for w, after in zip(words, [*words[1:], ""], strict=False) if w.lower() not in fillers or after == "up")
    text = _BETWEEN_COMMAS.sub("", " ".join(kept))
    if subject.number != "plural" and len(subject.groups) == 1:
        words = [
            (_THEIR if subject.number == "singular" else {"its": "their"}).get(word, word) for word in text.split()
        ]
        starts = {"", "they", "and", "but", ",", *word_lists("subjects.toml")["adverbs"]}
        pairs = zip(["", *words], words, strict=False)
        text = " ".join((previous in starts and plural_verb(word)) or word for previous, word in pairs)
    if subject.pointer == "you":
        text = re.sub(r"\byour(selves)?\b", lambda own: "themselves" if own[1] else "their", text)
    text = re.sub(r"^(?:all )?(?:do )?(?:(?:tend|seem|appear) to be|be(?= \w))", "are", text)
    if subject.pointer in ("these", "them", "you") or re.match(r"is (?:all|so|not|always)\b", text):
        text = re.sub(r"^is\b", "are", text)
    text = re.sub(r"^(?:would be|could be|are) (?:this|that)(?= \w+(?:$| [^\w\s]))", "are", text)
    text = re.sub(r"^(?:got(?= (?:no|to|an?|another|nothing)\b)|has(?= no\b))", "have", text)
    text = re.sub(r"^only are\b", "are only", text)
    text = re.sub(r"^are to(?= \w+ to )", "are too", text)
    text = re.sub(r"^going to\b", "will", text)
    return tuple(text.split()[:30])
