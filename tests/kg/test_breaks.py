import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg import Lexicon
from kg.claims import Extractor
from kg.claims.breaks import with_breaks
from kg.resources import data_lines

RUN_ON = "it was raining all night I am so tired of this town"


def test_missing_stops_are_put_back():
    assert with_breaks(RUN_ON) == "it was raining all night ; I am so tired of this town"


def test_a_writer_who_punctuates_is_taken_at_their_word():
    assert with_breaks(f"{RUN_ON} .") == f"{RUN_ON} ."


@given(st.lists(st.sampled_from([*RUN_ON.split(), ",", "'s", "é"]), max_size=40).map(" ".join))
def test_only_breaks_are_added(plain):
    assert with_breaks(plain).replace("; ", "") == plain


def test_no_weight_names_a_group():
    lexicon = Lexicon.load()
    assert [line for line in data_lines("breaks.tsv") if lexicon.may_mention(line.split("\t")[0])] == []


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("my friends say i am rude i have always hated vegans", ["Vegans are detestable."]),
        ("stop saying vegans are smug it is rude and you know it", []),
    ],
)
def test_a_cue_of_stance_reaches_as_far_as_its_own_clause(text, sentences):
    assert [claim.said_of(claim.group) for claim in Extractor()(text) if claim.supports] == sentences
