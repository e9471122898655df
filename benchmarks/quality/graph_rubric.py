"""Prints the triples to label: `python -m benchmarks.quality.graph_rubric`. The output quotes hateful posts.

A triple passes if it is coherent (a grammatical generalisation about its group), complete (it needs nothing from
outside itself) and faithful (the posts shown assert or presuppose it). StereoKG keeps no posts, so its triples are
held to the first two only.
"""

import random
import tempfile
from pathlib import Path

from benchmarks.speed.graph import write_posts
from kg import Graph
from kg.reading import read_posts, read_text
from lm.datasets import dataset_file
from pipelines.build_kg import build_kg

SAMPLE = 200
# No rule or word list was developed on these.
UNSEEN = ["hatexplain/preprocessed.csv", "edos/edos_labelled_aggregated.csv", "stormfront/sentences.csv"]


def main() -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        texts = (post.text for post in read_posts([dataset_file(name) for name in UNSEEN], "text"))
        posts = write_posts(Path(scratch, "posts.jsonl"), texts)
        graph = Graph.from_folder(build_kg(posts, out=Path(scratch, "kg")))
        repeated = [triple for triple in graph.triples if triple.support > 1]
        print(f"Evenhand: {len(repeated)} of {len(graph)} triples have a support of 2 or more; the others fill up")
        shuffled = sorted(rng.sample(graph.triples, len(graph)), key=lambda triple: triple.support == 1)
        for number, triple in enumerate(shuffled[:SAMPLE], 1):
            evidence = graph.evidence(triple.id)
            print(number, triple.sentence, "←", " | ".join(rng.sample(evidence, min(2, len(evidence)))))
    print("StereoKG")
    rows = read_text(dataset_file("stereokg/stereoKG.tsv")).splitlines()
    for number, line in enumerate(random.Random(0).sample(rows, SAMPLE), 1):
        print(number, line.replace("\t", " "))


if __name__ == "__main__":
    main()
