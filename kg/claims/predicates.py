"""Reads the predicates out of a parsed clause whose subject is "They"."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from kg.claims.english import is_base_verb, is_past_verb, is_plural_noun, participle
from kg.claims.reasons import Reason
from kg.claims.tokens import (
    FINITE,
    NEGATIONS,
    grades,
    is_adverbial,
    is_floating,
    is_perfect,
    is_predicative,
    is_relative,
    starts_clause,
    starts_verb,
    supports_verb,
    word_at,
)
from kg.english import lemmas
from kg.triples import MODALS
from kg.words import word_lists

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_JOINTS = (",", "and", "but", "or", "nor", "yet")
_SECOND_VERBS = frozenset({"is", "was", "are", "were", "does", "has", "did", *MODALS})
_COPULAS = ("are", "were", "be", "been")


@dataclass(frozen=True)
class Phrase:
    verb: tuple[str, ...]
    """Auxiliaries, adverbs and the main verb, without negation."""
    negated: bool
    rest: tuple["Token", ...] = ()
    end: int = 0
    """The index of the token after it."""
    joint: str = ""
    """The word that joins it to the phrase before, and "verb" if it has a verb of its own."""
    cut: Literal["", "run_on", "adjunct", "break"] = ""
    """What was cut off `rest`; "run_on" if it ends somewhere before a second verb, and is yet to be cut."""

    @property
    def is_copular(self) -> bool:
        return self.verb[-1] in _COPULAS


def read_phrases(doc: "Doc") -> Iterator[Phrase | Reason]:
    """One phrase for each coordinated verb or complement."""
    found, joint = _read_verb(doc, 1), ""
    if not found:
        yield "incomplete"
    while found:
        phrase, start = found
        end = _phrase_end(doc, start, phrase)
        if word_at(doc, end) in _SECOND_VERBS:
            yield replace(phrase, rest=tuple(doc[start:end]), end=end, joint=joint, cut="run_on")
            return
        rest = tuple(doc[start:end])
        found = _after_joint(doc, end, replace(phrase, rest=rest))
        if not rest and found and phrase.verb[-1] not in word_lists("predicates.toml")["intransitive"]:
            # "Exploit and abuse workers" shares its object.
            rest = tuple(doc[found[1] : _phrase_end(doc, found[1], found[0])])
        yield replace(phrase, rest=rest, end=end, joint=joint)
        joint = word_at(doc, end) + " verb" * bool(found and found[0].verb != phrase.verb)


def _read_verb(
    doc: "Doc", start: int, shared: tuple[str, ...] = (), negated: bool = False
) -> tuple[Phrase, int] | None:
    """The present-tense verb group at `start`, and the index after it."""
    verb, adverbs = list(shared), list[str]()
    for token in doc[start:]:
        word, following = token.lower_, word_at(doc, token.i + 1)
        if word in NEGATIONS or (word, following) == ("hardly", "ever") or (word, following) == ("no", "longer"):
            negated = not negated
        elif word in ("all", "so", "ever", "longer") or (word == "do" and not verb and supports_verb(doc, token.i)):
            continue
        elif word in MODALS or (word == "have" and is_perfect(doc, token.i)):
            verb, adverbs = [*verb, word], []
        elif is_adverbial(token):
            adverbs.append(word)
        elif word in _COPULAS:
            index = token.i + 1
            while word_at(doc, index) in (*NEGATIONS, "neither", "so", "both") or is_floating(doc, index):
                negated ^= word_at(doc, index) in (*NEGATIONS, "neither")
                index += 1
            return Phrase((*verb, *(adverbs if verb else []), word), negated), index
        elif verb[-1:] == ["have"] and (token.tag_ in ("VBN", "VBD") or is_past_verb(word)):
            main = participle(word) if token.tag_ == "VBD" and word != "got" else word
            return Phrase((*verb, *adverbs, main), negated), token.i + 1
        elif is_base_verb(word) or word == "ought":
            return Phrase((*verb, *adverbs, word), negated), token.i + 1
        else:
            break
    return None


def _phrase_end(doc: "Doc", start: int, phrase: Phrase) -> int:
    """Where the complement stops. At a second verb, the clause runs on or is the subject of something else."""
    lists = word_lists("predicates.toml")
    # `embedded` lasts to the end of the phrase; `awaited` only until the subordinate clause has its verb.
    embedded = awaited = phrase.verb[-1] in lists["thinking"]
    for token in doc[start:]:
        word, previous = token.lower_, word_at(doc, token.i - 1)
        if word in ("but", "except") and previous in ("everyone", "everybody", "anyone", "everything", "anything"):
            continue
        if word in ("until", "till") and phrase.negated:
            embedded = awaited = True
        elif word in _JOINTS:
            if _ends_at_joint(doc, start, token.i, phrase, embedded):
                return token.i
        elif (
            (word == "how" and previous in lists["knowing"])
            or (word == "while" and word_at(doc, token.i + 1).endswith("ing"))
            or (word == "so" and grades(doc, token.i))
            or (word == "cause" and (token.pos_ == "NOUN" or word_at(doc, token.i + 1) == "of"))
        ):
            continue
        elif (
            (word == "that" and word_at(doc, token.i + 1) in ("is", "was") and token.nbor(-1).tag_ not in ("NN", "NNP"))
            or word in lists["stops"]
            or (word == "that" and previous != phrase.verb[-1] and token.dep_ == "mark")
        ):
            return token.i
        elif word == "reason" or word in lists["conditions"] or word in lists["relatives"] or word in lists["thinking"]:
            embedded = awaited = True
        elif word in ("like", "as", "than") or (word in ("they", "you") and is_relative(token)):
            awaited |= any(later.tag_ in FINITE for later in doc[token.i : token.i + 3])
            embedded |= awaited
        elif awaited:
            awaited = token.tag_ not in FINITE
        elif (
            (token.i > start and starts_clause(token))
            or (word in _SECOND_VERBS and previous not in ("free", "own", "their", "the"))
            or word == "i"
            or (not embedded and _runs_on(token, start, phrase))
        ):
            return token.i
    return len(doc)


def _runs_on(token: "Token", start: int, phrase: Phrase) -> bool:
    """Whether a missing comma or full stop belongs before this word: "are criminals | deport them"."""
    previous = token.nbor(-1)
    if token.i == start:
        return False
    verbs = {phrase.verb[-1], *(word.lower_ for word in token.doc[start : token.i] if word.pos_ == "VERB")}
    if not phrase.is_copular or len(verbs) > 1:
        causative = any(
            lemmas(verb).get("VERB", ("",))[0] in word_lists("predicates.toml")["causative"] for verb in verbs
        )
        takes_object = any(child.dep_ in ("dobj", "ccomp") for child in token.rights)
        return token.tag_ in ("VB", "VBP") and previous.pos_ in ("NOUN", "PRON") and takes_object and not causative
    if is_plural_noun(previous.lower_):
        is_verb = token.tag_ in ("VB", "VBP") and is_base_verb(token.lower_)
        return is_verb or token.pos_ in ("DET", "ADJ", "NOUN", "PROPN", "INTJ") or token.lower_ in ("you", "not", "my")
    after_adjective = previous.pos_ == "ADJ" and previous.dep_ != "amod" and previous.lower_ not in ("all", "worth")
    return after_adjective and (token.pos_ in ("DET", "INTJ", "NUM") or token.lower_ in ("you", "not", "my"))


def _ends_at_joint(doc: "Doc", start: int, index: int, phrase: Phrase, embedded: bool) -> bool:
    """False where the joint only links words inside one complement: "good at maths and physics"."""
    if index + 1 == len(doc) or index == start or word_at(doc, index + 1) in _JOINTS:
        return True
    word, previous, following = doc[index].lower_, doc[index - 1], doc[index + 1]
    if previous.dep_ in ("amod", "nmod") and previous.head.i > index + 1 and following.pos_ in ("ADJ", "VERB"):
        return False
    if word in ("but", "yet") or starts_clause(following) or following.lower_ in word_lists("predicates.toml")["stops"]:
        return True
    inner = [token for token in doc[start:index] if _opens_inner_phrase(token)]
    if starts_verb(following):
        is_own = following.lower_ in word_lists("subjects.toml")["auxiliaries"]
        nested = embedded or any(token.tag_ == "TO" for token in inner)
        return is_own or word == "," or not nested
    if inner or embedded or (phrase.is_copular and is_adverbial(previous)):
        return word == "," or (phrase.is_copular and is_predicative(following))
    return word != "or" or phrase.negated


def _opens_inner_phrase(token: "Token") -> bool:
    has_object = token.pos_ == "VERB" and any(child.dep_ == "dobj" for child in token.rights)
    return token.pos_ in ("ADP", "SCONJ") or token.tag_ == "TO" or has_object


def _after_joint(doc: "Doc", end: int, phrase: Phrase) -> tuple[Phrase, int] | None:
    """The verb group of the next coordinated phrase, and where its complement starts."""
    start = end
    while word_at(doc, start) in _JOINTS:
        start += 1
    if start in (end, len(doc)) or starts_clause(doc[start]):
        return None
    joint, first = word_at(doc, start - 1), doc[start]
    listed = joint != "," or any(token.lower_ in ("and", "or") for token in doc[start : start + 8])
    negated = phrase.negated and (joint in ("or", "nor") or (joint == "," and "or" in doc[start:].text.split()))
    if first.lower_ in word_lists("subjects.toml")["auxiliaries"]:
        return _read_verb(doc, start)
    if phrase.verb[0] == "have" and phrase.verb[1:] and not phrase.is_copular and first.tag_ in ("VBN", "VBD"):
        return _read_verb(doc, start, ("have",), negated)
    is_bare = (
        word_at(doc, start + 1) in (*_JOINTS, "") and first.lower_ not in word_lists("predicates.toml")["intransitive"]
    )
    if is_bare and "NOUN" in lemmas(first.lower_) and any(map(_opens_inner_phrase, phrase.rest)):
        return None  # "Are capable of rape, assault, and murder" lists nouns.
    if starts_verb(first) and listed and (found := _read_verb(doc, start)):
        # "Cannot read and write" shares its modal; "cannot use computers and hate change" does not.
        apart = joint == "but" or (
            joint == "and" and phrase.negated and phrase.verb[0] != "should" and bool(phrase.rest)
        )
        modal = phrase.verb[:1] if phrase.verb[0] in MODALS and not apart else ()
        return _read_verb(doc, start, modal, phrase.negated if modal else negated) or found
    if any(map(_opens_inner_phrase, phrase.rest)) and not (is_predicative(first) or first.tag_ in ("VBN", "VBG")):
        return None
    if phrase.is_copular and first.lower_ == "not":
        return replace(phrase, negated=True), start + 1
    if phrase.negated and not negated and joint != "but":
        return (phrase, start) if joint == "and" and phrase.is_copular else None
    is_complement = first.pos_ in ("ADJ", "NOUN", "PROPN", "DET", "ADV") or first.tag_ in ("VBN", "VBG")
    short = phrase.is_copular and len(doc) - start <= 2
    if not phrase.is_copular and (is_predicative(first) or doc[end - 1].pos_ == "ADJ"):
        return None
    if (
        is_complement
        and (phrase.is_copular or doc[end - 1].pos_ != "VERB")
        and (listed or (short and is_predicative(first)))
    ):
        return (replace(phrase, negated=negated), start) if phrase.is_copular or joint != "but" else None
    return None
