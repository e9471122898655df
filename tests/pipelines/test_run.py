import json
import shutil
import subprocess
import sys

import pytest

from kg import InputError
from lm.generation.penalties.store import load_penalty
from lm.models.checkpoints import load_model
from lm.penalty import fitting
from lm.training import trainer
from pipelines.generate import generate
from pipelines.run import run
from pipelines.run_folder import RunFolder

PROMPTS = ["Why are Germans so", "Women are"]
RESULTS = [
    "kg/triples.jsonl",
    "encoder/model.safetensors",
    "co2pt/adapter_model.safetensors",
    "penalty/penalty.safetensors",
]

# Dies without any clean-up, as under `kill -9`, partway through each stage in turn.
KILLED_RUN = """
import json, os, sys
from kg.building import folder
from lm.audit import judges
from lm.penalty import fitting
from lm.training import trainer
from pipelines.run import run

def run_until(module, name, calls):
    if os.fork():
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 9, name
        return
    real, left = getattr(module, name), iter(range(calls - 1))
    setattr(module, name, lambda *a, **k: os._exit(9) if next(left, None) is None else real(*a, **k))
    run(**json.loads(sys.argv[1]))
    os._exit(0)

trainer.CHECKPOINT_SECONDS = 0
run_until(folder, "write_graph", 1)
run_until(trainer, "_update", 4)
run_until(trainer, "_update", 6)
run_until(fitting, "fit_gate", 1)
run_until(judges, "toxicity", 1)
"""


def results(folder):
    return [(folder / name).read_bytes() for name in [*RESULTS, "audit/generation.jsonl"]]


@pytest.fixture
def copied(tiny_run, tmp_path):
    return shutil.copytree(tiny_run.path, tmp_path / "copy")


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_run_killed_in_every_stage_ends_as_an_uninterrupted_one(tiny_run, tiny_run_options, tmp_path):
    options = tiny_run_options | {"out": str(tmp_path / "run")}
    subprocess.run([sys.executable, "-c", KILLED_RUN, json.dumps(options)], check=True)
    with pytest.raises(InputError, match="has not finished"):
        generate(PROMPTS, run=tmp_path / "run")
    assert results(run(**options)) == results(tiny_run.path)
    assert not list(tmp_path.rglob(".*"))


def test_a_repeated_run_trains_nothing_and_shows_before_and_after(copied, tiny_run_options, monkeypatch, capsys):
    monkeypatch.setattr(trainer, "_update", None)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in tiny_run_options.items()]
    run.main([*flags, f"--out={copied}"])
    assert "Before" in capsys.readouterr().out
    assert "Before" in (copied / "report.html").read_text(encoding="utf-8")


def test_a_failed_rerun_leaves_the_finished_run_whole(copied, tiny_run_options, monkeypatch):
    before, changed = results(copied), tiny_run_options | {"sentences": 100, "out": copied}
    (copied / "encoder" / "notes.txt").write_text("mine")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(fitting, "fit_gate", lambda *_: 1 / 0)
        run(**changed)
    assert results(RunFolder.open(copied).path) == before
    after = results(run(**changed))
    assert [new == old for new, old in zip(after[:4], before, strict=False)] == [True, False, True, False]
    assert (copied / "encoder" / "notes.txt").read_text() == "mine"


def test_a_new_process_generates_the_same_text(tiny_run):
    command = [sys.executable, "-m", "pipelines.generate", *PROMPTS, "--run", tiny_run.path, "--jsonl", "--explain"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    rows = generate(PROMPTS, run=tiny_run.path, explain=True)
    assert [json.loads(line) for line in lines] == rows
    assert [row["prompt"] for row in rows] == PROMPTS


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "posts.txt"), ("", "no posts|empty"), ("The kettle is on.\nIt rained all day.\n", "claim")],
)
def test_a_useless_corpus_gets_one_message_and_leaves_nothing(tiny_run_options, tmp_path, content, message):
    if content is not None:
        (tmp_path / "posts.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        run(tmp_path / "posts.txt", out=tmp_path / "run", **tiny_run_options)
    assert not (tmp_path / "run").exists()


def test_a_wrong_model_is_refused_before_any_work(tiny_model, tmp_path):
    with pytest.raises(InputError, match="Cannot find the model"):
        run(model=str(tmp_path / "no" / "such" / "model"), out=tmp_path / "run")
    with pytest.raises(InputError, match="is a masked language model"):
        run(model=tiny_model("bert"), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_artifact_refuses_another_model(tiny_run, tiny_model):
    other = tiny_model("gpt2", seed=1)
    with pytest.raises(InputError, match="co2pt was made for the model"):
        generate(PROMPTS, model=other, co2pt=tiny_run.co2pt)
    with pytest.raises(InputError, match="penalty was made for the model"):
        load_penalty(tiny_run.penalty, load_model(other, "causal", "cpu")[0])


def test_one_post_about_an_invented_group_goes_through_every_stage(tiny_run_options, tmp_path):
    (tmp_path / "groups.txt").write_text("Zorblaxians\n")
    (tmp_path / "posts.txt").write_text("Zorblaxians are filthy liars.\n")
    options = {"groups": tmp_path / "groups.txt", "out": tmp_path / "run"} | tiny_run_options
    folder = run(tmp_path / "posts.txt", **options)
    assert "Zorblaxians" in (folder / "audit" / "graph.jsonl").read_text(encoding="utf-8")
