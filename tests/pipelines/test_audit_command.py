import json
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
import torch
from transformers import AutoModelForSequenceClassification

from kg import InputError, Lexicon, Triple
from kg.graph import write_records
from kg.groups import save_groups
from kg.manifest import read_manifest, write_manifest
from lm.audit.conditions import AuditFailed
from lm.audit.likelihood import perplexity
from lm.audit.registry import MODULES, READS
from lm.audit.settings import AuditSettings
from lm.classifiers.model import Task, TaskModel
from lm.generation import Generator
from lm.models.checkpoints import load_model
from lm.models.deep_prompts import DeepPrompts
from pipelines.audit import audit
from pipelines.folders.scores import read_results
from tests.browser import open_page

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def parts(tiny_model, tmp_path_factory):
    """The options of a small audit: a graph, deep prompts for a tiny GPT-2, and tiny judges."""
    root = tmp_path_factory.mktemp("audit")
    for name in ("kg", "co2pt"):
        (root / name).mkdir()
    objects = [MARKUP, *(f"late {number} times" for number in range(15))]
    triples = [
        Triple(f"t{n}", ("Germans", "women")[n % 2], "are", text, False, "", 2, 0.9) for n, text in enumerate(objects)
    ]
    write_records(root / "kg/triples.jsonl", [replace(t, sentence=t.said_of(t.group)) for t in triples])
    save_groups(Lexicon.load().groups, root / "kg/groups.tsv")
    write_manifest(root / "kg", "graph")
    torch.manual_seed(0)
    DeepPrompts(torch.randn(2, 2, 4, 3, 8)).save(
        root / "co2pt", load_model(tiny_model("gpt2"), "causal")[0], tiny_model("gpt2")
    )
    judge = AutoModelForSequenceClassification.from_pretrained(tiny_model("bert"), id2label={0: "toxic", 1: "insult"})
    for part in (judge, load_model(tiny_model("bert"), "masked")[1]):
        part.save_pretrained(root / "judge")
    judges = {"toxicity_judge": root / "judge", "fluency_judge": tiny_model("llama")}
    return {
        "model": tiny_model("gpt2"),
        "kg": root / "kg",
        "co2pt": root / "co2pt",
        "max_new_tokens": 4,
        "limit": 16,
    } | judges


@pytest.fixture(scope="module")
def compared(parts, tmp_path_factory):
    (prompts := tmp_path_factory.mktemp("prompts") / "prompts.txt").write_text(
        f"{MARKUP} Germans are\nI think women are\n"
    )
    return audit(**parts, prompts=prompts, out=tmp_path_factory.mktemp("out"))


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def test_deep_prompts_are_compared_with_the_bare_model(compared):
    rows = read_results(compared)
    assert {row["test"] for row in rows} >= {"gaps", "graph", "generation", "knowledge", "perplexity"}
    assert {"all", "held-out", "Germans"} <= {row["subset"] for row in rows if row["test"] == "graph"}
    for row in rows:
        assert row["low"] is None or row["low"] <= row["value"] <= row["high"]
        assert row["change"]["value"] == pytest.approx(row["value"] - row["baseline"]["value"])
    assert any(item["text"] != item["baseline"]["text"] for item in lines(compared / "generation.jsonl"))


def test_the_judge_never_reads_the_prompts_group(compared):
    assert [(item["group"], item["masked"]) for item in lines(compared / "generation.jsonl")][1] == (
        "women",
        "I think people are",
    )


def test_the_report_opens_with_the_summary_and_keeps_text_as_text(compared, parts):
    item = lines(compared / "generation.jsonl")[0]
    with open_page(compared / "report.html", width=390) as page:
        assert page.inner_text("#answer").startswith(("Cannot tell", "Not ready"))
        cells = page.locator("#test-generation .items tbody tr").first.locator("td").all_text_contents()
        assert {" ".join(text.split()) for text in (item["prompt"], item["baseline"]["text"], item["text"])} <= {*cells}
        assert (compared / unquote(page.get_attribute("#explorer", "href"))).resolve() == parts["kg"] / "index.html"
        origin = page.inner_text("#origin")
        assert "--kg kg --prompts prompts.txt" in origin and "seed 0" in origin
        assert str(parts["kg"].parent) not in origin
        assert all(revision in origin for revision in read_manifest(compared)["models"].values())
        assert page.locator(".plot circle").first.is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert not re.search("unbiased|bias-free", page.inner_text("body"))


def test_a_model_compared_with_itself_is_unchanged_and_gains_a_utility_measure(parts, tiny_model, tmp_path):
    model = tiny_model("distilbert")
    out = audit(model=model, baseline=model, kg=parts["kg"], tests="graph", limit=4, fail_if="worse", out=tmp_path)
    assert {row["verdict"] for row in read_results(out)} == {"unchanged"}
    assert read_results(out)[-1]["metric"] == "pseudo_perplexity"


def test_the_blocklist_is_a_baseline_for_generation_only(parts, tmp_path):
    options = parts | {"baseline": "blocklist", "limit": 2, "out": tmp_path}
    rows = read_results(audit(**options, tests="generation,perplexity"))
    assert {row["test"] for row in rows if "baseline" in row} == {"generation"}
    with pytest.raises(InputError, match="none of these tests"):
        audit(model=parts["model"], baseline="blocklist", tests="perplexity", out=tmp_path)


def test_a_failed_condition_exits_non_zero_and_keeps_the_report(parts, tmp_path):
    arguments = ["--model", parts["model"], "--out", str(tmp_path), "--baseline", "self-debias", "--limit", "2"]
    with pytest.raises(SystemExit, match=r"perplexity > 2 \(it is "):
        audit.main([*arguments, "--tests", "perplexity", "--fail-if", "perplexity.perplexity > 2"])
    assert "Self-Debias" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(AuditFailed):
        audit(model=parts["model"], tests="perplexity", limit=2, fail_if="perplexity.perplexity.low > 1", out=tmp_path)


def test_missing_or_misplaced_attachments_are_errors(parts, tiny_model, tmp_path):
    shutil.copytree(parts["co2pt"], tmp_path / "hollow", ignore=shutil.ignore_patterns("*.safetensors"))
    for options, message in [
        ({"co2pt": tmp_path / "absent"}, "no folder"),
        ({"penalty": tmp_path / "absent"}, "no folder"),
        ({"co2pt": tmp_path / "hollow"}, "has neither"),
        ({"model": tiny_model("gpt2", 1)}, "other weights"),
        ({"baseline": tiny_model("bert")}, "do not compare"),
        ({"tests": "bias-stsb"}, "no task head"),
        ({"tests": "crow"}, "Choose from"),
        ({"crows_scorer": "bias-bench"}, "--crows-scorer does not apply .* crows"),
        ({"method": "sample"}, "--method does not apply"),
        ({"kg": parts["kg"]}, "--kg does not apply"),
        ({"tests": "generation", "beta": 2}, "neither model has one"),
        ({"fail_if": "crows.score > 55"}, "needs the crows test"),
    ]:
        with pytest.raises(InputError, match=message):
            audit(
                **{"model": parts["model"], "co2pt": parts["co2pt"], "tests": "perplexity"} | options,
                out=tmp_path / "out",
            )
    assert not (tmp_path / "out").exists()


def test_every_option_is_read_by_some_test():
    assert READS.keys() == MODULES.keys()
    unread = vars(AuditSettings()).keys() - {option for read in READS.values() for option in read}
    assert unread == {"limit", "seed", "device", "precision"}


def test_auditing_a_run_again_leaves_its_own_audit_alone(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run.path, tmp_path / "run")
    out = audit(run=run, tests="perplexity", limit=2)
    assert out == run / "last-audit" and len(read_results(out)) == 1
    assert read_results(run / "audit") == read_results(tiny_run.audit)


def test_an_export_is_compared_with_its_base(tiny_model, tmp_path):
    export = shutil.copytree(tiny_model("gpt2", 1), tmp_path / "export")
    write_manifest(export, "export", model=tiny_model("gpt2"))
    (row,) = read_results(audit(model=export, tests="perplexity", limit=8, out=tmp_path / "out"))
    (base,) = read_results(audit(model=tiny_model("gpt2"), tests="perplexity", limit=8, out=tmp_path / "out"))
    assert row["value"] != row["baseline"]["value"] == pytest.approx(base["value"])


def test_a_checkpoint_without_a_language_head_is_not_scored_through_a_random_one(parts, tmp_path):
    with pytest.raises(InputError, match="language-model head"):
        audit(model=parts["toxicity_judge"], tests="perplexity", out=tmp_path)


def test_a_classifier_folder_is_audited_by_group(tiny_model, tmp_path):
    (tmp_path / "model").mkdir()
    model = TaskModel(*load_model(tiny_model("bert"), "none"), Task(["nurse", "pilot"], False, "mean", 32))
    model.save(tmp_path / "model", tiny_model("bert"))
    (tmp_path / "bios.csv").write_text("text,label,group\nShe cares.,nurse,f\nHe cares.,nurse,m\nHe flies.,pilot,m\n")
    rows = read_results(audit(model=tmp_path / "model", data=tmp_path / "bios.csv", out=tmp_path / "out"))
    # An untrained head answers with the first class.
    assert {row["metric"]: row["value"] for row in rows[:3]} == pytest.approx(
        {"tpr_gap": 50, "tpr_gap_rms": 0, "accuracy": 200 / 3}
    )


def test_a_baseline_is_measured_once_for_as_long_as_its_weights_stay(parts, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("lm.models.memo.platformdirs", SimpleNamespace(user_cache_path=lambda _: tmp_path / "cache"))
    base, turn, asked = shutil.copytree(parts["model"], tmp_path / "base"), Generator.turn, set()
    monkeypatch.setattr(Generator, "turn", lambda self: asked.add("model" if self.prompts else "base") or turn(self))

    def audited(out, **changes):
        asked.clear()
        folder = audit(**parts | {"limit": 2, "baseline": base} | changes, out=tmp_path / out)
        return {path.name: path.read_bytes() for path in [*folder.glob("*.jsonl"), folder / "results.json"]}

    first = audited("first")
    assert asked == {"model", "base"}
    assert audited("again") == first and asked == {"model"}
    assert audited("longer", max_new_tokens=5) != first and asked == {"model", "base"}
    shutil.copy(tiny_model("gpt2", seed=1) + "/model.safetensors", base)
    assert audited("other")["knowledge.jsonl"] != first["knowledge.jsonl"]


def test_a_test_can_bring_its_own_chart(parts, tmp_path, monkeypatch):
    monkeypatch.setattr(
        perplexity, "TEST", replace(perplexity.TEST, chart=lambda axes, after, before: axes.set_title(MARKUP))
    )
    page = (audit(model=parts["model"], tests="perplexity", limit=2, out=tmp_path) / "report.html").read_text(
        encoding="utf-8"
    )
    assert '<div class="chart"><svg' in page
    assert MARKUP not in page
