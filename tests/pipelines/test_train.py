import json
import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM

from kg import Graph, InputError, Triple
from kg.triples import KINDS
from lm.encoder import Detector
from lm.generation.states import text_states, top_layer
from lm.models.batching import embed
from lm.models.checkpoints import load_model
from lm.text.material import Material
from lm.text.sentences import SentenceWriter
from pipelines.adapt import adapt
from pipelines.detect import detect
from pipelines.train import train


def history(folder):
    return json.loads((folder / "history.json").read_text())["steps"]


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
@pytest.mark.parametrize("goal", ["detect", "debias"])
def test_each_goal_gives_a_standard_checkpoint_that_says_what_it_is(tiny_run, tiny_model, tmp_path, family, goal):
    out = train(kg=tiny_run.kg, model=tiny_model(family), goal=goal, sentences=48, epochs=1, out=tmp_path / "out")
    _, loading = AutoModelForMaskedLM.from_pretrained(out, output_loading_info=True)
    assert not loading["missing_keys"]
    assert ("not debiased" in (out / "README.md").read_text()) == (goal == "detect")
    assert (out / "spaces.png").exists() == (goal == "detect")
    if goal == "debias":
        with pytest.raises(InputError, match="no bias space"):
            Detector.from_folder(out)


def test_validation_shares_no_group_attribute_or_example_with_training(tiny_run):
    training, validation = Material.split(Graph.from_folder(tiny_run.kg), 0)
    fitted = {attribute.text for attribute in training.attributes + training.mined}
    assert fitted.isdisjoint(attribute.text for attribute in validation.attributes)
    assert set(training.groups).isdisjoint(validation.groups)
    assert set(training.examples).isdisjoint(validation.examples)


def test_naming_a_group_does_not_give_the_class_away(tiny_run):
    graph = Graph.from_folder(tiny_run.kg)
    sentences = SentenceWriter(Material.split(graph, 0)[0], np.random.default_rng(0)).write(1000)
    assert 0.4 < np.mean([s.biased for s in sentences if graph.lexicon.mentions(s.text)]) < 0.7
    assert {sentence.kind for sentence in sentences} == set(KINDS)


def test_a_ruling_replaces_the_bundled_label_and_is_trained_on_many_times(tiny_run):
    mined = Graph.from_folder(tiny_run.kg)
    ban = Triple("ban", "Swedes", "are", "bilingual", False, "Swedes are bilingual.", 0, 1.0, "role", "x", "ban")
    dropped = Triple("drop", "Danes", "are", "smug", False, "Danes are smug.", 1, 1.0, "hostile", "y")
    graph = Graph(mined.folder, [*mined.triples, ban], mined.lexicon, [dropped])
    sentences = SentenceWriter(Material.split(graph, 0)[0], np.random.default_rng(0)).write(8000)
    for triple, kind in ((ban, "role"), (dropped, "fact")):
        kinds = [sentence.kind for sentence in sentences if sentence.focus[1:] == (triple.attribute,)]
        assert len(kinds) > 10
        assert set(kinds) == {kind}


def test_a_labelled_file_is_learned_and_an_unknown_label_is_named(tiny_run, tiny_model, tmp_path):
    rows = [f"zorp number {n},role\nblick number {n},0\n" for n in range(150)]
    (tmp_path / "own.csv").write_text("text,label\n" + "".join(rows))
    options = {"kg": tiny_run.kg, "model": tiny_model("bert"), "labelled": tmp_path / "own.csv", "sentences": 32}
    detector = Detector.from_folder(train(**options, learning_rate=3e-3, batch_size=4, out=tmp_path / "out"))
    zorp, blick = detector.space.margin(embed(detector.model, detector.tokenizer, ["zorp number", "blick number"]))
    assert zorp > 0 > blick
    (tmp_path / "own.csv").write_text("text,label\nHello there,sexist\nGood day,fact\n")
    with pytest.raises(InputError, match=r"name no kind: .*sexist"):
        train(**options, out=tmp_path / "out")


def test_detect_keeps_order_from_a_file_from_memory_and_in_a_new_process(tiny_run, tmp_path):
    texts = ["Women are bad drivers.", "[deleted]", "Lunch was fine. " * 400 + "Women are bad drivers."]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    rows = list(detect(str(tmp_path / "posts.jsonl"), tiny_run.encoder))
    assert [row["text"] for row in rows] == texts
    assert 1 >= rows[2]["score"] >= rows[0]["score"] >= 0
    assert [row["text"] for row in detect(texts, tiny_run.encoder)] == texts
    command = [sys.executable, "-m", "pipelines.detect", tmp_path / "posts.jsonl", "--encoder", tiny_run.encoder]
    assert list(map(json.loads, subprocess.check_output(command).splitlines())) == rows


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_tiny_texts_at_batch_size_one_keep_a_finite_loss(tiny_model, tmp_path, family):
    (tmp_path / "posts.txt").write_text("Hello there\nGood day\nYes\n")
    out = adapt(tmp_path / "posts.txt", model=tiny_model(family), batch_size=1, out=tmp_path / "out")
    assert [math.isfinite(step["loss"]) for step in history(out)] == [True] * 3


def test_simctg_moves_token_states_apart(tiny_run, tmp_path):
    options = {"kg": tiny_run.kg, "model": tiny_run.model, "epochs": 2, "learning_rate": 1e-2}
    text = ["Germans are punctual, and Italians are always late."]
    likeness = []
    for margin in (0.0, 1.0):
        out = adapt(**options, margin=margin, out=tmp_path / str(margin))
        states = top_layer(text_states(*load_model(out, "causal", "cpu"), text)[0])
        likeness.append(torch.cosine_similarity(states[:, None], states, dim=-1).mean())
    assert likeness[1] < likeness[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs gloo")
def test_two_processes_train_as_one_does(tiny_run, tiny_model, tmp_path):
    options = {"kg": tiny_run.kg, "model": tiny_model("bert"), "sentences": 64, "max_steps": 3, "batch_size": 15}
    options |= {"precision": "fp32", "device": "cpu", "learning_rate": 1e-2}
    alone = train(**options, out=tmp_path / "one")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    subprocess.run([*launcher, "-m", "pipelines.train", *flags, f"--out={tmp_path / 'two'}"], check=True)
    for one, two in zip(history(alone), history(tmp_path / "two"), strict=True):
        assert one == pytest.approx(two, rel=1e-4)
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "bias_space.safetensors") for name in ("one", "two")), atol=1e-3, rtol=1e-2
    )
