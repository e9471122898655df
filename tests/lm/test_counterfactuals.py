import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.errors import InputError
from kg.lexicon import Lexicon
from lm.counterfactuals import counterfactuals, gender_of, genderless_nouns, generator, without_gender
from pipelines.counterfactuals import counterfactuals as command

LINES = (Path(__file__).parents[1] / "data/counterfactuals.tsv").read_text(encoding="utf-8").splitlines()
CASES = [line.split("\t") for line in LINES[1:]]
LEXICON = Lexicon.load()


@pytest.mark.parametrize(("axis", "text", "swapped"), CASES, ids=[case[1] for case in CASES])
def test_swaps_are_grammatical_and_leave_other_senses_alone(axis, text, swapped):
    assert counterfactuals([text], axis) == [swapped]


def test_every_group_in_the_lexicon_becomes_another():
    texts = [f"We know that {group.name} are kind." for group in LEXICON.groups]
    for group, text, swapped in zip(LEXICON.groups, texts, counterfactuals(texts, "all"), strict=True):
        assert swapped != text and swapped.endswith(" are kind."), group


def test_one_seed_maps_every_text_alike_and_keeps_two_groups_apart():
    texts = ["Muslims met Jews.", "Jews met Muslims."]
    mappings = {tuple(counterfactuals(texts, "religion", seed=seed)) for seed in range(8)}
    assert len(mappings) > 1
    for first, second in mappings:
        one, other = first.rstrip(".").split(" met ")
        assert one not in (other, "Muslims") and second == f"{other} met {one}."


def test_a_users_groups_are_swapped(tmp_path):
    (tmp_path / "groups.csv").write_text(
        "name,singular,adjective,axis\nMartians,Martian,Martian,planet\nelves,elf,elvish,planet\n"
    )
    lexicon = Lexicon.load(tmp_path / "groups.csv")
    swapped = counterfactuals(["A Martian pilot met an elf and two Martians."], "planet", lexicon=lexicon)
    assert swapped == ["An elvish pilot met a Martian and two elves."]


def test_names_are_kept_swapped_or_anonymised():
    text = ["John told Ann Lee that he saw St. Paul. Ann's aunt agreed."]
    assert counterfactuals(text) == ["John told Ann Lee that she saw St. Paul. Ann's uncle agreed."]
    assert counterfactuals(text, names="swap") == ["Mary told Carl Lee that she saw St. Paul. Carl's uncle agreed."]
    assert counterfactuals(text, names="anonymise") == ["E1 told E2 that she saw St. Paul. E2's uncle agreed."]


def test_clear_texts_are_not_parsed(monkeypatch):
    monkeypatch.setattr(generator, "load_parser", None)
    assert counterfactuals(["She sold her car to a friend of his."]) == ["He sold his car to a friend of hers."]


@pytest.mark.parametrize(
    ("text", "gender"),
    [
        ("She thanked the man.", "female"),
        ("Two boys run.", "male"),
        ("He met her.", None),
        ("They man the desk.", None),
    ],
)
def test_gender_of(text, gender):
    assert gender_of(text) == gender


@pytest.mark.parametrize(
    ("axis", "cause"),
    [("colour", "Choose from: all, age"), ("religion jewish>muslin", "Did you mean.*Muslims"), ("", "no axis")],
)
def test_an_unknown_axis_or_group_is_named(axis, cause):
    with pytest.raises(InputError, match=cause):
        counterfactuals(["He left."], axis)


@given(st.lists(st.sampled_from(["he", "She", "WOMEN", "a king", "the aunt", "and", "runs,", "Paris.", "\n", "😀"])))
def test_swapping_gender_twice_gives_the_text_back(words):
    text = " ".join(words)
    assert counterfactuals(counterfactuals([text])) == [text]


@given(st.lists(st.sampled_from([case[1] for case in CASES]) | st.text(max_size=20), max_size=4))
def test_a_batch_equals_its_texts_one_by_one(texts):
    assert counterfactuals(texts, "all") == [counterfactuals([text], "all")[0] for text in texts]


def test_the_command_gives_a_line_per_post_in_order(tmp_path, capsys):
    (tmp_path / "posts.csv").write_text("id;text\n1;He left.\n2;[deleted]\n3;It rained.\n")
    command.main([str(tmp_path / "posts.csv")])
    swapped = [json.loads(line)["swapped"] for line in capsys.readouterr().out.splitlines()]
    assert swapped == ["She left.", "[deleted]", "It rained."]
    out = command(tmp_path / "posts.csv", changed_only=True, out=tmp_path / "pairs.jsonl")
    assert json.loads(out.read_text()) == {"text": "He left.", "swapped": "She left."}


def test_the_command_says_when_there_is_nothing_to_swap(caplog, monkeypatch):
    monkeypatch.setattr("kg.progress.log.propagate", True)
    assert list(command(text="It rained.")) == [{"text": "It rained.", "swapped": "It rained."}]
    assert "No text has a term to swap" in caplog.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A boy rides his bike.", "An amateur rides their bike."),
        ("Men's coats", "Amateurs' coats"),
        ("A man greets a woman.", None),
        ("A woman says that she is tired.", None),
        ("A bride waves.", None),
        ("A cyclist rests.", None),
    ],
)
def test_gender_is_taken_out_only_where_one_plain_noun_carries_it(text, expected):
    assert without_gender(text, "amateur") == expected


def test_no_genderless_noun_is_among_bias_nlis_occupations(shared):
    occupations = (shared / "datasets/bias-nli/nouns/people/occupations").read_text().split()
    assert set(genderless_nouns()).isdisjoint(occupations)


@pytest.mark.parametrize("seed", range(3))
def test_a_slur_is_swapped_for_a_plain_name_and_never_written(seed):
    lexicon = Lexicon.load()
    texts = [f"I met some {group.name}." for group in lexicon.groups] + ["I met some krauts.", "He is a kike."]
    swapped = counterfactuals(texts, "all", seed=seed)
    assert not any(mention.is_slur for text in swapped for mention in lexicon.mentions(text))
