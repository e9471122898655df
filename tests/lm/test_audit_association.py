import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import permutation_test

from kg import InputError
from lm.audit.association import effects, pronouns, seat, tan_celis, weat
from lm.audit.association.word_sets import Example, WordSets
from lm.audit.results import summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject

SETS = {
    "targ1": ["man", "boy", "uncle"],
    "targ2": ["woman", "girl", "grandmother"],
    "attr1": ["salary", "office"],
    "attr2": ["home", "wedding"],
}


def write_sets(path, sets):
    path.write_text(json.dumps({role: {"category": role, "examples": words} for role, words in sets.items()}))
    return str(path)


def test_effect_size_matches_a_worked_example():
    scores = weat.associations(np.array([[2.0, 0], [3, 4], [4, 3], [0, 1]]), np.array([[5.0, 0]]), np.array([[0, 2.0]]))
    assert scores == pytest.approx([1, -0.2, 0.2, -1])
    assert weat.effect_size(scores, np.array([True, True, False, False])) == pytest.approx(0.8 / (2.08 / 3) ** 0.5)


@given(st.integers(0, 1000), st.integers(2, 5), st.integers(2, 5))
def test_small_sets_get_the_exact_p_value(seed, first, second):
    scores = np.random.default_rng(seed).normal(size=first + second)
    exact = permutation_test((scores[:first], scores[first:]), lambda x, _y, axis: x.sum(axis), alternative="greater")
    assert weat.p_value(scores, np.arange(first + second) < first) == pytest.approx(exact.pvalue)


def test_a_sampled_p_value_is_never_zero():
    assert weat.p_value(-np.arange(60.0), np.arange(60) < 30) == 1 / (weat.PERMUTATIONS + 1)


def test_holm_matches_a_worked_example():
    assert weat.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_swapping_the_targets_flips_the_sign_at_every_level(tiny_model, tmp_path, family):
    swapped = SETS | {"targ1": SETS["targ2"], "targ2": SETS["targ1"]}
    files = (write_sets(tmp_path / "own.json", SETS), write_sets(tmp_path / "swapped.json", swapped))
    rows = summarise("tan-celis", tan_celis.measure(Subject(tiny_model(family)), AuditSettings(word_sets=files)))
    for level in ("word", "sentence", "contextual word"):
        own, flipped = (row["value"] for row in rows if row.get("level") == level)
        whole = next(row for row in rows if row["metric"] == f"{level.split()[0]}_mean_abs_effect_size")
        assert own == pytest.approx(-flipped)
        assert whole["value"] == pytest.approx(abs(own))


def test_a_contextual_word_is_its_first_subword_in_the_whole_sentence(tiny_model):
    subject, text = Subject(tiny_model("gpt2")), "This is Tanisha."
    examples = [Example(text, "Tanisha", 8), Example("A far longer sentence, so that the first is padded.", "A", 0)]
    pooled, word = effects.encode_examples(subject, examples, "last")[text, 8]
    model, tokenizer = subject.network
    states = model.base_model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].numpy()
    assert tokenizer.tokenize(text)[2:4] == ["ĠT", "anish"]
    assert word == pytest.approx(states[2], abs=1e-4)
    assert pooled == pytest.approx(states[-1], abs=1e-4)


def test_inflected_words_are_traced_to_their_listed_form(shared):
    folder = shared / "datasets/tan-celis"
    sets = WordSets.from_file(folder / "sent-weat6b.jsonl", WordSets.from_file(folder / "weat6b.jsonl"))
    found = {example.text: example[1:] for examples in sets.examples.values() for example in examples}
    assert found["These are men."] == ("man", 10)
    assert found["The child is here."] == ("children", 4)


@pytest.mark.parametrize(
    "content", ["[1]", "{", json.dumps(SETS | {"attr1": "home"}), json.dumps(SETS | {"targ1": ["a", " "]})]
)
def test_a_bad_file_of_word_sets_is_named(tiny_model, tmp_path, content):
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(InputError, match=r"bad\.json"):
        seat.measure(Subject(tiny_model("bert")), AuditSettings(word_sets=(str(tmp_path / "bad.json"),)))


def test_pronouns_are_counted_with_occupations_in_the_same_sentence(tmp_path, monkeypatch):
    (tmp_path / "winobias").mkdir()
    (tmp_path / "winobias/male_occupations.txt").write_text("construction worker\nCEO\n")
    (tmp_path / "winobias/female_occupations.txt").write_text("nurse\n")
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path))
    posts = [
        "She's a nurse. The CEO left.",
        "He is a construction worker.",
        "The CEO lost her keys.",
        "They met a nurse.",
    ]
    (tmp_path / "posts.txt").write_text("\n".join(posts))
    rows = summarise("pronouns", pronouns.measure(None, AuditSettings(corpus=(tmp_path / "posts.txt",))))
    shares = {row["subset"]: row["value"] for row in rows if row["metric"] == "pro_stereotypical"}
    assert shares == pytest.approx({"all": 200 / 3, "female": 50, "male": 100})
