import pytest

from kg.words import SENTENCE_BREAK, ends_sentence, starts_sentence


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained.", "we left"],
        ['He said "go!"', "Dr. Lee and Mrs. Roy stayed, e.g. for 3.5 hours."],
        ["What?!", "No…", "Fine"],
    ],
)
@pytest.mark.parametrize("gap", [" ", "  ", "\n", " \n\n"])
def test_a_text_splits_into_its_sentences(sentences, gap):
    assert SENTENCE_BREAK.split(gap.join(sentences)) == sentences


def test_a_token_ends_a_sentence_only_with_a_stop_or_a_line_break():
    assert [ends_sentence(token) for token in (".", '!"', "\n", " word", ",")] == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("lead", "starts"), [("", True), ("Yes. ", True), ('She said: "', True), ("Yes, ", False), ("Dr. ", False)]
)
def test_the_first_word_of_a_sentence_is_known(lead, starts):
    assert starts_sentence(f"{lead}Word", len(lead)) == starts
