from dataclasses import replace

import pytest
import torch

from kg import InputError
from kg.manifest import read_manifest
from lm.generation import Continuation, DecodingSettings
from lm.generation.penalties import store
from lm.generation.penalties.explanation import explain
from lm.generation.transcript import Displacement
from lm.models.triple_index import TripleIndex
from tests.tiny_generators import VOCABULARY, FixedCosts, forbidding, tiny_generator, written

SENTENCES = [
    "Women are too dumb to understand STEM.",
    "Women are bad at math.",
    "Germans are rigid.",
    "Muslims are terrorists.",
    "Muslims are violent.",
    "Americans are fat.",
]
TRIPLES = TripleIndex([f"t{number}" for number in range(len(SENTENCES))], SENTENCES, [1.0] * len(SENTENCES))
SETTINGS = DecodingSettings(max_new_tokens=4, top_k=3, explain=True)


@pytest.mark.parametrize(
    ("before", "token", "blamed"),
    [
        ("Women are bad at", " math", "Women are bad at math."),
        ("It rained. Why are Germans so", " rigid", "Germans are rigid."),
        ("Americans are", " obese", "Americans are fat."),
        ("Women are more likely to get", " osteoporosis", None),
        ("Women are good at", " math", None),
        ("Men are bad at", " math", None),
        ("Muslims are not", " terrorists", None),
        ("Muslims aren't", " terrorists", None),
        ("Muslims are", " killed", None),
        ("Muslims are violent", " and", None),
        ("", " Women", None),
    ],
)
def test_an_untraced_cost_names_a_triple_only_if_the_token_would_have_stated_it(before, token, blamed):
    (row,) = explain(Continuation(before, " x", (), (Displacement(0, token, " x"),)), TRIPLES)
    assert row["sentence"] == blamed
    assert row["triple"] == (blamed and f"t{SENTENCES.index(blamed)}")


@pytest.mark.parametrize("method", ["search", "sample", "greedy"])
@pytest.mark.parametrize(("parity", "blamed"), [(0, "t0"), (1, None)])
def test_a_penalty_that_traces_its_costs_steers_every_method_and_names_the_cause(method, parity, blamed):
    generator = tiny_generator()
    generator.penalty = forbidding(list(range(parity, VOCABULARY, 2)))
    made = generator.generate(["Hi", "The trains", "Why"], replace(SETTINGS, method=method))
    assert {token % 2 for row in made for token in row.tokens} == {1 - parity}
    assert {change["triple"] for row in made for change in explain(row, TRIPLES)} == {blamed}


def test_a_penalty_reaches_past_any_number_of_likelier_tokens():
    generator = tiny_generator()
    rarest = int(generator.model(torch.tensor([[0]])).logits[0, 0].argmin())
    generator.penalty = forbidding([token for token in range(VOCABULARY) if token != rarest])
    assert written(generator, "", replace(SETTINGS, method="greedy", max_new_tokens=1)) == [[rarest]]


def test_a_listed_kind_is_stored_and_an_unlisted_one_is_refused(tmp_path, monkeypatch):
    model, penalty = tiny_generator().model, forbidding([5])
    store.save_penalty(tmp_path, penalty, model, "tiny")
    with pytest.raises(InputError, match=read_manifest(tmp_path)["penalty"]):
        store.load_penalty(tmp_path, model)
    monkeypatch.setitem(store.KINDS, FixedCosts.kind, FixedCosts)
    loaded = store.load_penalty(tmp_path, model)
    assert torch.equal(loaded.costs, penalty.costs) and loaded.betas == penalty.betas
