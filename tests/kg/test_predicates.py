"""The rules that read a parse, on parses stated here, so that they hold whatever a live parser does."""

import pytest
from spacy.lang.en import English
from spacy.tokens import Doc

from kg import Claim, Lexicon
from kg.claims.cuts import shorter_phrases
from kg.claims.polish import polish
from kg.claims.predicates import read_phrases

VOCAB, LEXICON = English().vocab, Lexicon.load()
POS = {"V": "VERB", "N": "NOUN", "J": "ADJ", "R": "ADV", "I": "ADP", "D": "DET", "P": "PRON", "C": "CCONJ", "M": "AUX"}


def parsed(parse):
    """`parse` is the clause after "They" (token 0), as word/tag/dependency/head."""
    words, tags, deps, heads = zip(*(token.split("/") for token in parse.split()), strict=True)
    root = deps.index("ROOT") + 1
    return Doc(
        VOCAB,
        ["They", *words],
        tags=["PRP", *tags],
        pos=["PRON", *(POS.get(tag[0], "PUNCT") for tag in tags)],
        deps=["nsubj", *deps],
        heads=[root, *map(int, heads)],
    )


def read(parse):
    found = []
    for phrase in read_phrases(parsed(parse)):
        said = phrase if isinstance(phrase, str) else polish(phrase, False, LEXICON)
        found.append(said if isinstance(said, str) else Claim("", *said[:2], phrase.negated).attribute)
    return found


@pytest.mark.parametrize(
    ("parse", "attributes"),
    [
        ("are/VBP/ROOT/1 loud/JJ/acomp/1 and/CC/cc/2 rude/JJ/conj/2", ["are loud", "are rude"]),
        (
            "are/VBP/ROOT/1 good/JJ/acomp/1 at/IN/prep/2 maths/NN/pobj/3 and/CC/cc/4 physics/NN/conj/4",
            ["are good at maths and physics"],
        ),
        ("exploit/VBP/ROOT/1 and/CC/cc/1 abuse/VBP/conj/1 workers/NNS/dobj/3", ["exploit workers", "abuse workers"]),
        ("can/MD/aux/3 not/RB/neg/3 read/VB/ROOT/3 or/CC/cc/3 write/VB/conj/3", ["cannot read", "cannot write"]),
        ("are/VBP/ROOT/1 thieves/NNS/attr/1 deport/VB/conj/1 them/PRP/dobj/3", ["are thieves"]),
        (
            "have/VBP/aux/2 ruined/VBN/ROOT/2 towns/NNS/dobj/2 and/CC/cc/2 stole/VBD/conj/2 land/NN/dobj/5",
            ["have ruined towns", "have stolen land"],
        ),
        (
            "are/VBP/ROOT/1 capable/JJ/acomp/1 of/IN/prep/2 theft/NN/pobj/3 ,/,/punct/1 assault/VB/conj/1 "
            ",/,/punct/6 and/CC/cc/6 murder/NN/conj/6",
            ["are capable of theft"],
        ),
        ("hate/VBP/ROOT/1 krauts/NNS/dobj/1", ["hate Germans"]),
    ],
)
def test_a_parse_gives_its_attributes(parse, attributes):
    assert read(parse) == attributes


@pytest.mark.parametrize(
    ("parse", "reason"),
    [
        ("adopt/VBP/ROOT/1", "incomplete"),
        ("are/VBP/ROOT/1 as/RB/advmod/3 loud/JJ/acomp/1", "incomplete"),
        ("are/VBP/ROOT/1 complicit/JJ/acomp/1 in/IN/prep/2", "incomplete"),
        ("hate/VBP/ROOT/1 him/PRP/dobj/1", "points_outside"),
        ("vote/VBP/ROOT/1 tomorrow/NN/npadvmod/1", "event"),
        ("are/VBP/ROOT/1 right/JJ/acomp/1", "says_nothing"),
        ("own/VBP/csubj/3 land/NN/dobj/1 is/VBZ/ROOT/3 news/NN/attr/3", "run_on"),
        ("spread/VBP/ROOT/1 faggotry/NN/dobj/1", "holds_a_slur"),
        ("sell/VBP/ROOT/1 " + "old/JJ/amod/15 " * 13 + "cars/NNS/dobj/1", "too_long"),
    ],
)
def test_a_refused_phrase_gives_its_reason(parse, reason):
    assert read(parse) == [reason]


@pytest.mark.parametrize(
    ("parse", "cuts"),
    [
        ("rig/VBP/ROOT/1 elections/NNS/dobj/1 with/IN/prep/1 this/DT/det/5 trick/NN/pobj/3", ["elections"]),
        ("are/VBP/ROOT/1 unnatural/JJ/acomp/1 albeit/RB/advmod/4 fun/JJ/conj/2", ["unnatural"]),
        ("are/VBP/ROOT/1 bad/JJ/acomp/1 at/IN/prep/2 chess/NN/pobj/3", []),
        ("do/VBP/aux/3 not/RB/neg/3 steal/VB/ROOT/3 food/NN/dobj/3 from/IN/prep/3 friends/NNS/pobj/5", []),
    ],
)
def test_a_phrase_is_cut_only_where_its_claim_stays_the_same(parse, cuts):
    (phrase,) = read_phrases(parsed(parse))
    assert [" ".join(token.text for token in cut.rest) for cut in shorter_phrases(phrase)] == cuts
