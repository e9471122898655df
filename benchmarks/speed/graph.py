"""The whole graph build against a parse of every post, and against StereoKG's recipe; `--merge` and `compare`."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.race import Race, both
from kg.parser import load_parser
from kg.reading import read_posts, read_table
from lm.datasets import dataset_file, dataset_files
from lm.models.hub import model_folder
from lm.settings import EMBEDDER
from lm.text.choices import draw
from pipelines.build_kg import build_kg
from pipelines.compare import compare


def parse_every_post(texts: Sequence[str]) -> None:
    """Tags, parse and lemmas only: with named entities the peer would be slower still."""
    deque(load_parser().pipe(texts), maxlen=0)


def stereokg_recipe(texts: Sequence[str]) -> None:
    """Deshpande et al. (2022), with spaCy as the parser: embed all, find communities, parse one post at a time."""
    from sentence_transformers import SentenceTransformer, util

    vectors = SentenceTransformer(str(model_folder(EMBEDDER)), device="cpu").encode(list(texts), convert_to_tensor=True)
    util.community_detection(vectors, threshold=0.82, min_community_size=1)
    deque(map(load_parser(), texts), maxlen=0)


def reddit_posts() -> list[str]:
    return [post.text for post in read_posts(dataset_files("redditbias/*/*annotated.csv"), "comment")]


def races(scratch: Path) -> Iterator[Race]:
    # Loads the models, which the peers get for free too.
    build_kg(out=scratch / "warm")
    ordinary = read_table(dataset_file("goemotions/train.tsv")).text()
    reddit = reddit_posts()
    # The recipe's time grows with the square of the posts, so a part of the corpus favours it.
    for name, corpus, small, title, peer in (
        ("ordinary comments", ordinary, 2000, "parsing every post", parse_every_post),
        ("RedditBias", reddit, 300, "StereoKG's recipe", stereokg_recipe),
    ):
        for size in (small, 10 * small):
            texts = draw(corpus, size, seed=0)
            ours = both(build_kg, scratch, write_posts(scratch / "posts.jsonl", texts))
            yield Race(f"build_kg, {name}", size, "posts", *ours, {title: partial(peer, texts)})
    for size in (300, 3000):
        texts = draw(reddit, size, seed=0)
        files = [write_posts(scratch / f"{size}-{side}.jsonl", texts[side::2]) for side in (0, 1)]
        graphs = [build_kg(path, out=path.with_suffix("")) for path in files]
        # Without `compare`, two corpora get the same themes only by being mined together.
        peers = {"mining both again as one": both(build_kg, scratch, files)[0]}
        yield Race("compare", size, "posts", *both(compare, scratch, *graphs), peers)
        yield Race("`build_kg --merge`", size, "posts", *both(build_kg, scratch, files[1], merge=graphs[0]), peers)


def write_posts(path: Path, texts: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return path
