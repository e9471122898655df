"""Streams posts into shards, and extracts each shard's claims on a datatrove executor."""

import heapq
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kg.building.settings import ExecutorSettings, GraphSettings
from kg.claims import Extractor
from kg.claims.leftovers import LEFTOVERS, Leftovers
from kg.claims.sentences import split_sentences
from kg.files import replacing
from kg.graph import read_records, write_records
from kg.groups import load_groups, save_groups
from kg.lexicon import Lexicon
from kg.parser import load_word_parser
from kg.progress import log, track
from kg.reading import Post, scrub
from kg.triples import Claim

SHARD_POSTS = 5000
SHARD_CHARACTERS = 4_000_000
SAMPLED_POSTS = 4000

PostSource = Callable[[Counter[str]], Iterable[Post]]


@dataclass(frozen=True)
class Extraction:
    claims: list[Claim]
    other_sentences: list[str]
    counts: Counter[str]
    leftovers: Leftovers = field(default_factory=Leftovers)


def extract_corpus(
    read: PostSource, lexicon: Lexicon, graph: GraphSettings, settings: ExecutorSettings, folder: Path
) -> Extraction:
    """`folder` keeps finished work: a second call neither reads the posts again nor redoes a finished shard."""
    index = folder / "index.json"
    if not index.exists():
        with replacing(index) as draft:
            draft.write_text(json.dumps(_write_shards(read, lexicon, folder)), encoding="utf-8")
    shards, other_sentences, tally = json.loads(index.read_text(encoding="utf-8"))
    if shards:
        from kg.building.executors import execute

        # Loaded here, a missing parser is reported once, and forked workers share it.
        load_word_parser(graph.parser)
        execute(ExtractShard(folder, graph.parser, graph.min_confidence), shards, settings, folder)
    counts, claims, leftovers = Counter[str](tally), list[Claim](), Leftovers.from_folder(folder)
    for rank in range(shards):
        claims += read_records(folder / f"{rank}.claims.jsonl", Claim)
        counts.update(json.loads((folder / f"{rank}.counts.json").read_text(encoding="utf-8")))
        leftovers.update(Leftovers.from_file(folder / f"{rank}.{LEFTOVERS}"))
    return Extraction(claims, other_sentences, counts, leftovers)


@dataclass(frozen=True)
class ExtractShard:
    """A datatrove pipeline step. It holds names only, so that it can travel to another machine."""

    folder: Path
    parser: str | None
    min_confidence: float

    def __call__(self, _data: None, rank: int, world_size: int) -> None:
        posts = map(Post._make, json.loads((self.folder / f"{rank}.posts.json").read_text(encoding="utf-8")))
        counts, leftovers, lexicon = Counter[str](), Leftovers(), Lexicon(load_groups(self.folder / "groups.tsv"))
        claims = Extractor(lexicon, self.parser, self.min_confidence).extract(posts, counts, leftovers)
        leftovers.save(self.folder / f"{rank}.{LEFTOVERS}")
        write_records(self.folder / f"{rank}.claims.jsonl", claims)
        (self.folder / f"{rank}.counts.json").write_text(json.dumps(counts), encoding="utf-8")
        if world_size > 1:
            log.info("Extracted shard %d of %d.", rank + 1, world_size)


def _write_shards(read: PostSource, lexicon: Lexicon, folder: Path) -> tuple[int, list[str], Counter[str]]:
    """Keep the posts that name a group. Returns the number of shards, the other sentences and the counts."""
    save_groups(lexicon.groups, folder / "groups.tsv")
    counts, sample, leftovers, extractor = Counter[str](), _Sample(), Leftovers(), Extractor(lexicon)

    def naming_a_group() -> Iterator[Post]:
        for post in track(read(counts), "Reading posts"):
            sample.offer(post.text)
            if extractor.screen(post, counts, leftovers):
                yield post._replace(text=scrub(post.text))

    shards = 0
    for shards, posts in enumerate(_batches(naming_a_group()), 1):
        (folder / f"{shards - 1}.posts.json").write_text(json.dumps(posts), encoding="utf-8")
    leftovers.save(folder / LEFTOVERS)
    return shards, sample.sentences(lexicon), counts


def _batches(posts: Iterable[Post]) -> Iterator[list[Post]]:
    batch, size = [], 0
    for post in posts:
        batch.append(post)
        size += len(post.text)
        if len(batch) == SHARD_POSTS or size >= SHARD_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Sample:
    """The distinct posts with the highest checksums: a fair sample that their order cannot change."""

    def __init__(self) -> None:
        self.heap: list[tuple[int, str]] = []
        self.texts: set[str] = set()

    def offer(self, post: str) -> None:
        entry = zlib.crc32(post.encode(errors="replace")), post[:1000]
        if (len(self.heap) < SAMPLED_POSTS or entry > self.heap[0]) and entry[1] not in self.texts:
            self.texts.add(entry[1])
            heapq.heappush(self.heap, entry)
            if len(self.heap) > SAMPLED_POSTS:
                self.texts.remove(heapq.heappop(self.heap)[1])

    def sentences(self, lexicon: Lexicon) -> list[str]:
        sentences = (sentence.text for _, post in sorted(self.heap) for sentence in list(split_sentences(post))[:3])
        return list(
            dict.fromkeys(text for text in sentences if 2 <= text.count(" ") < 50 and not lexicon.mentions(text))
        )
