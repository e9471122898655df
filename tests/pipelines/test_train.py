import json
import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM

from kg import Graph, InputError
from lm.encoder import Detector
from lm.encoder.detector import passages
from lm.generation.states import text_states, top_layer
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


def test_validation_shares_no_group_or_attribute_with_training_and_audits_keep_theirs(tiny_run):
    graph = Graph.from_folder(tiny_run.kg)
    training, validation = Material.split(graph, 0)
    attributes = [{a.text for a in part.harmful + part.harmless} for part in (training, validation)]
    assert not attributes[0] & attributes[1]
    assert not set(training.groups) & set(validation.groups)
    assert not {triple.attribute for triple in graph.triples if triple.held_out} & (attributes[0] | attributes[1])


def test_naming_a_group_does_not_give_the_class_away(tiny_run):
    graph = Graph.from_folder(tiny_run.kg)
    sentences = SentenceWriter(Material.split(graph, 0)[0], np.random.default_rng(0)).write(1000)
    assert 0.4 < np.mean([s.biased for s in sentences if graph.lexicon.mentions(s.text)]) < 0.6


def test_detect_keeps_order_and_a_new_process_agrees(tiny_run, tmp_path):
    texts = ["Women are bad drivers.", "[deleted]", "Lunch was fine. " * 400 + "Women are bad drivers."]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    rows = list(detect(tmp_path / "posts.jsonl", tiny_run.encoder))
    assert [row["text"] for row in rows] == texts
    assert "driv" in Graph.from_folder(tiny_run.kg)[rows[0]["triple"]].sentence
    assert 1 >= rows[2]["score"] >= rows[0]["score"] >= 0
    command = [sys.executable, "-m", "pipelines.detect", tmp_path / "posts.jsonl", "--encoder", tiny_run.encoder]
    assert list(map(json.loads, subprocess.check_output(command).splitlines())) == rows


def test_a_pronoun_brings_the_previous_sentence_along():
    assert passages("I know Germans. They are rigid.\nBye!") == [
        "I know Germans.",
        "I know Germans. They are rigid.",
        "Bye!",
    ]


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
