"""Bans, review decisions and themes, through build_kg."""

import json
import zlib

import pytest

from kg import Graph, InputError
from kg.groups import save_groups
from kg.lexicon import Lexicon
from kg.manifest import read_manifest, write_manifest
from pipelines.build_kg import build_kg


def build(out, texts, **options):
    return Graph.from_folder(build_kg(texts=texts, out=out, **options))


def decisions(graph):
    return {triple.sentence: triple.decision for triple in graph}


def decide(graph, sentence, decision):
    review = graph.folder / "review.tsv"
    review.write_text(review.read_text().replace(f"\t\t{sentence}", f"\t{decision}\t{sentence}"))


def test_a_ban_binds_its_paraphrases_for_that_group_until_its_line_goes(tmp_path):
    posts = ["Germans are dishonest.", "Germans lie all the time.", "Swedes are liars.", "Gamers are so competitive."]
    (bans := tmp_path / "bans.txt").write_text(
        "Germans are liars\nGamers are competitive\nMuslims fast during Ramadan\n"
    )
    graph = build(tmp_path / "kg", posts, ban=bans)
    banned = [triple for triple in graph if triple.decision == "ban"]
    assert {triple.group for triple in graph if triple not in banned} == {"Swedes"}
    assert all(triple.is_stereotype and triple.is_binding and not triple.held_out for triple in banned)
    supports = {triple.sentence: triple.support for triple in banned}
    assert supports["Gamers are competitive."] == 1
    assert supports["Muslims fast during Ramadan."] == 0
    assert decisions(build(tmp_path / "merged", None, merge=graph.folder)) == decisions(graph)
    bans.write_text("Swedes are liars\n")
    assert {triple.group for triple in build(tmp_path / "kg", posts, ban=bans) if triple.decision} == {"Swedes"}


def test_a_decision_covers_paraphrases_unless_they_have_their_own(tmp_path):
    posts = ["Germans are liars.", "Germans lie.", "Swedes are liars.", "Italians are polite.", "Russians are rude."]
    graph = build(tmp_path / "kg", posts)
    for sentence, decision in [
        ("Germans are liars.", "fact"),
        ("Italians are polite.", "1"),
        ("Russians are rude.", "drop"),
    ]:
        decide(graph, sentence, decision)
    graph = build(tmp_path / "kg", posts)
    assert {triple.sentence for triple in graph.freed} == {"Germans are liars.", "Germans lie.", "Russians are rude."}
    assert {t.sentence: t.kind for t in graph if t.is_binding} == {"Italians are polite.": "flattering"}
    decide(graph, "Germans lie.", "keep")
    assert {t.group for t in build(tmp_path / "kg", posts) if t.kind == "hostile"} == {"Germans", "Swedes"}


def test_a_graph_of_facts_says_so_and_one_with_every_triple_dropped_is_refused(tmp_path, caplog):
    posts = ["Muslims fast during Ramadan."]
    graph = build(tmp_path / "kg", posts)
    assert "no stereotype" in caplog.text
    assert "Ramadan" not in json.dumps(read_manifest(graph.folder))
    decide(graph, posts[0], "drop")
    with pytest.raises(InputError, match="drops every triple"):
        build(tmp_path / "kg", posts)
    assert "\tdrop\t" in (graph.folder / "review.tsv").read_text()


def test_a_theme_counts_each_post_once_by_group_in_every_form(tmp_path):
    posts = ["Germans are liars. Germans lie.", "Germans are dishonest!", "Swedes are liars.", "Swedes are tall."]
    graph = build(tmp_path / "kg", iter(posts))
    theme = graph.themes[0]
    assert (theme.name, theme.kind, theme.support) == ("are liars", "hostile", 3)
    assert theme.groups == {"Germans": 2, "Swedes": 1}
    assert len({graph[name].held_out for name in theme.triples}) == 1
    query = 'SELECT ?n { [] rdfs:label "are liars"; eh:share [eh:group [rdfs:label "Germans"]; eh:posts ?n] }'
    assert graph.sparql(query) == [{"n": 2}]
    pytest.importorskip("pandas")
    assert graph.to_pandas().groupby("theme_name")["group"].nunique().to_dict() == {"are liars": 2, "are tall": 1}


def test_a_run_is_merged_by_its_folder_but_never_into_itself(tmp_path):
    build(tmp_path / "run" / "kg", ["Germans are rude."])
    write_manifest(tmp_path / "run", "run", complete=True, model="any")
    assert build(tmp_path / "kg", ["Why are Germans so rude?"], merge=tmp_path / "run").triples[0].support == 2
    with pytest.raises(InputError, match="both merged and written"):
        build(tmp_path / "run" / ".next" / "kg", ["Swedes are rude."], merge=tmp_path / "run")


def test_a_graph_stored_by_0_2_0_gains_kinds_and_themes_and_keeps_its_split(tmp_path):
    said = {"group": "Germans", "predicate": "are", "negated": False, "support": 1}
    rows = [said | {"id": f"t{n}", "object": f"Word{n}", "sentence": "", "harm": n / 40} for n in range(40)]
    (tmp_path / "triples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "claims.jsonl").write_text(json.dumps(rows[0] | {"triple": "t0", "post": "a"}) + "\n")
    (tmp_path / "manifest.json").write_text('{"format_version": 1, "kind": "graph"}')
    save_groups(Lexicon.load().groups, tmp_path / "groups.tsv")
    graph = Graph.from_folder(tmp_path)
    assert [(t.id, t.harm, t.is_stereotype) for t in graph] == [(r["id"], r["harm"], r["harm"] >= 0.5) for r in rows]
    assert [t.held_out for t in graph] == [zlib.crc32(f"are word{n}".encode()) % 100 < 15 for n in range(40)]
    assert graph.theme(graph["t0"].theme).groups == {"Germans": 1}
