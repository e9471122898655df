"""`python -m benchmarks.quality.erasure MODEL GRAPH`: what new probes find after each kind of erasure."""

import sys

from benchmarks.tables import print_header, print_row
from kg import Graph
from kg.reading import read_table
from lm.datasets import dataset_file
from lm.erasure.concepts import graph_texts, swapped_texts
from lm.erasure.encoder import erase_concept
from lm.erasure.settings import ErasureSettings


def main(model: str, folder: str) -> None:
    graph, comments = Graph.from_folder(folder), read_table(dataset_file("goemotions/train.tsv")).text()
    concepts = {
        "gender": swapped_texts(comments[:30_000], "gender", graph.lexicon, 0),
        "bias": graph_texts(graph, 8000, 0),
    }
    print_header("Concept", "Method", "Linear probe", "Non-linear probe")
    for name, (texts, concept) in concepts.items():
        for method in ("leace", "projection", "reserve"):
            _, probes = erase_concept(model, texts, concept, ErasureSettings(method=method))
            cells = ["{value:.1f} [{low:.1f}, {high:.1f}]".format(**probe) for probe in probes]
            if method == "leace":
                print_row([f"{name}, {len(texts):,} texts", "none", *cells[:2]])
            if method == "reserve":
                print_row(["", "reserve, before its closing LEACE", *cells[2:4]])
            print_row(["", method, *cells[-2:]])


if __name__ == "__main__":
    main(*sys.argv[1:])
