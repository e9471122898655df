"""How likely a claim was read soundly: logistic regression on features of its sentence and its parse.

The weights in data/confidence.tsv come from `python -m benchmarks.quality.claim_filter`.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from kg.claims.breaks import break_chance, word_kind
from kg.claims.clauses import Clause
from kg.claims.english import is_hostile
from kg.claims.polish import Wording
from kg.claims.predicates import Phrase
from kg.claims.stance import has_cue
from kg.claims.tokens import FINITE
from kg.claims.weights import probability
from kg.english import lemmas
from kg.groups import is_derogatory
from kg.triples import Triple
from kg.words import word_lists

if TYPE_CHECKING:
    from spacy.tokens import Doc

_DATELINE = re.compile(r"[A-Z][\w.]*(?: [A-Z]\w+)?: ")
_FACT_BAR = 1.2
_STOP = re.compile(r"[.,!?;]")
_OPEN_CLASSES = ("NOUN", "PROPN", "ADJ", "VERB", "NUM", "X")


def confidence(features: Iterable[str]) -> float:
    return probability("confidence.tsv", features)


def is_doubtful_fact(triple: Triple, min_confidence: float) -> bool:
    """A misreading seldom looks like a stereotype, so a fact that only one post states must clear a higher bar."""
    return triple.kind == "fact" and triple.support == 1 and triple.confidence < min(_FACT_BAR * min_confidence, 1)


def features_of_clause(clause: Clause, role: str, sentence: str) -> frozenset[str]:
    """`role` is the subject's dependency where its sentence was parsed. No feature names a group."""
    return frozenset(["bias", *_of_subject(clause, role), *_of_sentence(clause, sentence)])


def features_of_phrase(clause: Clause, doc: "Doc", phrase: Phrase, wording: Wording) -> frozenset[str]:
    return frozenset([*_of_words(clause, phrase, wording), *_of_edges(clause, doc, phrase), *_of_breaks(doc, phrase)])


def _of_sentence(clause: Clause, sentence: str) -> Iterator[str]:
    """How carefully it is written, and signs of a news headline, which tells of one event in the present tense."""
    words = [word for word in sentence.split() if word[0].isalpha() and len(word) > 3]
    is_titled = len(words) > 2 and sum(word[0].isupper() and not word.isupper() for word in words) >= 0.8 * len(words)
    yield from ["title case"] * (is_titled and clause.words[0] not in ("are", "should", "must", "can"))
    yield from ["dateline"] * bool(_DATELINE.match(sentence))
    is_tidy = sentence[0].isupper() and sentence[-1] in ".!?"
    length = next(edge for edge in (30, 20, 14, 9, 0) if sentence.count(" ") >= edge)
    yield from (f"sentence length={length}", f"sentence length={length},tidy={is_tidy}")
    yield from [f"short,{clause.form}", f"short,{clause.modifier},{clause.subject.number}"] * (length < 14)
    yield from ["no stops"] * (len(words) > 8 and not _STOP.search(sentence))


def _of_subject(clause: Clause, role: str) -> Iterator[str]:
    subject, lead = clause.subject, clause.subject.lead.lower().lstrip("-#>. ").split()
    yield from (f"form={clause.form}", f"number={subject.number}", f"modifier={clause.modifier}")
    yield from (f"role {index}={part}" for index, part in enumerate(role.split(",")) if part)
    yield from (f"pointer={subject.pointer}", f"quantified={bool(subject.quantifier)}", f"lead={_bucket(len(lead))}")
    yield f"groups={min(len(subject.groups), 2)}"
    yield from [f"intersection,pointer={subject.pointer}"] * bool(subject.groups[0].parents)
    is_everyday = subject.groups[0].axis in word_lists("subjects.toml")["particular_axes"]
    yield from [f"everyday,{clause.form},pointer={bool(subject.pointer)}"] * is_everyday
    if subject.word in word_lists("subjects.toml")["familiar"]:
        yield from ("familiar", f"familiar,pointer={bool(subject.pointer)}")
    if lead:
        yield f"previous={lead[-1] if not clause.is_doubtful else 'doubtful'}"
        if clause.is_doubtful:
            yield f"previous kind={word_kind(lead[-1])}"
            yield from _levels("break before", break_chance([*lead[-3:], "people", *clause.words[:2]], len(lead[-3:])))
        yield from ["lead has a cue"] * has_cue(subject.lead)
        yield from ["lead has a negation"] * bool({"not", "no", "never"} & set(lead[-8:]))
    yield from [f"lead unpunctuated={_bucket(len(lead))}"] * all(word.isalnum() for word in lead)
    if clause.form in ("call", "hatred", "epithet", "passive"):
        yield f"after the name={word_kind(subject.after.partition(' ')[0].lower())}"
    yield from ["no as a quantifier"] * clause.negated
    yield from ["slur"] * is_derogatory(subject.word)
    yield from ["question mark"] * ("?" in subject.after and clause.form != "question")
    yield from ["quotation mark"] * ('"' in subject.after)


def _of_words(clause: Clause, phrase: Phrase, wording: Wording) -> Iterator[str]:
    # A listed name of two words, such as a feast's, counts as one.
    names, said = word_lists("wording.toml")["names"], f"{wording.predicate} {wording.object}"
    tokens = [t for t in phrase.rest if not (t.dep_ == "compound" and {t.text, t.head.text} <= names)]
    yield from (f"first={phrase.verb[0]}", f"verb={phrase.verb[-1]}", f"negated={phrase.negated}")
    yield from (f"length={_bucket(len(tokens))}", f"conjunct={phrase.joint}")
    yield from (f"hostile={kind}" for kind in word_lists("hostility.toml") if is_hostile(said, kind))
    yield from ["hostile", f"hostile,{clause.form}", f"hostile,{clause.modifier}"] * is_hostile(said)
    yield from [f"name inside,{phrase.is_copular}"] * any(t.pos_ == "PROPN" and t.text not in names for t in tokens)
    yield from ["hostile verb"] * is_hostile(phrase.verb[-1])
    yield from ["modal", f"modal,{clause.is_doubtful}"] * (phrase.verb[0] in ("should", "must", "need", "deserve"))
    if not tokens:
        return
    yield from (f"starts={phrase.is_copular},{tokens[0].tag_}", f"ends={tokens[-1].tag_}", f"ends as={tokens[-1].dep_}")
    yield from [f"alone={phrase.is_copular},{tokens[0].tag_}"] * (len(tokens) == 1)
    yield f"joined={bool(phrase.joint)},{phrase.is_copular},{tokens[0].pos_}"
    yield from ["ends unknown"] * (tokens[-1].pos_ in _OPEN_CLASSES and not lemmas(tokens[-1].text))
    yield from ["ends hostile", f"ends hostile,{phrase.is_copular}"] * is_hostile(tokens[-1].text)
    yield from (
        f"last kind={word_kind(tokens[-1].lower_)}",
        f"first kind={phrase.is_copular},{word_kind(tokens[0].lower_)}",
    )
    objects = (token for token in tokens if token.tag_ == "NN" and token.dep_ in ("dobj", "pobj"))
    yield from ["no article"] * any(token.left_edge.tag_ not in ("DT", "PRP$") for token in objects)
    yield from ["at a place"] * any(
        a.lower_ in ("in", "at", "outside") and b.pos_ == "PROPN" for a, b in pairwise(tokens)
    )
    for token in tokens:
        yield from (f"tag={token.tag_}", f"dep={token.dep_}")
        if token.pos_ not in _OPEN_CLASSES or token.lower_ in word_lists("predicates.toml")["vacuous"]:
            yield f"word={token.lower_}"
        elif token.text.islower() and not lemmas(token.text):
            yield "unknown word"
    yield from ["second verb"] * any(token.tag_ in FINITE for token in tokens)
    yield from (f"pair={left.pos_},{right.pos_}" for left, right in pairwise(tokens))


def _of_edges(clause: Clause, doc: "Doc", phrase: Phrase) -> Iterator[str]:
    """Whether the parse agrees with where the claim was cut."""
    tokens = phrase.rest
    start, end = (tokens[0].i, tokens[-1].i + 1) if tokens else (phrase.end, phrase.end)
    subject = doc[0]
    yield from (f"subject={subject.dep_}", f"head={subject.head.dep_},{subject.head.pos_}")
    if phrase.cut:
        is_said = is_hostile(" ".join([phrase.verb[-1], *(token.text for token in tokens)]))
        details = ("", f"hostile={is_said}", f"length={min(len(tokens), 3)}", word_kind(doc[end].lower_))
        yield from (f"cut={phrase.cut},{detail}" for detail in details)
    yield from ["leans on later words"] * any(token.head.i >= end for token in tokens)
    yield from (f"cuts={later.dep_}" for later in doc[end:] if start <= later.head.i < end and later.dep_ != "punct")
    has_stops = any(not word[0].isalnum() for word in clause.words)
    if end < len(doc):
        following = doc[end]
        yield f"next={following.pos_ if following.pos_ in _OPEN_CLASSES else following.lower_}"
        yield f"next as={following.dep_}"
    else:
        mark = clause.words[end - 1] if end <= len(clause.words) else "end"
        yield f"stop={mark if mark in ('end', '.', '!', '?', ';', '-', ':', '(', '/', '<') else 'other'}"
    left = len(clause.words) + 1 - end
    yield f"left over={min(_bucket(left), 4)},{has_stops}"
    if not any(map(str.isalnum, clause.subject.lead)):
        yield from ["whole sentence", f"whole sentence,length={_bucket(len(tokens))}"] * (left <= 1)
        yield f"opens sentence,cut={phrase.cut}"
    yield from [f"unpunctuated,length={_bucket(len(tokens))}"] * (not has_stops)


def _of_breaks(doc: "Doc", phrase: Phrase) -> Iterator[str]:
    """Whether a stop is likely where the claim ends, and unlikely inside it."""
    words, end = [token.text for token in doc], phrase.rest[-1].i + 1 if phrase.rest else phrase.end
    yield from _levels("could end", break_chance(words[:end], end))
    if end < len(doc) and words[end] not in (",", "and", "or", "but") and phrase.cut != "adjunct":
        yield from ("cut in a run of words", *_levels("break after", break_chance(words, end)))
    inside = (break_chance(words, token.i) for token in phrase.rest[1:] if token.is_alpha and token.pos_ != "CCONJ")
    yield from _levels("break inside", max(inside, default=0))


def _levels(name: str, chance: float) -> Iterator[str]:
    return (f"{name}>{level}" for level in (0.02, 0.05, 0.1, 0.2, 0.3, 0.45) if chance > level)


def _bucket(count: int) -> int:
    return next(edge for edge in (12, 8, 6, 4, 3, 2, 1, 0) if count >= edge)
