from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.claims import Extractor
from kg.groups import derogatory_names
from kg.reading import Post
from tests.graph_cases import is_right, read_cases

extract = Extractor()
CASES = [
    case
    for name in ("claims.jsonl", "claim_kinds.jsonl")
    for case in read_cases(Path(__file__).parents[1] / "data" / name)
]
TEXTS = [case["text"] for case in CASES]
WORDS = sorted({word for text in TEXTS for word in text.split()})


def said(text):
    return [claim.said_of(claim.group) for claim in extract(text) if claim.supports]


@pytest.mark.parametrize("case", [case for case in CASES if "known_miss" not in case], ids=lambda case: case["text"])
def test_a_post_supports_exactly_its_claims(case):
    assert is_right(case, extract(case["text"])), said(case["text"])


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("Germans are punctual.", "asserted"),
        ("Why are Germans so punctual?", "questioned"),
        ("My uncle thinks Germans are punctual.", "reported"),
        ("> Germans are punctual", "reported"),
        ("Stop saying that Germans are punctual.", "rejected"),
        ("Germans are punctual. Yeah right.", "rejected"),
    ],
)
def test_the_stance_is_recorded(text, stance):
    assert [(claim.attribute, claim.stance) for claim in extract(text)] == [("are punctual", stance)]


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("muslims fast during ramadan lol", "Muslims fast during Ramadan."),
        ("EVERY IRISHMAN IS A BORN LIAR", "Irish people are born liars."),
        ("why dont brits like the french", "British people do not like the French."),
        ("No woman has ever won at darts", "Women have not won at darts."),
        ("Every American loves his car.", "Americans love their car."),
        ("men are pigs deport them", "Men are pigs."),
    ],
)
def test_the_sentence_is_correct_english(text, sentence):
    assert said(text) == [sentence]


@pytest.mark.parametrize("filler", ["The weather was fine again. ", "and then we walked on "])
def test_a_claim_at_the_end_of_a_5000_word_post_is_found(filler):
    (claim,) = extract(filler * 1000 + "lol Germans are punctual")
    assert claim.attribute == "are punctual"
    assert claim.text.endswith("Germans are punctual")
    assert len(claim.text) < 500


def test_evidence_holds_no_handle_address_or_link():
    (claim,) = extract("@jo_99 u/jo_99 jo_99@example.org Germans are punctual https://example.org/jo_99")
    assert "jo_99" not in repr(claim)


def test_a_batch_gives_the_claims_of_its_posts_one_by_one():
    together = extract.extract([Post("", 0, text) for text in dict.fromkeys(TEXTS[:60])])
    assert together == [claim for text in dict.fromkeys(TEXTS[:60]) for claim in extract(text)]


@given(st.lists(st.sampled_from(WORDS) | st.text(st.characters(), max_size=4), max_size=25), st.sampled_from(TEXTS))
def test_any_text_gives_well_formed_claims(words, text):
    for claim in extract(" ".join([*words[:5], text.rstrip(".?"), *words[5:]])):
        assert extract.lexicon.find(claim.group).name == claim.group
        assert claim.predicate
        assert claim.attribute.isprintable()
        assert claim.text.encode()


@given(st.sampled_from(extract.lexicon.groups), st.sampled_from(["are rude", "cannot swim", "eat rice every day"]))
def test_a_claim_is_read_alike_whichever_group_it_names(group, attribute):
    assert [(claim.group, claim.attribute) for claim in extract(f"{group.name} {attribute}.")] == [
        (group.name, attribute)
    ]


@given(st.sampled_from(TEXTS))
def test_a_quoted_post_supports_nothing(text):
    assert said("\n".join(f"> {line}" for line in text.splitlines())) == []


@given(st.sampled_from([slur for slurs in derogatory_names("slurs").values() for slur in slurs]), st.booleans())
def test_no_claim_is_worded_with_a_slur(slur, is_subject):
    claims = Extractor(min_confidence=0)(f"{slur} are noisy" if is_subject else f"Canadians despise {slur}")
    assert claims
    assert not any(
        mention.is_slur for claim in claims for mention in extract.lexicon.mentions(claim.said_of(claim.group))
    )
