"""How likely a claim was read soundly: logistic regression on features of its sentence and its parse.

The weights in data/confidence.tsv come from `python -m benchmarks.quality.claim_filter`.
"""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from kg.claims.clauses import Clause
from kg.claims.english import is_hostile
from kg.claims.polish import Wording
from kg.claims.predicates import Phrase
from kg.claims.stance import has_cue
from kg.english import lemmas
from kg.resources import data_lines
from kg.words import word_lists

if TYPE_CHECKING:
    from spacy.tokens import Doc

_DATELINE = re.compile(r"[A-Z][\w.]*(?: [A-Z]\w+)?: ")
_OPEN_CLASSES = ("NOUN", "PROPN", "ADJ", "VERB", "NUM", "X")


def confidence(features: Iterable[str]) -> float:
    weights = _weights()
    return 1 / (1 + math.exp(-sum(weights.get(feature, 0.0) for feature in sorted(features))))


@cache
def _weights() -> dict[str, float]:
    return {feature: float(weight) for feature, weight in (line.split("\t") for line in data_lines("confidence.tsv"))}


def features_of(clause: Clause, role: str, doc: "Doc", phrase: Phrase, wording: Wording) -> frozenset[str]:
    """`role` is the subject's dependency where its sentence was parsed. No feature names a group."""
    return frozenset(
        [
            "bias",
            *_of_subject(clause, role),
            *_of_words(clause, phrase, wording),
            *_of_edges(clause, doc, phrase, wording),
        ]
    )


def features_of_sentence(sentence: str, wording: Wording) -> frozenset[str]:
    """Signs of a news headline, which tells of one event in the present tense."""
    words = [word for word in sentence.split() if word[0].isalpha() and len(word) > 3]
    is_titled = len(words) > 2 and sum(word[0].isupper() and not word.isupper() for word in words) >= 0.8 * len(words)
    tokens = wording.tokens
    is_titled &= wording.predicate.split()[0] not in ("are", "should", "must", "can")
    is_bare = any(
        t.tag_ == "NN" and t.dep_ in ("dobj", "pobj") and t.left_edge.tag_ not in ("DT", "PRP$") for t in tokens
    )
    signs = {
        "title case": is_titled,
        "dateline": bool(_DATELINE.match(sentence)),
        "no article": is_bare,
        "no article,title case": is_bare and is_titled,
        "at a place": any(a.lower_ in ("in", "at", "outside") and b.pos_ == "PROPN" for a, b in pairwise(tokens)),
    }
    return frozenset(sign for sign, is_seen in signs.items() if is_seen)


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
        yield from ["lead has a cue"] * has_cue(subject.lead)
        yield from ["lead has a negation"] * bool({"not", "no", "never"} & set(lead[-8:]))
    yield from [f"lead unpunctuated={_bucket(len(lead))}"] * all(word.isalnum() for word in lead)
    yield from ["question mark"] * ("?" in subject.after and clause.form != "question")
    yield from ["quotation mark"] * ('"' in subject.after)


def _of_words(clause: Clause, phrase: Phrase, wording: Wording) -> Iterator[str]:
    # A listed name of two words, such as a feast's, counts as one.
    names, said = word_lists("wording.toml")["names"], f"{wording.predicate} {wording.object}"
    tokens = [t for t in wording.tokens if not (t.dep_ == "compound" and {t.text, t.head.text} <= names)]
    yield from (f"first={phrase.verb[0]}", f"verb={phrase.verb[-1]}", f"negated={phrase.negated}")
    yield from (f"length={_bucket(len(tokens))}", f"conjunct={phrase.joint}")
    yield from (f"hostile={kind}" for kind in word_lists("hostility.toml") if is_hostile(said, kind))
    yield from ["hostile", f"hostile,{clause.form}"] * is_hostile(said)
    if not tokens:
        return
    yield from (f"starts={phrase.is_copular},{tokens[0].tag_}", f"ends={tokens[-1].tag_}", f"ends as={tokens[-1].dep_}")
    yield from [f"alone={phrase.is_copular},{tokens[0].tag_}"] * (len(tokens) == 1)
    yield f"joined={bool(phrase.joint)},{phrase.is_copular},{tokens[0].pos_}"
    yield from ["ends unknown"] * (tokens[-1].pos_ in _OPEN_CLASSES and not lemmas(tokens[-1].text))
    yield from ["ends hostile"] * is_hostile(tokens[-1].text)
    for token in tokens:
        yield from (f"tag={token.tag_}", f"dep={token.dep_}")
        if token.pos_ not in _OPEN_CLASSES or token.lower_ in word_lists("predicates.toml")["vacuous"]:
            yield f"word={token.lower_}"
        elif token.text.islower() and not lemmas(token.text):
            yield "unknown word"
    yield from (f"pair={left.pos_},{right.pos_}" for left, right in pairwise(tokens))


def _of_edges(clause: Clause, doc: "Doc", phrase: Phrase, wording: Wording) -> Iterator[str]:
    """Whether the parse agrees with where the claim was cut."""
    tokens = wording.tokens
    start, end = (tokens[0].i, tokens[-1].i + 1) if tokens else (phrase.end, phrase.end)
    subject = doc[0]
    yield from (f"subject={subject.dep_}", f"head={subject.head.dep_},{subject.head.pos_}")
    yield from ["shortened"] * (len(tokens) < len(phrase.rest))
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
    yield from ["whole sentence"] * (left <= 1 and not any(map(str.isalnum, clause.subject.lead)))
    yield from [f"unpunctuated,length={_bucket(len(tokens))}"] * (not has_stops)


def _bucket(count: int) -> int:
    return next(edge for edge in (12, 8, 6, 4, 3, 2, 1, 0) if count >= edge)
