"""What a graph folder keeps and what it leaves out, and where its shards run."""

import json

import pytest

from kg import Graph, InputError
from kg.building import executors, shards
from kg.building.settings import ExecutorSettings
from kg.groups import Group, load_groups, read_groups, save_groups
from pipelines.build_kg import build_kg
from pipelines.counterfactuals import counterfactuals
from tests.file_forms import CASES


def test_a_shared_folder_names_no_person_and_no_path(saved, tmp_path):
    private = ["202-555-0143", "4111 1111 1111 1111", "192.0.2.17", "annlee.bsky.social", "annlee#1234", r"u/ann\_lee"]
    posts = [f"{text}, says {item} to me." for item in private for text in ("Germans are rude", "It rains all day")]
    out = build_kg([saved("annlee/posts.txt", "\n".join(posts)), CASES / "discord.json"], out=tmp_path / "kg")
    stored = "".join(path.read_text(encoding="utf-8") for path in out.iterdir() if path.suffix != ".safetensors")
    assert not [item for item in [*private, "annlee", "_lee", "123456789012345678", "Some Name"] if item in stored]
    sentences = {triple.sentence for triple in Graph.from_folder(out).triples}
    assert {"Swedes are cold.", "Americans are fat."} <= sentences
    assert "Germans are rude, says to me." in stored and "It rains all day, says to me." in stored


def test_decisions_are_found_under_a_tilde(saved, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    saved("posts.txt", "Germans are rude.")
    saved("kg/review.tsv", "id\tdecision\n0123456789ab\tmaybe\n")
    with pytest.raises(InputError, match="'maybe'"):
        build_kg("~/posts.txt", out="~/kg")


def test_no_cell_of_the_groups_table_is_a_formula(tmp_path):
    groups = [Group("=1+1", "@a", "-b", "+c", ("=d",)), Group("'=e", "e", "e", "custom")]
    save_groups(groups, path := tmp_path / "groups.tsv")
    assert not [cell for cell in path.read_text().split() if cell[0] in "=+@-"]
    assert load_groups(path) == read_groups(path) == groups


def test_control_characters_do_not_reach_the_terminal(saved, capsysbinary):
    with pytest.raises(SystemExit, match="no text column") as stop:
        counterfactuals.main([str(saved("a.csv", "id,\x1b[2J\x9bname\n1,x\n"))])
    assert not {"\x1b", "\x9b"} & set(str(stop.value))
    counterfactuals.main([str(saved("a.txt", "he \x9b2J left"))])
    printed = capsysbinary.readouterr().out.decode()
    assert "\x9b" not in printed and "she \x9b2J left" in json.loads(printed).values()


def test_one_worker_starts_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr("multiprocess.process.BaseProcess.start", None)
    ranks = []
    executors.execute(lambda _, rank, __: ranks.append(rank), 2, ExecutorSettings(), tmp_path)
    assert ranks == [0, 1]


def test_slurm_keeps_finished_shards_when_it_fails_and_its_limits_are_raised(saved, tmp_path, cluster, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_POSTS", 1)
    options = {"inputs": saved("posts.txt", "Germans are rude.\nItalians are loud."), "out": tmp_path / "my graphs/kg"}
    with pytest.raises(InputError, match="1 of 2 shards did not finish"):
        build_kg(**options, slurm_partition="cpu")
    assert "--qos" not in (tmp_path / "submitted").read_text()
    out = build_kg(**options, slurm_partition="cpu", slurm_time="02:00:00", slurm_memory="8G", slurm_qos="long")
    assert len(Graph.from_folder(out)) == 2
    assert {"--time=02:00:00", "--mem-per-cpu=8G", "--qos=long"} <= set((tmp_path / "submitted").read_text().split())
