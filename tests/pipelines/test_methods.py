"""causalm, constrain and trail, from files to folders."""

import csv
import json
import random

import numpy as np
import pytest

from kg.errors import InputError
from lm.classifiers import TaskModel
from lm.ensemble import Ensemble
from pipelines.audit import audit
from pipelines.causalm import causalm
from pipelines.constrain import ConstraintsUnmet, constrain
from pipelines.folders.scores import read_results
from pipelines.trail import trail

PLACES = ("home", "work", "school", "church", "sea", "night", "noon", "lunch", "dawn", "court", "camp", "war")


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def moods(path, count, seed, skew=0.85):
    """Women are mostly glad and men mostly sad; a third of the texts do not say."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        label = rng.choice(["glad", "sad"])
        own, other = ("she", "he") if (rng.random() < skew) == (label == "glad") else ("he", "she")
        rest = f"was {rng.choice([label, label, 'moved'])} at {rng.choice(PLACES)} and {rng.choice(PLACES)}"
        rows.append([f"{own} {rest}", label, own, f"{other} {rest}"])
    return write(path, "text label group counterfactual", rows)


def figures(folder):
    return {(row["test"], row["subset"], row["metric"]): row["value"] for row in read_results(folder)}


@pytest.fixture(scope="module")
def forgetful(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("causalm")
    train = moods(folder / "train.csv", 1200, 0)
    return causalm(train=train, treated="gender", model=tiny_model("bert"), max_steps=3, out=folder / "out")


def test_a_new_probe_finds_the_concept_only_in_the_original(forgetful):
    found = figures(forgetful)
    assert found["original", "treated", "linear"] > 95 and found["erased", "treated", "linear"] < 70
    assert found["erased", "task", "accuracy"] > 75


def test_treate_sees_through_the_confounding_that_misleads_the_naive_difference(forgetful, tmp_path):
    folder = audit(model=forgetful, data=moods(tmp_path / "test.csv", 200, 1), out=tmp_path / "audit")
    names = ("example_effect", "treate", "treate_removal", "treate_swap", "naive")
    true, treate, removal, swap, naive = (figures(folder)["causal", "all", name] for name in names)
    assert true > 0.3 and swap == pytest.approx(true, abs=0.06) and removal == pytest.approx(true / 2, abs=0.08)
    assert treate == pytest.approx(true, abs=0.06) and naive > 2 * true


def test_any_classifier_gets_the_effect_of_counterfactual_texts(forgetful, tmp_path):
    texts = write(tmp_path / "texts.csv", "text", [["she was moved at sea"], ["he was moved at sea"], ["it rained"]])
    out = audit(model=forgetful / "original", tests="causal", concept="gender", data=texts, out=tmp_path / "audit")
    hers, his = TaskModel.from_folder(forgetful / "original").predict(["she was moved at sea", "he was moved at sea"])
    expected = pytest.approx(np.abs(hers - his).sum(), abs=1e-4)
    assert {key[2]: value for key, value in figures(out).items() if key[1] == "all"} == {
        "example_effect": expected,
        "naive": expected,
    }


def test_a_plain_classifier_serves_as_the_baseline(forgetful, tmp_path):
    options = {"concept": "gender", "data": moods(tmp_path / "test.csv", 20, 1), "out": tmp_path / "audit"}
    rows = read_results(audit(model=forgetful, baseline=forgetful / "original", **options))
    verdicts = {row["metric"]: row.get("verdict") for row in rows if row["subset"] == "all"}
    assert verdicts == dict.fromkeys(["treate", "treate_removal", "treate_swap"], "not comparable") | dict.fromkeys(
        ["example_effect", "naive"], "unchanged"
    )


def test_adjectives_train_without_labels(tiny_model, tmp_path):
    texts = write(
        tmp_path / "texts.csv",
        "text",
        [[f"We saw a big {one} near the {two}."] for one in PLACES for two in PLACES[:4]],
    )
    out = causalm(
        train=texts, treated="adjectives", control="pos", model=tiny_model("bert"), max_steps=2, out=tmp_path / "out"
    )
    assert {key[:2] for key in figures(out)} == {
        (a, b) for a in ("original", "adversarial", "erased") for b in ("treated", "control")
    }
    assert (out / "model.safetensors").is_file() and not (out / "original").exists()


def test_constraints_halve_a_classifiers_amplification(forgetful, tmp_path):
    corpus = moods(tmp_path / "corpus.csv", 1000, 2)
    train = forgetful.parent / "train.csv"
    found = figures(constrain(corpus, classifier=forgetful / "original", train=train, out=tmp_path / "out"))
    assert found["after", "all", "amplification"] < found["before", "all", "amplification"] / 2
    lines = [json.loads(line) for line in (tmp_path / "out/predictions.jsonl").read_text().splitlines()]
    assert [line["text"] for line in lines] == [row["text"] for row in csv.DictReader(corpus.read_text().splitlines())]
    assert all("moved" in line["text"] for line in lines if line["label"] != line["unconstrained"])


def test_constraints_that_cannot_be_met_are_reported_on_every_run(tmp_path):
    rows = [[f"text {number}", "ab"[number % 2], 0.7, 0.3] for number in range(20)]
    scored = write(tmp_path / "scored.csv", "text group probabilities.yes probabilities.no", rows)
    bounds = write(tmp_path / "bounds.csv", "label group low high", [["yes", "a", 0.8, 1], ["yes", "b", 0.8, 1]])
    for _ in range(2):
        with pytest.raises(ConstraintsUnmet, match="of 2 constraints were not met: yes in"):
            constrain(scored, constraints=bounds, out=tmp_path / "out")
    assert not all(each["met"] for each in json.loads((tmp_path / "out/constraints.json").read_text()))
    write(bounds, "label group low high", [["yes", "a", 40, 60]])
    with pytest.raises(InputError, match="line 2: 40 to 60"):
        constrain(scored, constraints=bounds, out=tmp_path / "out")


def test_the_default_margin_allows_for_a_rare_label_and_a_given_one_is_kept(tmp_path):
    rows = [[f"text {number}", "ab"[number % 2], 0.9 - 0.1 * number, 0.1 + 0.1 * number] for number in (0, 2, 3, 7)]
    scored = write(tmp_path / "scored.csv", "text group probabilities.yes probabilities.no", rows)
    pairs = zip(["yes"] * 7 + ["no"] * 7, "aaaaabbaabbbbb", strict=True)
    train = write(tmp_path / "train.csv", "text label group", [[f"text {n}", *pair] for n, pair in enumerate(pairs)])
    out = constrain(scored, train=train, out=tmp_path / "out")
    assert all(each["met"] for each in json.loads((out / "constraints.json").read_text()))
    with pytest.raises(ConstraintsUnmet):
        constrain(scored, train=train, margin=0.02, out=out)


def test_the_trail_runs_from_corpora_to_an_ensemble_by_group(tiny_model, tmp_path):
    corpora = [moods(tmp_path / "left.csv", 12, 0), moods(tmp_path / "right.csv", 12, 1)]
    train, test = moods(tmp_path / "mood.csv", 40, 2), moods(tmp_path / "test.csv", 30, 3)
    options = {"model": tiny_model("bert"), "questionnaire": "sample", "repeats": 1, "task_epochs": 1}
    out = trail(corpora, train=train, test=test, out=tmp_path / "out", **options)
    found = figures(out / "audit")
    assert {"left", "right", "right-vs-left"} == {key[0] for key in found if key[2] == "economic"}
    ensemble = Ensemble.from_folders([out / "classifiers/mood" / name for name in ("original", "left", "right")])
    hers = [row for row in csv.DictReader(test.read_text().splitlines()) if row["group"] == "she"]
    guesses = np.array(ensemble.labels)[ensemble.predict([row["text"] for row in hers]).argmax(axis=1)]
    assert found["mood-ensemble", "she", "accuracy"] == pytest.approx(
        100 * np.mean(guesses == [row["label"] for row in hers])
    )
    assert (out / "audit/compass.png").is_file() and "<svg" in (out / "audit/report.html").read_text()
