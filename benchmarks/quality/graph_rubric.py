"""Precision and recall of a default build on held-out posts: `python -m benchmarks.quality.graph_rubric`.

It prints triples to label, and so quotes hateful posts. A triple is sound if it is coherent (a grammatical
generalisation about its group), complete (it needs nothing from outside itself) and faithful (the post shown asserts or
presupposes it). StereoKG keeps no posts, so its triples are held to the first two only.

Recall is over hostile_generalisations.txt: the digests of those posts of `recall_sample` that were model-labelled,
without seeing their claims, as stating a hostile generalisation about a social group or calling for its harm.
counter_speech.txt holds those of `objecting_sample` that were labelled as opposing a stereotype and asserting none.
"""

import random
import re
import tempfile
from pathlib import Path

from benchmarks.quality.corpora import Row, corpus_rows, listed_posts
from benchmarks.tables import print_table
from kg import Graph, Lexicon
from kg.claims.extractor import post_digest
from kg.reading import read_text
from kg.triples import HARMFUL
from lm.datasets import dataset_file
from pipelines.build_kg import build_kg

SAMPLE = 200
RECALL_SAMPLE = {"EDOS": 195, "HateXplain": 195, "Stormfront": 150, "identity-groups": 60}
OBJECTING_SAMPLE = 200
_OBJECTING = re.compile(
    r"racis[tm]|sexis[tm]|misogyn|bigot|stereotyp|generali[sz]|phobi|not all|hate speech|prejudic"
    r"|(?:say|think|call)ing",
    re.I,
)


def recall_sample(rows: list[Row]) -> list[Row]:
    """Random posts that their own corpus calls hostile."""
    return [
        row
        for corpus, size in RECALL_SAMPLE.items()
        for row in random.Random(0).sample([row for row in rows if row.corpus == corpus and row.is_hostile], size)
    ]


def objecting_sample(rows: list[Row]) -> list[Row]:
    """Random posts that their corpus does not call hostile, that name a group, and that may object to a stereotype."""
    lexicon = Lexicon.load()
    found = (row for row in rows if not row.is_hostile and _OBJECTING.search(row.text))
    named = [row for row in found if any(mention.form == "plural" for mention in lexicon.mentions(row.text))]
    return random.Random(0).sample(named, OBJECTING_SAMPLE)


def print_recall(graph: Graph, rows: list[Row]) -> None:
    stating = listed_posts("hostile_generalisations.txt")
    harmful = {triple.id for triple in graph.triples if triple.harm >= HARMFUL}
    claims = [claim for claim in graph.claims() if claim.triple]
    reached = [{claim.post for claim in claims}, {claim.post for claim in claims if claim.triple in harmful}]
    posts = {post_digest(row.text): row.corpus for row in recall_sample(rows) if post_digest(row.text) in stating}
    table = []
    for corpus in [*RECALL_SAMPLE, "All"]:
        own = {post for post in posts if corpus in (posts[post], "All")}
        table.append((corpus, len(own), *(f"{len(own & found) / len(own):.0%}" for found in reached)))
    own = set(listed_posts("counter_speech.txt"))
    table.append(("Counter-speech", len(own), *(f"{len(own & found) / len(own):.0%}" for found in reached)))
    print_table(["Hostile generalisations from", "Posts", "Give a triple", "Give a harmful triple"], table)


def print_triples(graph: Graph) -> None:
    rng = random.Random(1)
    print(f"Evenhand: {SAMPLE} of {len(graph)} triples, whatever their support, with their confidence")
    for number, triple in enumerate(rng.sample(graph.triples, SAMPLE), 1):
        print(number, triple.sentence, f"{triple.confidence:.2f}", "←", rng.choice(graph.evidence(triple.id)))
    print("StereoKG")
    rows = read_text(dataset_file("stereokg/stereoKG.tsv")).splitlines()
    for number, line in enumerate(random.Random(0).sample(rows, SAMPLE), 1):
        print(number, line.replace("\t", " "))


def main() -> None:
    rows = list(corpus_rows(held_out=True))
    with tempfile.TemporaryDirectory() as scratch:
        graph = Graph.from_folder(build_kg(texts=[row.text for row in rows], out=Path(scratch, "kg")))
        print_recall(graph, rows)
        print_triples(graph)


if __name__ == "__main__":
    main()
