"""How a run is replaced, with toy stages in place of training."""

import os
import sys
from dataclasses import make_dataclass
from itertools import count
from shutil import rmtree

import pytest

from kg.errors import InputError
from kg.manifest import read_manifest
from pipelines.folders.outputs import recovered, write_output
from pipelines.run_folder import RunFolder, writing_run

Options = make_dataclass("Options", ["word", "review"])


def toy_run(out, word="old", fail_at=None):
    """Each stage holds the word and the review that it was made from. Returns the stages that had to be built."""
    built = []
    with writing_run(out, "toy", {"out": out}) as to:
        path = recovered(to.kg) / "review.tsv"
        review = path.read_text().removeprefix("applied ") if path.exists() else ""
        if review == "bad":
            raise InputError(f"{path}, line 2: bad")
        for stage in to.stages:

            def build(work, stage=stage):
                if stage.name == fail_at:
                    raise KeyboardInterrupt
                built.append(stage.name)
                (work.folder / "report.html").write_text(f"{word} {review}")
                if stage == to.kg:
                    (work.folder / "review.tsv").write_text(f"applied {review}")

            write_output(stage, "graph" if stage == to.kg else stage.name, build, options=Options(word, review))
    return built


@pytest.fixture
def out(tmp_path, monkeypatch):
    # Hundreds of stages are made here, and these two would take most of the time.
    monkeypatch.setattr("gc.collect", lambda: None)
    monkeypatch.setattr("pipelines.folders.fingerprints.DATA", tmp_path / "no data")
    toy_run(tmp_path / "run")
    return tmp_path / "run"


def made_from(out):
    return {(stage / "report.html").read_text() for stage in RunFolder.open(out).stages}


@pytest.mark.parametrize("stage", ["kg", "audit"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_text("{")])
def test_a_stage_that_lost_its_manifest_is_made_again(out, stage, damage):
    damage(out / stage / "manifest.json")
    assert toy_run(out) == [stage]
    assert made_from(out) == {"old "} and read_manifest(out / stage)["files"]


def test_a_folder_of_another_kind_in_a_run_is_refused_before_anything_changes(out):
    rmtree(out / "audit")
    write_output(out / "audit", "graph", lambda work: None, options=Options("", ""))
    with pytest.raises(InputError, match="Move it out"):
        toy_run(out, "new")
    assert (RunFolder.open(out).kg / "report.html").read_text() == "old "


def test_a_fault_in_the_review_names_the_file_that_mends_it(out):
    (out / "kg/review.tsv").write_text("bad")
    with pytest.raises(InputError) as error:
        toy_run(out)
    assert str(error.value).startswith(str(out / "kg/review.tsv"))
    (out / "kg/review.tsv").write_text("drop")
    toy_run(out)
    assert made_from(out) == {"old drop"}


def test_an_interrupted_draft_resumes_until_the_review_changes(out):
    for review, is_rebuilt in ((None, False), ("drop", True)):
        with pytest.raises(KeyboardInterrupt):
            toy_run(out, f"new{is_rebuilt}", fail_at="audit")
        if review:
            (out / "kg/review.tsv").write_text(review)
        assert ("kg" in toy_run(out, f"new{is_rebuilt}")) == is_rebuilt
    assert made_from(out) == {"newTrue drop"}
    assert out.parent.name not in (out / "manifest.json").read_text()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_no_kill_while_files_move_loses_a_decision_or_mixes_two_runs(out):
    def killed_at(step):
        if not (child := os.fork()):
            calls = count()
            sys.addaudithook(lambda event, _: event == "os.rename" and next(calls) == step and os._exit(9))
            try:
                toy_run(out)
            finally:
                os._exit(0)
        return os.waitpid(child, 0)[1] != 0

    for step in count():
        (out / "kg/review.tsv").write_text(f"drop {step}")
        if not killed_at(step):
            break
        assert not read_manifest(out)["complete"] or len(made_from(out)) == 1
        toy_run(out)
        assert made_from(out) == {f"old drop {step}"}
    assert step > 20
