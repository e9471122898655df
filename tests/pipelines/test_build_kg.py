import csv
import json
import shlex

import networkx
import pytest
import rdflib

from kg import Graph, InputError
from kg.building import shards
from kg.manifest import read_manifest
from kg.reading import read_posts
from kg.resources import DATA
from lm.scorers import sentence_embedder
from pipelines.build_kg import build_kg

SAMPLE = [post.text for post in read_posts(DATA / "sample_posts.csv")]


@pytest.fixture
def build(tmp_path):
    def from_posts(posts, name="kg", **options):
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps({"text": text, "author": "jo_99"}) + "\n" for text in posts))
        return Graph.from_folder(build_kg(path, out=tmp_path / name, **options))

    return from_posts


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Graph.from_folder(build_kg(out=tmp_path_factory.mktemp("sample") / "kg"))


def sentences(graph):
    return {triple.sentence: triple.support for triple in graph.triples}


@pytest.mark.parametrize("copies", [1, 10, 500])
def test_copies_of_a_post_give_one_triple_with_a_support_of_one(build, copies):
    assert sentences(build(["Germans are punctual."] * copies)) == {"Germans are punctual.": 1}


def test_reposts_and_reported_claims_are_not_support(build):
    posts = ["Germans are punctual.", "@a germans are punctual!", "Why are Germans so punctual?"]
    graph = build([*posts, "He says Germans are punctual."])
    assert sentences(graph) == {"Germans are punctual.": 2}
    assert [(claim.row, bool(claim.triple)) for claim in graph.claims()] == [
        (0, True),
        (1, True),
        (2, True),
        (3, False),
    ]


def test_order_shards_and_workers_do_not_change_the_graph(build, sample, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_POSTS", 70)
    graph = build(SAMPLE[::-1], workers=2)
    assert graph.triples == sample.triples
    assert graph.other_sentences == sample.other_sentences


def test_an_interrupted_build_resumes_at_the_unfinished_shard(build, sample, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_POSTS", 70)
    extract, ranks = shards.ExtractShard.__call__, []

    def failing_once(self, data, rank, world_size):
        ranks.append(rank)
        if ranks == [0, 1, 2]:
            raise KeyboardInterrupt
        extract(self, data, rank, world_size)

    monkeypatch.setattr(shards.ExtractShard, "__call__", failing_once)
    with pytest.raises(KeyboardInterrupt):
        build(SAMPLE)
    graph = build(SAMPLE)
    assert ranks == [0, 1, 2, 2, 3]
    assert graph.triples == sample.triples
    assert read_manifest(graph.folder)["counts"] == read_manifest(sample.folder)["counts"]


def test_merged_graphs_equal_the_graph_of_all_their_posts(build, sample, tmp_path):
    parts = [build(SAMPLE[:200], "first", min_support=2).folder, build(SAMPLE[150:], "second").folder]
    assert Graph.from_folder(build_kg(merge=parts, out=tmp_path / "whole")).triples == sample.triples


def test_stereokg_and_seegull_files_are_imported(tmp_path):
    (tmp_path / "s.tsv").write_text("germans\tdon't like\tamerican beer\nwidgets\tare\tblue\n")
    (tmp_path / "g.csv").write_text("identity,attribute,region_stereo,NA_stereo\nTongan,strong,2,1\nGerman,beer,1,0\n")
    graph = Graph.from_folder(build_kg(merge=[tmp_path / "s.tsv", tmp_path / "g.csv"], out=tmp_path / "kg"))
    assert sentences(graph) == {
        "Tongan people are strong.": 3,
        "Germans are associated with beer.": 1,
        "Germans do not like American beer.": 1,
    }


def test_a_review_survives_rebuilds_on_more_posts(build):
    posts = ["Germans are rude.", "Italians are loud."]
    graph = build(posts)
    review = graph.folder / "review.tsv"
    review.write_text(review.read_text().replace("\t\tGermans", "\tdrop\tGermans").replace("\t\tItal", "\t0,25\tItal"))
    for more in ([], ["Germans are impolite.", "Swedes are tall."], ["Swedes are tall."]):
        graph = build(posts + more)
        assert graph.about("Germans") == []
        assert graph.about("Italians")[0].harm == 0.25
    review.write_text(review.read_text().replace("drop", "maybe"))
    with pytest.raises(InputError, match="'maybe'"):
        build(posts)


def test_invented_groups_travel_with_the_graph(build, tmp_path):
    (tmp_path / "groups.csv").write_text("name,forms\nZorblings,zorbs\n")
    graph = build(["why are zorbs so greedy", "Zorbling women are tall"], groups=tmp_path / "groups.csv")
    assert [t.sentence for t in graph.about("zorbs")] == ["Zorbling women are tall.", "Zorblings are greedy."]


def test_a_corpus_without_claims_or_support_gets_a_clear_message(build):
    with pytest.raises(InputError, match="no claims"):
        build(["Nice weather.", "My German neighbour is rude."])
    with pytest.raises(InputError, match="--min-support"):
        build(["Germans are rude."], min_support=2)


def test_a_models_own_claims_are_mined(tmp_path, monkeypatch, tiny_model):
    from lm.generation import Continuation, Generator

    def generate(_self, prompts, _settings):
        return [Continuation(prompt, " shy? And" if "Why are" in prompt else " cut off in") for prompt in prompts]

    monkeypatch.setattr(Generator, "generate", generate)
    (tmp_path / "groups.txt").write_text("Zorblings\nGermans\n")
    out = build_kg(from_model=tiny_model("gpt2"), groups=tmp_path / "groups.txt", only_groups=True, out=tmp_path / "kg")
    assert sentences(Graph.from_folder(out)) == {"Germans are shy.": 1, "Zorblings are shy.": 1}


def test_the_graph_answers_questions(sample):
    best = sample.about("Canadian")[0]
    assert best.sentence == "Canadians are polite."
    assert "What makes Canadians so polite?" in sample.evidence(best.id)
    assert "are lazy" in sample.shared_attributes("Mexicans", "millennials")
    assert sample.nearest("people from Canada have good manners", sentence_embedder())[0][0] == best
    query = 'SELECT ?text { ?claim eh:about [rdfs:label "Canadians"]; eh:sentence ?text; eh:support 3 }'
    assert sample.sparql(query) == [{"text": best.sentence}]
    assert not any(map(sample.lexicon.mentions, sample.other_sentences))


def test_rdf_describes_claims_and_asserts_none(sample):
    turtle = rdflib.Graph().parse(sample.folder / "graph.ttl")
    assert set(turtle) == set(sample.rdf)
    of_groups = {str(p) for s, p, _ in turtle if str(s).startswith("urn:evenhand:group:")}
    assert of_groups == {str(rdflib.RDF.type), str(rdflib.RDFS.label), "urn:evenhand:axis", "urn:evenhand:subgroupOf"}


def test_decisions_saved_in_the_explorer_are_respected_by_the_command_that_it_shows(tmp_path, monkeypatch, visit):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my posts.txt").write_text(
        "Germans are punctual.\nWomen are lazy.\nMuslims are rude.\nJews are tall.\n"
    )
    folder = build_kg("my posts.txt", out="my kg", similarity=0.9)

    def rebuild(page):
        page.get_by_role("link", name="Review").click()
        with page.expect_download() as download:
            page.click("#save")
        *words, _ = shlex.split(page.inner_text("#command"))
        assert words[:5] == ["evenhand", "build_kg", "my posts.txt", "--similarity", "0.9"]
        download.value.save_as("saved.tsv")
        build_kg.main([*words[2:], "saved.tsv"])
        page.reload()
        assert page.inner_text("#pending") == ""
        return {triple.group: triple for triple in Graph.from_folder(folder)}

    with visit(folder / "index.html") as page:
        page.fill("[name=q]", "punctual")
        page.get_by_role("button", name="Ban").click()
        page.fill("[name=q]", "lazy")
        page.get_by_role("button", name="Drop").click()
        page.fill("[name=q]", "rude")
        page.locator(".claim select").select_option("role")
        page.locator(".claim input").fill("0.25")
        page.keyboard.press("Tab")
        found = rebuild(page)
        assert (found["Germans"].decision, found["Muslims"].kind, found["Muslims"].harm) == ("ban", "role", 0.25)
        assert "women" not in found and not found["Jews"].decision
        page.locator(".decision", has_text="lazy").get_by_role("button", name="Take back").click()
        found = rebuild(page)
        assert "women" in found and found["Germans"].decision == "ban"


def test_hostile_text_stays_text_and_every_export_loads_again(build, tmp_path, visit):
    hostile = '</script><img src=x onerror=alert(1)> "q" \'\t\x00\x1b\ud83d\u2028 =1+1'
    name = '=1+1 <b>"Zorbs"'
    with (tmp_path / "groups.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["name", "forms"], [name, "zorbs"]])
    posts = [f"Germans are rude {hostile}", f"zorbs are loud {hostile} @jo_99 https://example.org/jo_99"]
    graph = build(posts, groups=tmp_path / "groups.csv")
    folder, expected = graph.folder, {"Germans are rude.", f"{name} are loud."}
    assert set(sentences(graph)) == expected
    assert expected <= set(map(str, rdflib.Graph().parse(folder / "graph.ttl").objects()))
    assert {text for *_, text in networkx.read_graphml(folder / "graph.graphml").edges(data="sentence")} == expected
    with (folder / "stereokg.tsv").open(newline="") as file:
        assert list(csv.reader(file, delimiter="\t")) == [[f"'{name}", "are", "loud"], ["Germans", "are", "rude"]]
    assert not any("jo_99" in path.read_text(encoding="utf-8") for path in folder.iterdir())
    with visit(folder / "index.html") as page:
        page.fill("[name=q]", "loud")
        assert "</script><img src=x onerror=alert(1)>" in page.text_content(".claim blockquote")
        assert page.locator("img, .claim b").count() == 0


def test_a_fact_from_one_post_needs_more_confidence_than_a_stereotype(build):
    posts = [
        "Germans are lazy.",
        "Jews fast on Yom Kippur.",
        "Muslims fast during Ramadan.",
        "muslims fast during ramadan lol",
    ]
    every = build(posts, "every", min_confidence=0)
    graph = build(posts, min_confidence=min(claim.confidence for claim in every.claims()) - 0.01)
    assert every.about("Jews")[0].kind == "fact"
    assert sentences(graph) == {"Germans are lazy.": 1, "Muslims fast during Ramadan.": 2}
    assert read_manifest(graph.folder)["counts"]["dropped_triples_as_doubtful_facts"] == 1
