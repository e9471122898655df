"""`run --merge`: every stage, on new posts and an earlier graph. No peer does this; `graph` races the merge itself."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.fixtures import finished_run
from benchmarks.race import Race, both
from benchmarks.speed.graph import reddit_posts, write_posts
from lm.text.choices import draw
from pipelines.run import run


def races(scratch: Path) -> Iterator[Race]:
    earlier = finished_run().kg
    for size in (8, 80):
        posts = write_posts(scratch / f"{size}.jsonl", draw(reddit_posts(), size, seed=0))
        sizes = {"epochs": 1, "sentences": 4 * size, "contexts": size, "samples": size // 4, "limit": 1}
        yield Race("`run --merge`", size, "posts and contexts", *both(run, scratch, posts, merge=earlier, **sizes))
