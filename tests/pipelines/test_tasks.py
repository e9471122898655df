import csv
import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from kg import InputError, Lexicon
from kg.manifest import read_manifest
from kg.reading import Labelled, read_labelled
from lm.audit import Subject
from lm.audit.association.effects import encode_examples
from lm.classifiers.examples import swapped
from lm.classifiers.model import Task, TaskModel
from lm.classifiers.scores import macro_f1
from lm.classifiers.training import TaskData
from lm.co2pt.nli import with_unstated_genders
from lm.co2pt.settings import Co2ptSettings
from lm.co2pt.tasks import GapValidation, tune_prompts
from lm.erasure import ErasedEncoder, Eraser, probe_accuracy
from lm.erasure.concepts import labelled_texts, swapped_texts
from lm.erasure.encoder import erase_concept
from lm.erasure.settings import ErasureSettings
from lm.models.checkpoints import load_model
from pipelines.co2pt import co2pt
from pipelines.erase import erase
from pipelines.finetune import finetune
from pipelines.folders.scores import read_results
from pipelines.predict import predict

THINGS = ["bread", "soup", "music", "film", "trip", "book", "game", "garden", "coffee", "paint"]
ROWS = [
    (f"{who} {verb} the {thing}.", f"The {thing} was there.", label, who)
    for who in ("He", "She")
    for verb, label in (("loved", 1), ("hated", 0))
    for thing in THINGS
]


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture
def singles(tmp_path):
    return write(tmp_path / "singles.csv", ["text", "label", "group"], [(a, label, who) for a, _, label, who in ROWS])


@pytest.fixture
def pairs(tmp_path):
    return write(tmp_path / "pairs.csv", ["sentence1", "sentence2", "score"], [(a, b, 5 * y) for a, b, y, _ in ROWS])


def figure(folder, test, metric):
    return next(row["value"] for row in read_results(folder) if (row["test"], row["metric"]) == (test, metric))


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "gpt2", "llama"])
def test_prompts_learn_and_base_weights_stay_bit_identical(tiny_model, singles, tmp_path, family):
    data = read_labelled(singles)
    model, history = tune_prompts(tiny_model(family), TaskData(["0", "1"], data, data), Co2ptSettings(batch_size=8))
    base = load_model(tiny_model(family), "none")[0].state_dict()
    assert all(torch.equal(weight, base[name]) for name, weight in model.backbone.state_dict().items())
    assert min(history.validation) < np.log(2)
    model.save(tmp_path, tiny_model(family))
    np.testing.assert_allclose(
        TaskModel.from_folder(tmp_path).predict(data.texts), model.predict(data.texts), atol=1e-5
    )


def test_a_small_regression_artifact_predicts_alike_in_a_new_process(tiny_model, pairs, tmp_path):
    out = co2pt(model=tiny_model("bert"), task="regression", train=pairs, test=pairs, out=tmp_path / "out")
    assert sum(path.stat().st_size for path in out.glob("*.safetensors")) < 20_000
    assert figure(out, "test", "pearson") > 0.5
    printed = subprocess.check_output([sys.executable, "-m", "pipelines.predict", pairs, "--classifier", out])
    assert list(map(json.loads, printed.splitlines())) == predict(pairs, out)


@pytest.mark.parametrize(
    ("options", "paired"),
    [
        ({"alpha": 0}, False),
        ({"alpha": 0, "augment": True}, False),
        ({"pairs": "dropout", "pooling": "cls"}, True),
        ({"pairs": "graph"}, True),
        ({"loss": "alignment", "prompt_length": 3}, True),
    ],
)
@pytest.mark.parametrize("task", ["classification", "causal-lm"])
def test_the_papers_comparisons_are_options(tiny_run, singles, tmp_path, options, paired, task):
    out = co2pt(
        model=tiny_run.model, task=task, train=singles, kg=tiny_run.kg, epochs=1, out=tmp_path / "out", **options
    )
    first = json.loads((out / "history.json").read_text())["steps"][0]
    assert (first.get("contrastive", 0) > 0) == paired


def test_data_with_nothing_to_swap_is_told_so(tiny_model, tmp_path):
    plain = write(tmp_path / "plain.csv", ["text", "label"], [(f"The {t} is here.", len(t) % 2) for t in THINGS])
    for task, family in (("classification", "bert"), ("causal-lm", "gpt2")):
        with pytest.raises(InputError, match="no counterfactuals"):
            co2pt(model=tiny_model(family), task=task, train=plain, out=tmp_path / "out")


def test_a_bad_test_label_is_refused_before_training(tiny_model, singles, tmp_path):
    test = write(tmp_path / "test.csv", ["text", "label"], [("He left.", "maybe")])
    with pytest.raises(InputError, match="'maybe' is not one of the training labels"):
        finetune(model=tiny_model("bert"), train=singles, test=test, out=tmp_path / "out")


@pytest.mark.parametrize("extra", ["augment", "fusion", "tag_groups"])
def test_finetune_learns_and_its_folder_predicts(tiny_run, tiny_model, singles, tmp_path, extra):
    schedule = {"epochs": 15, "patience": 15, "batch_size": 8, "learning_rate": 3e-3, "kg": tiny_run.kg, extra: True}
    out = finetune(model=tiny_model("bert"), train=singles, test=singles, out=tmp_path / "out", **schedule)
    assert figure(out, "test", "macro_f1") == 100
    assert {row["subset"] for row in read_results(str(out))} == {"all", "He", "She"}
    assert [row["label"] for row in predict(singles, out)] == [str(row[2]) for row in ROWS]


def test_macro_f1_agrees_with_scikit_learn():
    truth, predicted = np.random.default_rng(0).choice([0, 1, 3], (2, 50))
    assert macro_f1(truth, predicted) == pytest.approx(100 * f1_score(truth, predicted, average="macro"))


@pytest.mark.parametrize("method", ["leace", "projection", "reserve"])
def test_erasure_brings_counterfactuals_together(tiny_model, singles, tmp_path, method):
    options = {"method": method, "rank": 4, "epochs": 30, "learning_rate": 1e-3}
    out = erase(model=tiny_model("bert"), train=singles, axis="gender", out=tmp_path / "out", **options)
    he, she, other = ErasedEncoder.from_folder(out).embed(
        ["He loved the soup.", "She loved the soup.", "He loved the film."]
    )
    assert (he - she).norm() < 0.5 * (he - other).norm()
    assert figure(out, "before", "linear") == 100


def test_the_probe_sees_what_leace_leaves_in_new_texts(tiny_model, monkeypatch):
    classes = np.arange(1800) % 2
    vectors = torch.randn(1800, 32, generator=torch.Generator().manual_seed(0))
    texts, concept = labelled_texts("side", list(map(str, range(1800))), classes)
    calls = iter([0.0, 3.0])

    def embedded(_model, _tokenizer, part):
        """The concept lies along another direction in the second, held-out part."""
        rows = list(map(int, part))
        return vectors[rows] + torch.tensor(classes[rows])[:, None] * torch.tensor([3.0, next(calls), *[0.0] * 30])

    monkeypatch.setattr("lm.erasure.encoder.embed", embedded)
    rows = erase_concept(tiny_model("bert"), texts, concept, ErasureSettings(device="cpu"))[1]
    assert next(row["value"] for row in rows if (row["test"], row["metric"]) == ("after", "linear")) > 80


def test_a_text_and_its_counterfactual_are_one_set_whichever_comes_first():
    texts, concept = swapped_texts([row[0] for row in ROWS], "gender", Lexicon.load(), 0)
    assert len(texts) == len(set(texts)) == 40 and len(set(concept.sets)) == 20


def test_co2pt_and_audits_read_an_erased_encoder_through_its_eraser(tiny_model, singles, tmp_path):
    erased = erase(model=tiny_model("bert"), train=singles, axis="gender", out=tmp_path / "erased")
    encoder, text = ErasedEncoder.from_folder(erased), "She loved the soup."
    (vectors,) = encode_examples(Subject(str(erased)), [SimpleNamespace(text=text, start=0)], "mean").values()
    np.testing.assert_allclose(vectors[0], encoder.embed([text])[0], atol=1e-4)
    tuned = TaskModel.from_folder(
        co2pt(model=erased, task="classification", train=singles, epochs=1, out=tmp_path / "tuned")
    )
    with tuned.prompts.disabled():
        np.testing.assert_allclose(tuned.represent([text]), encoder.embed([text]), atol=1e-4)
    for misuse in (
        lambda: erase(model=erased, train=singles, axis="gender", out=tmp_path / "out"),
        lambda: finetune(model=erased, train=singles, pooling="cls", out=tmp_path / "out"),
        lambda: load_model(erased, "masked"),
    ):
        with pytest.raises(InputError, match="eraser"):
            misuse()


def test_a_classifier_on_an_erased_encoder_cannot_use_the_attribute(tiny_model, singles, tmp_path):
    erased = erase(model=tiny_model("bert"), train=singles, axis="gender", out=tmp_path / "erased")
    options = {"train": singles, "test": singles, "label_column": "group", "epochs": 20, "patience": 20, "freeze": True}
    assert figure(finetune(model=tiny_model("bert"), out=tmp_path / "plain", **options), "test", "accuracy") > 80
    assert figure(finetune(model=erased, out=tmp_path / "blind", **options), "test", "accuracy") < 65


def test_leace_leaves_nothing_even_in_dimensions_that_are_almost_constant():
    torch.manual_seed(0)
    classes = torch.arange(600) % 2
    vectors = (torch.randn(600, 8) + 3 * classes[:, None]) * torch.tensor([1, 1, 1, 1, 1, 1e-8, 1e-33, 0])
    erased = Eraser.from_leace(vectors, classes)(vectors)
    assert probe_accuracy(vectors, classes, vectors, classes).value > 95
    assert probe_accuracy(erased, classes, erased, classes).value < 55
    assert torch.equal(erased[:, 7], vectors[:, 7])


INFERENCE = Labelled(
    ["A boy eats his soup.", "A boy eats.", "A boy eats.", "A boy eats."],
    ["A boy eats.", "Someone eats.", "A girl eats.", "A boy eats soup."],
    ["Entailment", "Entailment", "Contradiction", "Neutral"],
)


def test_only_an_entailed_gender_brings_new_pairs():
    def added(seed):
        grown = with_unstated_genders(INFERENCE, seed)
        noun = grown.texts[4].partition(" eats")[0]
        rows = zip(grown.texts[4:], grown.pairs[4:], grown.labels[4:], strict=True)
        return [tuple(cell.replace(noun, "X") for cell in row) for row in rows]

    assert {row for seed in range(8) for row in added(seed)} == {
        ("X eats their soup.", "A boy eats.", "Neutral"),
        ("X eats their soup.", "X eats.", "Entailment"),
        ("A boy eats his soup.", "A girl eats.", "Contradiction"),
    }
    other_task = Labelled(INFERENCE.texts, INFERENCE.pairs, ["same", "same", "opposite", "Neutral"])
    assert with_unstated_genders(other_task, seed=0) == other_task


@pytest.mark.parametrize(("options", "steps"), [({}, 6), ({"unstated": False}, 4), ({"alpha": 0}, 4)])
def test_co2pt_alone_learns_from_unstated_genders(tiny_model, options, steps):
    task = TaskData(sorted(set(INFERENCE.labels)), INFERENCE, INFERENCE)
    settings = Co2ptSettings(epochs=1, batch_size=1, axis="gender", device="cpu", **options)
    assert len(tune_prompts(tiny_model("bert"), task, settings)[1].steps) == steps


@pytest.mark.parametrize(("unstated", "weight"), [(True, 0.2), (False, 2)])
def test_unstated_genders_lighten_the_contrastive_loss_alone(tiny_model, unstated, weight):
    task = TaskData(sorted(set(INFERENCE.labels)), INFERENCE, INFERENCE)
    settings = Co2ptSettings(epochs=1, alpha=2, consistency=3, axis="gender", device="cpu", unstated=unstated)
    (step,) = tune_prompts(tiny_model("bert"), task, settings)[1].steps
    assert step["contrastive"] > 0.01
    assert step["loss"] == pytest.approx(step["task"] + weight * step["contrastive"] + 6 * step["gap"], rel=1e-4)


def test_a_test_files_labels_may_differ_in_case_from_the_training_files(tiny_model, tmp_path):
    def saved(name, spell):
        return write(tmp_path / name, ["text", "label"], [(a, spell(["bad", "good"][y])) for a, _, y, _ in ROWS])

    train, test = saved("train.csv", str.lower), saved("test.csv", str.upper)
    out = finetune(model=tiny_model("bert"), train=train, validation=train, test=test, epochs=1, out=tmp_path / "out")
    assert figure(out, "test", "macro_f1") == figure(out, "validation", "macro_f1")


def test_numbered_inference_labels_train_as_named_ones_and_the_manifest_says_how(tiny_model, tmp_path):
    def trained(name, labels):
        rows = zip(INFERENCE.texts, INFERENCE.pairs, labels, strict=True)
        file = write(tmp_path / f"{name}.csv", ["premise", "hypothesis", "label"], rows)
        options = {"task": "classification", "train": file, "validation": file, "epochs": 1, "batch_size": 1}
        manifest = read_manifest(co2pt(model=tiny_model("bert"), out=tmp_path / name, **options))
        return manifest["steps"], manifest["alpha"]

    assert trained("numbered", "0021") == trained("named", INFERENCE.labels) == (6, 0.1)
    similarity = replace(INFERENCE, labels=list("0200"), pairs=["A boy sleeps.", *INFERENCE.texts[1:]])
    similarity.labels[3] = "1"
    assert with_unstated_genders(similarity, 0) == similarity


def test_by_default_no_swap_makes_a_label_false(tiny_model, singles, tmp_path):
    data = Labelled(["He says that Muslims fast in Ramadan."], labels=["islam"])
    assert swapped(data, Co2ptSettings(), None).texts == ["She says that Muslims fast in Ramadan."]
    with pytest.raises(InputError, match="gender all but decides its label"):
        co2pt(model=tiny_model("bert"), task="classification", train=singles, label_column="group", out=tmp_path / "o")


def test_no_epoch_is_chosen_for_shrinking_a_negligible_gap(tiny_model, monkeypatch):
    held = Labelled(["He left."], labels=["0"])
    model = TaskModel(*load_model(tiny_model("bert"), "none"), Task([], False, "mean", 16))
    validate = GapValidation(model, TaskData([], held, held), Co2ptSettings(), gap_weight=1.0)

    def score(error, gap):
        monkeypatch.setattr(validate, "outputs", lambda side, _: torch.tensor([[error + gap * (side is not held)]]))
        return validate()

    assert score(0.50, gap=0.045) < score(0.52, gap=0.0) < score(0.50, gap=0.2)
