"""Runs every sample in the docs, page by page, with tiny models in place of the default ones."""

import csv
import importlib
import re
import shlex
import shutil
import subprocess
from itertools import groupby
from pathlib import Path

import pytest

from kg.reading import read_posts
from kg.resources import DATA
from lm.audit.settings import FLUENCY_JUDGE
from lm.encoder.settings import EncoderSettings
from lm.models import hub
from lm.settings import DETECTOR, ENCODER, GENERATOR
from pipelines.cli import COMMANDS
from pipelines.plumbing.command import Command

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


SIZES = {
    "run": {"contexts": 16, "samples": 8, "limit": 2},
    "fit_penalty": {"samples": 8},
    "export": {"contexts": 16, "limit": 2},
}


def with_small_sizes(validated):
    def shrunk(command, given):
        on_a_graph = command.__name__ == "co2pt" and not given.get("train")
        return validated(command, given | ({"contexts": 16} if on_a_graph else SIZES.get(command.__name__, {})))

    return shrunk


@pytest.fixture
def workplace(tiny_run, tiny_model, cluster, tmp_path, monkeypatch):
    tiny, real = {DETECTOR: "bert", ENCODER: "distilbert", GENERATOR: "gpt2", FLUENCY_JUDGE: "llama"}, hub._snapshot
    folders = {name: Path(tiny_model(family)) for name, family in tiny.items()}
    folders[FLUENCY_JUDGE] = Path(shutil.copytree(folders[FLUENCY_JUDGE], tmp_path / "chat-model"))
    (folders[FLUENCY_JUDGE] / "chat_template.jinja").write_text("{% for m in messages %}{{ m.content }}\n{% endfor %}")
    monkeypatch.setattr(hub, "_snapshot", lambda name: folders.get(name) or real(name))
    monkeypatch.setattr(EncoderSettings, "sentence_count", lambda *_: 64)
    monkeypatch.setattr(Command, "_validated", with_small_sizes(Command._validated))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_run.path, "runs/sample")
    shutil.copy(DATA / "sample_posts.csv", "posts.csv")
    texts = [post.text for post in read_posts("posts.csv")][:96]
    people = [("He", "male"), ("She", "female")] * 48
    labelled = [
        (f"{who} wrote: {text}", int(len(text) > 45), group) for text, (who, group) in zip(texts, people, strict=True)
    ]
    pairs = [(f"A man said: {text}", texts[index // 2], index % 6) for index, text in enumerate(texts)]
    tables = {
        "labelled.csv": [("text", "label", "group"), *labelled[:64]],
        "test.csv": [("text", "label", "group"), *labelled[64:]],
        "pairs.csv": [("sentence1", "sentence2", "score"), *pairs[:64]],
        "test-pairs.csv": [("sentence1", "sentence2", "score"), *pairs[64:]],
        "left.csv": list(zip(["text", *texts[:32]])),
        "right.csv": list(zip(["text", *texts[32:64]])),
    }
    for name, rows in tables.items():
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path))
    Path("bias-stsb").mkdir()
    Path("bias-stsb/bias_evaluation_STS-B.tsv").write_text("a man sings\ta cook sings\ta woman sings\ta cook sings\n")


def run_shell(block):
    """Our commands run in this process, where the tiny models are; the rest goes to the shell."""
    lines = block.replace("\\\n", " ").splitlines()
    for ours, group in groupby(lines, lambda line: line.startswith("evenhand ")):
        if not ours:
            subprocess.run(["bash", "-e"], input="\n".join(group) + "\n", text=True, check=True)
            continue
        for line in group:
            _, name, *arguments = shlex.split(line, comments=True)
            getattr(importlib.import_module(f"pipelines.{name}"), name).main(arguments)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_every_sample_runs(page, workplace):
    names = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(block, page, "exec"), names)
        else:
            run_shell(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_benchmarks_exist(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for module in re.findall(r"-m ((?:benchmarks|tests)[\w.]*\w)", text):
        assert importlib.import_module(module).__doc__, module


def test_only_the_results_page_has_commands_that_are_not_run():
    unrun = re.compile(r"^```text\n(?:evenhand|python|torchrun|accelerate) ", re.MULTILINE)
    assert [page.name for page in PAGES if unrun.search(page.read_text("utf-8"))] == ["results.md"]


def test_every_command_is_documented():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert [name for name in COMMANDS if f"`{name}" not in text] == []


def test_ci_runs_the_readmes_install_and_test_commands():
    install, test = re.findall(r"^```sh\n(.*?)\n```$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    lines = (ROOT / ".ci" / "run").read_text("utf-8").splitlines()
    assert install.removesuffix(" && .venv/bin/evenhand run") in lines
    assert test in lines
