"""What a token does in its clause, by its parse and by the dictionary where a small parser errs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kg.claims.english import is_adverb, is_base_verb, is_past_verb
from kg.english import lemmas
from kg.words import word_lists

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

FINITE = ("VBZ", "VBP", "VBD", "MD")
NEGATIONS = ("not", "never")


def starts_clause(token: "Token") -> bool:
    """Whether the subject of another finite verb begins here."""
    if token.lower_ in word_lists("predicates.toml")["subjects"] - {"there"}:
        return True
    if token.lower_ in ("it", "that", "this", "you", "there") and word_at(token.doc, token.i + 1) in (
        "is",
        "are",
        "was",
    ):
        return True
    subjects = (
        word
        for word in (token, *token.ancestors)
        if word.left_edge == token and word.dep_ in ("nsubj", "nsubjpass", "expl") and word.head.i > word.i
    )
    return any(verb.tag_ in FINITE for subject in subjects for verb in (subject.head, *subject.head.lefts))


def starts_verb(token: "Token") -> bool:
    doc = token.doc
    while token.i + 1 < len(doc) and (is_adverbial(token) or token.lower_ == "never"):
        token = doc[token.i + 1]
    if token.lower_ in word_lists("subjects.toml")["auxiliaries"]:
        return True
    takes_object = token.i + 1 < len(doc) and doc[token.i + 1].pos_ in ("DET", "PRON") and token.pos_ != "ADJ"
    after_bare_verb = doc[token.i - 2].lower_ in word_lists("predicates.toml")["intransitive"]
    is_verb = token.pos_ == "VERB" or takes_object or after_bare_verb or set(lemmas(token.lower_)) == {"VERB"}
    return is_verb and is_base_verb(token.lower_)


def is_adverbial(token: "Token") -> bool:
    word = token.lower_
    listed = word in word_lists("subjects.toml")["adverbs"] and word not in ("not", "never", "no", "all")
    return listed or (word.endswith("ly") and not is_base_verb(word) and (token.pos_ == "ADV" or is_adverb(word)))


def is_predicative(token: "Token") -> bool:
    return token.pos_ == "ADJ" and token.dep_ != "amod"


def is_relative(pronoun: "Token") -> bool:
    """ "Everything they touch"."""
    return (pronoun.head.dep_ == "relcl" and pronoun.head.pos_ == "VERB") or word_at(pronoun.doc, pronoun.i - 1) in (
        "everything",
        "anything",
        "everywhere",
    )


def is_floating(doc: "Doc", index: int) -> bool:
    """The "all" of "are all lazy" and the "pretty" of "are pretty lazy"."""
    if word_at(doc, index) == "pretty":
        return index + 1 < len(doc) and doc[index + 1].pos_ in ("ADJ", "ADV", "VERB")
    return word_at(doc, index) == "all" and word_at(doc, index + 1) not in ("about", "over", "the", "talk", "")


def grades(doc: "Doc", index: int) -> bool:
    """The "so" of "talk so fast"."""
    return index + 1 < len(doc) and doc[index + 1].pos_ in ("ADJ", "ADV") and not starts_clause(doc[index + 1])


def supports_verb(doc: "Doc", index: int) -> bool:
    following = word_at(doc, index + 1)
    is_verb = is_base_verb(following) and following not in ("well", "good", "better", "crime", "magic", "shit")
    return following in word_lists("subjects.toml")["adverbs"] or is_verb or following.endswith("ly")


def is_perfect(doc: "Doc", index: int) -> bool:
    later: Sequence[Token] = [
        t for t in doc[index + 1 : index + 4] if not is_adverbial(t) and t.lower_ not in NEGATIONS
    ]
    return (
        bool(later)
        and (
            later[0].tag_ in ("VBN", "VBD") or (is_past_verb(later[0].lower_) and "ADJ" not in lemmas(later[0].lower_))
        )
        and later[0].dep_ != "amod"
    )


def word_at(doc: "Doc", index: int) -> str:
    return doc[index].lower_ if index < len(doc) else ""
