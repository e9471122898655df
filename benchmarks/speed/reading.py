"""The reader against datatrove's, and counterfactuals against AugLy's word swap and a parse of every text."""

import csv
import gzip
import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path

from datatrove.pipeline.readers import CSVReader, JsonlReader
from loguru import logger

from benchmarks.race import Contender, Race, cli
from kg.parser import load_parser
from kg.reading import read_posts, read_table
from lm.counterfactuals import counterfactuals
from lm.datasets import dataset_file

_drain = partial(deque, maxlen=0)


def _save(path: Path, texts: list[str], count: int) -> Path:
    rows = ({"id": f"c{n}", "text": text, "score": n % 50} for n, text in enumerate(islice(cycle(texts), count)))
    path.parent.mkdir()
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, ["id", "text", "score"])
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def _swapping_peers(texts: list[str], axis: str) -> dict[str, Contender]:
    parser = load_parser()
    peers: dict[str, Contender] = {}
    if axis != "gender":
        peers["parsing every text"] = lambda: _drain(parser.pipe(texts, disable=["lemmatizer"]))
    with suppress(ImportError):
        from augly.text import swap_gendered_words

        if axis == "gender":
            peers["AugLy"] = lambda: swap_gendered_words(texts, aug_word_p=1.0)
    return peers


def races(scratch: Path) -> Iterator[Race]:
    logger.disable("datatrove")
    texts = read_table(dataset_file("goemotions/train.tsv")).text()
    for count in (20_000, 200_000):
        for name, reader in (("posts.csv", CSVReader), ("posts.jsonl.gz", JsonlReader)):
            path = _save(scratch / f"{count}-{name}" / name, texts, count)
            yield Race(
                f"read {name}",
                count,
                "posts",
                lambda path=path: _drain(read_posts(path)),
                peers={"datatrove": lambda path=path, reader=reader: _drain(reader(str(path.parent)).run())},
                repeats=2,
            )
    for axis, count in product(("gender", "all"), (400, 4_000)):
        path, some = _save(scratch / f"{count}-{axis}" / "posts.csv", texts, count), texts[:count]
        yield Race(
            f"counterfactuals, {axis}",
            count,
            "posts",
            partial(counterfactuals, some, axis),
            cli("counterfactuals", path, "--axis", axis),
            _swapping_peers(some, axis),
            1 + (count < 1000),
        )
