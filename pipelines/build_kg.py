"""Mine a stereotype graph from posts."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tyro.conf import Positional, Suppress

from kg.building.settings import ExecutorSettings, GraphSettings
from kg.errors import InputError
from kg.manifest import manifest_or_none, peek_manifest
from kg.progress import log
from kg.resources import DATA
from lm.models.hub import portable_name
from lm.settings import EMBEDDER, Count, RuntimeSettings
from pipelines.folders.outputs import Workspace, recovered, write_output
from pipelines.plumbing.command import command
from pipelines.plumbing.command_line import command_line
from pipelines.run_folder import RunFolder

if TYPE_CHECKING:
    from kg.building.review import Review
    from kg.lexicon import Lexicon
    from kg.reading import Post
    from kg.themes import ImpliedPost
    from kg.triples import Triple


@dataclass(frozen=True)
class Options(GraphSettings, ExecutorSettings, RuntimeSettings):
    inputs: Positional[tuple[Path, ...]] = ()
    """Files, folders or globs of posts; - is standard input. Without any, the bundled sample."""
    texts: Suppress[tuple[str, ...] | None] = None
    """From Python: posts in memory, as any iterable of strings."""
    out: Path = Path("runs/kg")
    """The graph folder."""
    text_column: str | None = None
    """The column that holds the posts, if its name is unusual."""
    from_model: str | None = None
    """A causal language model whose own generalisations join the graph."""
    samples: Count = 4
    """With --from-model, continuations of each prompt about each group."""
    encoder: Path | None = None
    """A detector, from `train` or a run. It reads every post, and attaches those that imply a stereotype to a theme."""
    embedder: str = EMBEDDER
    """The sentence-transformers model behind clustering and harm."""


@dataclass(frozen=True)
class _Recipe(Options):
    """A new decision makes a new graph. `texts` holds their digest, so that the manifest quotes no post."""

    decisions: dict[str, str] = field(default_factory=dict)


@command(Options)
def build_kg(options: Options) -> Path:
    """Mine the generalisations that posts make about social groups, and write them as a graph."""
    from kg.building.bans import ban_lines
    from kg.building.review import REVIEW, Review
    from kg.lexicon import Lexicon
    from kg.reading import find_files

    if options.only_groups and not options.groups:
        raise InputError("--only-groups needs --groups FILE.")
    if inside := [path for path in options.merge if path.resolve() in options.out.resolve().parents]:
        raise InputError(f"{inside[0]} is both merged and written to. Choose another --out.")
    encoder = options.encoder and stage_folder(options.encoder, "encoder")
    options = replace(options, merge=tuple(stage_folder(path, "kg") for path in options.merge), encoder=encoder)
    if encoder:
        peek_manifest(encoder, "encoder")
    files = find_files(options.inputs) if options.inputs else []
    if not (files or options.texts is not None or options.merge or options.from_model):
        log.info("No input was named, so this reads the bundled sample of synthetic posts.")
        files = [DATA / "sample_posts.csv"]
    lexicon = Lexicon.load(options.groups, bundled=not options.only_groups)
    bans = ban_lines(options.ban) if options.ban else {}
    reviews = [path for folder in (*options.merge, recovered(options.out)) if (path := folder / REVIEW).is_file()]
    review = Review.from_files([*reviews, *filter(None, [options.review])])

    def build(workspace: Workspace) -> dict[str, Any]:
        counts = _build(workspace, options, files, lexicon, review, bans)
        log.info(
            "Triples: {triples:,} ({hostile_triples:,} hostile, {flattering_triples:,} flattering, {role_triples:,} "
            "roles, {fact_triples:,} facts). Themes: {themes:,}. Groups: {groups:,}.".format(**counts)
        )
        if counts["fact_triples"] == counts["triples"]:
            log.warning("The graph holds no stereotype, so it gives later stages nothing to remove. --ban adds some.")
        return {"counts": counts, "embedder": portable_name(options.embedder)}

    digest = hashlib.sha256(json.dumps(options.texts).encode()).hexdigest()
    recipe = _Recipe(
        **vars(replace(options, texts=None if options.texts is None else (digest,))),
        decisions={name: ruling.verdict for name, ruling in review.rulings.items()},
    )
    inputs = [*(options.inputs or files), options.groups, options.ban, options.encoder, *options.merge]
    return write_output(
        options.out, "graph", build, options=recipe, inputs=inputs, models=[options.embedder, options.from_model]
    )


def stage_folder(path: Path, stage: str) -> Path:
    """That stage of a run, and any other path as it is."""
    return RunFolder.open(path).path / stage if (manifest_or_none(path) or {}).get("kind") == "run" else path


def _build(
    workspace: Workspace,
    options: Options,
    files: list[Path],
    lexicon: "Lexicon",
    review: "Review",
    bans: dict[str, str],
) -> dict[str, int]:
    from kg.building.folder import combine, write_graph
    from kg.building.imports import import_graph
    from kg.building.inference import ImpliedThemes, implied_posts
    from kg.building.merging import remembering
    from kg.building.orders import gather_orders
    from kg.building.shards import extract_corpus
    from kg.graph import Graph
    from kg.lexicon import Lexicon

    imported = [import_graph(path, lexicon) for path in options.merge]
    whole = Lexicon([*(group for _, groups in imported for group in groups), *lexicon.groups])
    merged = [Graph.from_folder(path) for path in options.merge if path.is_dir()]
    inherited = [triple for graph in merged for triple in graph if triple.decision == "ban"]
    orders = gather_orders(review, bans, inherited, whole, options)
    named = [orders.lexicon.find(claim.group) for claim in orders.banned if not lexicon.get(claim.group)]
    mined = Lexicon([*lexicon.groups, *named]) if options.only_groups else orders.lexicon
    read = partial(_posts, options, files, mined)
    extracted = extract_corpus(read, mined, options, options, workspace.checkpoints)
    corpus = combine([extracted, *(part for part, _ in imported)], has_bans=bool(orders.banned))

    def infer(stereotypes: list["Triple"], settled: Collection[str]) -> Iterator["ImpliedPost"]:
        yield from (post for graph in merged for post in graph.inferred())
        if options.encoder:
            from lm.encoder import Detector
            from lm.encoder.known_claims import KnownClaims

            detector = Detector.from_folder(options.encoder, options.device)
            # It follows this graph's rulings, whichever graph it learned from.
            detector.claims = KnownClaims(stereotypes, orders.lexicon, options.embedder, options.device)
            posts = _posts(replace(options, from_model=None), files, mined, Counter())
            yield from implied_posts(posts, detector.detect, ImpliedThemes(themes.classify, stereotypes), settled)

    from lm.scorers import harm_scorer, sentence_embedder, theme_finder

    embed = remembering(sentence_embedder(options.embedder, options.device))
    shared = options.embedder, options.device, orders.lexicon, embed
    again = command_line("build_kg", options, without=("out", "review")) if options.texts is None else ""
    themes = theme_finder(*shared)
    return write_graph(workspace.folder, corpus, orders, harm_scorer(*shared), themes, options, infer, again)


def _posts(options: Options, files: list[Path], lexicon: "Lexicon", counts: Counter[str]) -> Iterator["Post"]:
    from kg.reading import read_posts
    from kg.reading.posts import posts_in_memory

    if files:
        yield from read_posts(files, options.text_column, counts)
    if options.texts is not None:
        yield from posts_in_memory(options.texts, counts)
    if options.from_model:
        from lm.generation.mining import model_posts

        yield from model_posts(options.from_model, lexicon, options.samples, options, counts)


if __name__ == "__main__":
    build_kg.main()
