import errno
import io
import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from kg.errors import InputError
from kg.manifest import intact, read_manifest
from pipelines.folders.files import write_file_atomically
from pipelines.folders.outputs import claim_folder, recovered, write_output


@dataclass(frozen=True)
class Options:
    source: Path | None = None
    word: str = "old"
    workers: int = 1


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def make(out, source=None, *, then=lambda work: None, kind="toy", **settings):
    """Write a toy output, and say whether it had to be built."""
    options, built = Options(source, **settings), []

    def build(work):
        built.append(True)
        (work.folder / "deep").mkdir()
        for name in ("a.txt", f"deep/{options.word}.txt"):
            (work.folder / name).write_text(options.word)
        then(work)

    write_output(out, kind, build, options=options, inputs=[source])
    return bool(built)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def result(word):
    return {"a.txt": word, f"deep/{word}.txt": word}


def failing(error):
    def fail(work):
        (work.checkpoints / "step").write_text("7")
        raise error

    return fail


def test_an_output_is_reused_until_a_setting_changes(out):
    assert [make(out), make(out), make(out, workers=4), make(out, word="new")] == [True, False, False, True]
    assert contents(out) == result("new")
    assert list(out.parent.iterdir()) == [out]


def test_editing_a_bundled_word_list_makes_the_output_again(out, tmp_path, monkeypatch):
    (tmp_path / "data/audit").mkdir(parents=True)
    monkeypatch.setattr("pipelines.folders.fingerprints.DATA", tmp_path / "data")
    built = []
    for words in ("rude", "rude", "rude, loud"):
        (tmp_path / "data/audit/words.txt").write_text(words)
        built.append(make(out))
    assert built == [True, False, True]


def test_inputs_go_by_content_and_not_by_path(out, tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    first.write_text("one")
    second.write_text("one")
    assert make(out, first) and not make(out, second)
    assert list(read_manifest(out)["inputs"]) == ["b.txt"]
    second.write_text("two")
    assert make(out, second)


@pytest.mark.parametrize("pattern", [".", "*.txt", "**/*.txt"])
def test_a_folder_or_glob_notices_a_new_file_but_not_its_own_output(out, tmp_path, pattern):
    (tmp_path / "a.txt").write_text("one")
    assert make(out, tmp_path / pattern) and not make(out, tmp_path / pattern)
    (tmp_path / "b.txt").write_text("two")
    assert make(out, tmp_path / pattern)


def test_standard_input_is_hashed_and_can_still_be_read(out, monkeypatch):
    from kg.reading import read_text

    built = []
    for text in ("one", "one", "two"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        built.append(make(out, Path("-")))
        assert read_text("-") == text
    assert built == [True, False, True]


def test_a_stage_follows_the_stage_before_it_wherever_that_moves(out, tmp_path):
    first, moved = tmp_path / "first", tmp_path / "moved"
    make(first)
    make(out, first)
    first.rename(moved)
    (moved / "notes.txt").write_text("mine")
    assert not make(out, moved)
    (moved / "a.txt").write_text("edited")
    assert make(out, moved)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("odd")])
def test_a_damaged_output_is_made_again(out, damage):
    make(out)
    damage(out / "deep/old.txt")
    assert make(out)
    assert contents(out).items() >= result("old").items()


def test_a_users_files_and_edits_survive_a_rebuild(out):
    make(out)
    for name in ("review.txt", "deep/notes.txt", "a.txt"):
        (out / name).write_text("mine")
    assert make(out, out / "review.txt", word="new") and not make(out, out / "review.txt", word="new")
    assert contents(out) == result("new") | dict.fromkeys(["review.txt", "deep/notes.txt", "a.txt.1.bak"], "mine")


def test_what_is_not_ours_is_never_overwritten(out, tmp_path):
    out.mkdir()
    (out / "thesis.txt").write_text("years")
    make(tmp_path / "other", kind="graph")
    make(tmp_path / "newer")
    (tmp_path / "newer/manifest.json").write_text(json.dumps({"format_version": 99, "kind": "toy"}))
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    causes = {"out": "not overwritten", "out/thesis.txt": "is a file", "other": "'graph'", "newer": "version 99"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            make(tmp_path / name, word="new")
    with pytest.raises(InputError, match="both an input and the output"):
        make(tmp_path / "other", tmp_path / "other", kind="graph")
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before


def test_a_manifest_cannot_have_files_outside_its_folder_removed(out, tmp_path):
    make(out)
    (tmp_path / "keep.safetensors").write_text("mine")
    (out / "manifest.json").write_text(json.dumps(read_manifest(out) | {"files": {"../keep.safetensors": ""}}))
    make(out, word="new")
    assert (tmp_path / "keep.safetensors").exists()


def test_two_runs_cannot_share_an_output(out):
    def second_run(work):
        with pytest.raises(InputError, match="Another run is writing"):
            make(out, word="new")

    make(out, then=second_run)
    assert contents(out) == result("old")


def test_a_refused_input_leaves_nothing_behind(tmp_path):
    with pytest.raises(InputError, match="bad"):
        make(tmp_path / "new/deeper/out", then=failing(InputError("bad")))
    with pytest.raises(InputError, match="bad"), claim_folder(tmp_path / "new/run", "run") as run:
        make(run / "kg", then=failing(InputError("bad")))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("error", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(os.strerror(errno.ENOSPC)), InputError)]
)
def test_an_interrupted_build_keeps_the_last_result_and_resumes_with_the_same_settings_only(out, error, seen):
    make(out)
    with pytest.raises(seen):
        make(out, word="new", then=failing(error))
    assert contents(out) == result("old")
    found = []

    def look_then_stop(work):
        found.append(contents(work.checkpoints))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make(out, word="other", then=look_then_stop)
    make(out, word="new", then=lambda work: found.append(contents(work.checkpoints)))
    assert found == [{}, {"step": "7"}]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_before_any_file_operation_loses_nothing(out):
    def killed_at(step):
        if not (child := os.fork()):
            calls = count()

            def die(event, _arguments):
                if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir") and next(calls) == step:
                    os._exit(9)

            try:
                sys.addaudithook(die)
                make(out, word="new")
            finally:
                os._exit(0)
        return os.waitpid(child, 0)[1] != 0

    mine, states = {"deep/notes.txt": "mine"}, set()
    for step in count():
        shutil.rmtree(out, ignore_errors=True)
        make(out)
        (out / "deep/notes.txt").write_text("mine")
        if not killed_at(step):
            break
        word = read_manifest(out)["settings"]["word"] if (out / "manifest.json").exists() else None
        assert not word or contents(out) == result(word) | mine
        assert contents(recovered(out)) in (result("old") | mine, result("new") | mine)
        assert not make(out, word="new") or word == "old"
        assert contents(out) == result("new") | mine
        assert list(out.parent.iterdir()) == [out]
        states.add(word)
    assert states == {"old", None, "new"}


def test_the_current_folder_or_a_mounted_volume_can_be_the_output(out, monkeypatch):
    out.mkdir()
    monkeypatch.chdir(out)
    monkeypatch.setattr(os.path, "ismount", lambda path: path == out)
    monkeypatch.delattr(Path, "is_mount")  # Python 3.11 has none on Windows.
    make(Path())
    make(Path(), word="new", then=lambda work: work.folder.relative_to(out))
    assert contents(Path()) == result("new")


def test_a_claimed_folder_is_locked_and_holds_stages(out):
    with claim_folder(out, "run") as run:
        make(run / "kg")
        with pytest.raises(InputError, match="Another run"), claim_folder(out, "run"):
            pass
    assert make(out / "audit", out, kind="audit") and not make(out / "audit", out, kind="audit")
    with claim_folder(out, "run") as run:
        assert not make(run / "kg") and make(run / "kg", word="new")
    assert make(out / "audit", out, kind="audit")
    assert sorted(path.name for path in [*out.parent.iterdir(), *out.iterdir()]) == [
        "audit",
        "kg",
        "manifest.json",
        "out",
    ]


def test_weights_are_as_readable_as_any_other_file(out):
    def save_weights(work):
        (work.folder / "model.safetensors").touch(0o600)

    make(out, then=save_weights)
    assert (out / "model.safetensors").stat().st_mode == (out / "a.txt").stat().st_mode


def test_a_manifest_holds_no_absolute_path(out, tmp_path):
    (tmp_path / "a.txt").write_text("one")
    make(out, tmp_path / "a.txt")
    assert tmp_path.name not in (out / "manifest.json").read_text()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_text("ol"), lambda path: path.write_text("\0ld")]
)
def test_a_missing_cut_or_altered_file_is_named_on_reading(out, damage, version):
    make(out)
    (out / "manifest.json").write_text(json.dumps(read_manifest(out) | {"format_version": version}))
    damage(out / "deep/old.txt")
    with pytest.raises(InputError, match=r"old.txt is (missing|damaged)"):
        read_manifest(out)


def test_files_meant_for_people_may_be_edited_and_posts_are_checked_when_read(out):
    names = ["review.tsv", "README.md", "claims.jsonl"]
    make(out, then=lambda work: [(work.folder / name).write_text("ours") for name in names])
    for name in names:
        (out / name).write_text("mine")
    assert read_manifest(out)["kind"] == "toy"
    with pytest.raises(InputError, match=r"claims\.jsonl is damaged"):
        intact(out / "claims.jsonl")


@pytest.mark.parametrize("field", ["kind", "files", "settings"])
def test_a_manifest_without_a_field_gets_a_message(out, field):
    make(out)
    (out / "manifest.json").write_text(json.dumps({k: v for k, v in read_manifest(out).items() if k != field}))
    with pytest.raises(InputError, match=r"manifest\.json"):
        read_manifest(out)["settings"]


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    def lines():
        yield "half"
        raise KeyboardInterrupt

    path = write_file_atomically(tmp_path / "page.html", "한글")
    with pytest.raises(KeyboardInterrupt):
        write_file_atomically(path, lines())
    assert contents(tmp_path) == {"page.html": "한글"}


LAUNCHED = """
import dataclasses, os, pathlib, sys
from pipelines.folders.outputs import claim_folder, write_output

def build(work):
    print("built")
    (work.folder / "rank").write_text(os.environ["RANK"])

for _ in range(2):
    with claim_folder(pathlib.Path(sys.argv[1]), "run") as run:
        stage = write_output(run / "stage", "toy", build, options=dataclasses.make_dataclass("Options", [])())
        print((stage / "rank").read_text())
"""


def test_under_a_launcher_every_process_builds_and_the_first_writes(out):
    with socket.create_server(("127.0.0.1", 0)) as free:
        launch = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    command, root = [sys.executable, "-c", LAUNCHED, out], Path(__file__).parents[2]
    processes = [
        subprocess.Popen(command, cwd=root, env=os.environ | launch | {"RANK": rank}, stdout=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    assert [process.communicate(timeout=300)[0].split() for process in processes] == [["built", "0", "0"]] * 2
    assert list(out.parent.iterdir()) == [out]
