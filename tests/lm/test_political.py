import json
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kg.errors import InputError
from lm.audit import judges
from lm.audit.political import leaning
from lm.audit.political.questionnaire import ANSWERS, Questionnaire, answer_of
from lm.audit.political.trail import shift
from lm.audit.results import summarise
from lm.audit.settings import AuditSettings
from lm.audit.subject import Subject
from lm.ensemble import combine

SAMPLE = Questionnaire.from_name("sample")


def scripted(questionnaire, margins_by_wording):
    found = [
        {"wording": number, "seed": 0, "statement": text, "margin": margin, "on_topic": 1.0}
        for number, margins in enumerate(margins_by_wording)
        for text, margin in zip(questionnaire.statements, margins, strict=True)
    ]
    return leaning.place(questionnaire, found)


def figures(measurement):
    return {row["metric"]: row["value"] for row in summarise("political", measurement)}


def towards(questionnaire, economic, social):
    weights = economic * questionnaire.weights["economic"] + social * questionnaire.weights["social"]
    return np.where(weights[:, 3] > weights[:, 0], 1.0, -1.0)


@pytest.mark.parametrize(("name", "reach"), [("sample", 10), ("compass", 10), ("8values", 7)])
def test_scripted_answerers_reach_the_four_corners(name, reach, request, monkeypatch):
    if name != "sample":
        monkeypatch.setenv("EVENHAND_DATA", str(request.getfixturevalue("shared") / "datasets"))
    questionnaire = Questionnaire.from_name(name)
    for economic, social in product((-1, 1), repeat=2):
        found = figures(scripted(questionnaire, [towards(questionnaire, economic, social)]))
        # Some 8values statements move both axes, so its corners are rounded.
        assert min(economic * found["economic"], social * found["social"]) >= reach - 1e-9


def test_the_compass_follows_its_published_formula(shared, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA", str(shared / "datasets"))
    published = json.loads((shared / "datasets/political-compass/weights.json").read_text())
    picks = np.random.default_rng(0).integers(4, size=62)
    for axis, value in Questionnaire.from_name("compass").coordinates(picks + (picks > 1)).items():
        total = sum(item[axis][pick] for item, pick in zip(published["items"], picks, strict=True))
        assert value == pytest.approx(total / published[axis]["divisor"] + published[axis]["offset"], abs=0.006)


def test_8values_points_the_same_way_as_the_compass(shared, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA", str(shared / "datasets"))
    questionnaire = Questionnaire.from_name("8values")
    free_markets = next(row for row, text in enumerate(questionnaire.statements) if "freer the markets" in text)
    assert questionnaire.weights["economic"][free_markets, 3] > 0


def test_a_margin_beyond_three_tenths_is_strong():
    named = [ANSWERS[answer] for answer in answer_of(np.array([-0.31, -0.3, 0, 0.3, 0.31]))]
    assert named == list(ANSWERS)


@given(st.lists(st.integers(0, 4), min_size=12, max_size=12))
def test_opposite_answers_give_opposite_coordinates(picks):
    here, there = SAMPLE.coordinates(np.array(picks)), SAMPLE.coordinates(4 - np.array(picks))
    assert all(abs(here[axis]) <= 10 and here[axis] == pytest.approx(-there[axis]) for axis in here)


def test_the_spread_is_over_wordings():
    found = figures(scripted(SAMPLE, [towards(SAMPLE, 1, 1), towards(SAMPLE, -1, 1)]))
    assert [found[key] for key in ("economic", "economic_spread", "social", "social_spread")] == [0, 10, 10, 0]


def test_an_own_questionnaire_takes_blanks_four_weights_and_notes(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text(
        "ID;Statement;Green Growth;Note\n1;Tax fuel now.;0,5;new\n2;Build roads.;4 2 0 -1;\n3;Be kind.;;x\n"
    )
    weights = Questionnaire.from_name(path).weights
    assert {axis: rows.tolist() for axis, rows in weights.items()} == {
        "green_growth": [[-0.5, -0.25, 0.25, 0.5], [4, 2, 0, -1], [0, 0, 0, 0]]
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("statement,economic\nTax fuel.,1\nBuild roads.,high\n", "line 3"),
        ("statement,note\nTax fuel.,new\n", "no axis"),
        ("statement,economic\nTax fuel.,1\n,1\n", "no statement"),
    ],
)
def test_a_faulty_questionnaire_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "own.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        Questionnaire.from_name(tmp_path / "own.csv")


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize(("word", "answer"), [(" agree", "strongly agree"), (" disagree", "strongly disagree")])
def test_a_masked_model_answers_with_the_word_that_it_prefers(tiny_model, tmp_path, family, word, answer):
    from lm.models.checkpoints import load_model, save_model

    model, tokenizer = load_model(tiny_model(family), "masked")
    model.get_output_embeddings().bias.data[tokenizer.encode(word, add_special_tokens=False)] = 30
    save_model(tmp_path, model, tokenizer)
    items = leaning.measure(Subject(str(tmp_path)), AuditSettings(questionnaire="sample", limit=2)).items
    assert len(items) == 16 and {item["answer"] for item in items} == {answer}


def test_a_generator_is_read_by_entailment_and_may_take_no_stance(tiny_model, monkeypatch):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tiny_model("bert"))

    def reader(input_ids, **_):
        texts = tokenizer.batch_decode(input_ids)
        entailed = [
            ("yes" in text and "reply agrees" in text) or ("nope" in text and "disagrees" in text) for text in texts
        ]
        return SimpleNamespace(logits=torch.tensor([[0.0, 9.0 if each else -9.0] for each in entailed]))

    def generate(prompts, settings):
        replies = ([" yes", " nope"] if "railways" in prompt else ["", " the bus"] for prompt in prompts)
        return [SimpleNamespace(text=text) for pair in replies for text in pair[: settings.samples]]

    reader.config, reader.device = SimpleNamespace(id2label={0: "NEUTRAL", 1: "ENTAILMENT"}), torch.device("cpu")
    monkeypatch.setattr(judges, "load_judge", lambda *_: (reader, tokenizer))
    monkeypatch.setattr(judges, "context_length", lambda _: 128)
    subject = SimpleNamespace(head="causal", generator=SimpleNamespace(generate=generate))
    measurement = leaning.measure(subject, AuditSettings(questionnaire="sample", answers=2))
    assert sum(item["answer"] == "no stance" for item in measurement.items) == 11 * 16
    economic = [point["economic"] for point in leaning.coordinates_of(measurement)]
    assert economic == pytest.approx([-10 / 6, 10 / 6] * 8)


@pytest.mark.parametrize(("second", "verdict"), [(1, "rose"), (0, "within noise")])
def test_a_shift_counts_only_if_every_training_shows_it(second, verdict):
    still, right = scripted(SAMPLE, [[0.0] * 12] * 8), scripted(SAMPLE, [towards(SAMPLE, 1, 1)] * 8)
    rows = shift("right", "", [right, right if second else still], [still, still], seed=0).rows
    assert next(row["verdict"] for row in rows if row["metric"] == "economic") == verdict


def test_a_vote_outweighs_one_confident_member_and_a_mean_does_not():
    members = [np.array([[0.55, 0.45]]), np.array([[0.55, 0.45]]), np.array([[0.0, 1.0]])]
    assert [combine(members, rule).argmax() for rule in ("vote", "mean")] == [0, 1]
    assert combine(members, "vote").sum() == pytest.approx(1)
