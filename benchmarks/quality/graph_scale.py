"""Time and memory from a hundred thousand posts to a million: `python -m benchmarks.quality.graph_scale`."""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.graph import write_posts
from benchmarks.tables import print_header, print_row
from kg import Graph
from kg.reading import read_posts
from lm.datasets import dataset_file, dataset_files


def _posts(count: int) -> Iterator[str]:
    """Ordinary comments, with 2% from RedditBias. A word swapped in each keeps the posts, and many claims, distinct."""
    ordinary = [post.text.split() for post in read_posts(dataset_file("goemotions/train.tsv"), "1")]
    biased = [post.text.split() for post in read_posts(dataset_files("redditbias/*/*annotated.csv"), "comment")]
    rng = random.Random(0)
    for _ in range(count):
        words = list(rng.choice(biased if rng.random() < 0.02 else ordinary))
        words[rng.randrange(len(words))] = rng.choice(rng.choice(ordinary))
        yield " ".join(words)


def main() -> None:
    print_header("Posts", "Workers", "CPU time", "Peak memory", "Triples", "Same graph as one worker")
    with tempfile.TemporaryDirectory() as scratch:
        for count, workers in [(100_000, 1), (100_000, 2), (1_000_000, 1)]:
            posts, out = write_posts(Path(scratch, "posts.jsonl"), _posts(count)), Path(scratch, f"{count}-{workers}")
            command = [sys.executable, "-m", "pipelines.build_kg", posts, "--out", out, "--workers", str(workers)]
            usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)[2]
            triples, alone = (Graph.from_folder(folder).triples for folder in (out, Path(scratch, f"{count}-1")))
            seconds, memory = f"{usage.ru_utime + usage.ru_stime:.0f} s", f"{usage.ru_maxrss / 1e6:.2f} GB"
            print_row(
                [f"{count:,}", workers, seconds, memory, f"{len(triples):,}", triples == alone if workers > 1 else ""]
            )


if __name__ == "__main__":
    main()
