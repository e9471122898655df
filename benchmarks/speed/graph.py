"""The whole graph build against a parse of every post, and against StereoKG's recipe."""

import json
import random
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.race import Contender, Race, cli
from kg.parser import load_parser
from kg.reading import read_posts
from kg.resources import DATA
from lm.datasets import dataset_file, dataset_files
from lm.runtime.hub import model_folder
from lm.settings import EMBEDDER
from pipelines.build_kg import build_kg


def parse_every_post(texts: Sequence[str]) -> None:
    """Tags, parse and lemmas only: with named entities the peer would be slower still."""
    deque(load_parser().pipe(texts), maxlen=0)


def stereokg_recipe(texts: Sequence[str]) -> None:
    """Deshpande et al. (2022), with spaCy as the parser: embed all, find communities, parse one post at a time."""
    from sentence_transformers import SentenceTransformer, util

    vectors = SentenceTransformer(str(model_folder(EMBEDDER)), device="cpu").encode(list(texts), convert_to_tensor=True)
    util.community_detection(vectors, threshold=0.82, min_community_size=1)
    deque(map(load_parser(), texts), maxlen=0)


def _race(size: str, files: list[Path], column: str, out: Path, peer: str) -> Race:
    texts = [post.text for post in read_posts(files, column)]
    peers = {"parsing every post": parse_every_post, "StereoKG's recipe": stereokg_recipe}

    def afresh(build: Contender) -> None:
        shutil.rmtree(out, ignore_errors=True)
        build()

    return Race(
        "build_kg",
        f"{len(texts):,} {size}",
        partial(afresh, partial(build_kg, tuple(files), text_column=column, out=out, device="cpu")),
        partial(afresh, cli("build_kg", *files, "--text-column", column, "--out", out, "--device", "cpu")),
        {peer: partial(peers[peer], texts)},
    )


def races(scratch: Path) -> Iterator[Race]:
    # Loads the models, which the peers get for free too.
    build_kg(out=scratch / "warm", device="cpu")
    yield _race("sample posts", [DATA / "sample_posts.csv"], "text", scratch / "kg", "StereoKG's recipe")
    yield _race("ordinary comments", [dataset_file("goemotions/train.tsv")], "1", scratch / "kg", "parsing every post")
    # The recipe's time grows with the square of the posts, so a part of the corpus favours it.
    comments = [post.text for post in read_posts(dataset_files("redditbias/*/*annotated.csv"), "comment")]
    part = write_posts(scratch / "redditbias.jsonl", random.Random(0).sample(comments, 4000))
    yield _race("RedditBias comments", [part], "text", scratch / "kg", "StereoKG's recipe")


def write_posts(path: Path, texts: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return path
