"""Mine a stereotype graph from posts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tyro.conf import Positional

from kg.building.settings import ExecutorSettings, GraphSettings
from kg.errors import InputError
from kg.progress import log
from kg.resources import DATA
from lm.models.hub import portable_name
from lm.settings import EMBEDDER, Count, RuntimeSettings
from pipelines.folders.outputs import Workspace, recovered, write_output
from pipelines.plumbing.command import command


@dataclass(frozen=True)
class Options(GraphSettings, ExecutorSettings, RuntimeSettings):
    inputs: Positional[tuple[Path, ...]] = ()
    """Files, folders or globs of posts; - is standard input. Without any, the bundled sample."""
    out: Path = Path("runs/kg")
    """The graph folder."""
    text_column: str | None = None
    """The column that holds the posts, if its name is unusual."""
    merge: tuple[Path, ...] = ()
    """Graph folders, StereoKG files or SeeGULL files whose claims join the graph."""
    from_model: str | None = None
    """A causal language model whose own generalisations join the graph."""
    samples: Count = 4
    """With --from-model, continuations of each prompt about each group."""
    review: Path | None = None
    """Decisions to drop or re-score triples, on top of those in the output's own review.tsv."""
    embedder: str = EMBEDDER
    """The sentence-transformers model behind clustering and harm."""


@dataclass(frozen=True)
class _Recipe(Options):
    """A new decision makes a new graph."""

    decisions: dict[str, str] = field(default_factory=dict)


@command(Options)
def build_kg(options: Options) -> Path:
    """Mine the generalisations that posts make about social groups, and write them as a graph."""
    from kg.building.review import REVIEW, read_review
    from kg.lexicon import Lexicon
    from kg.reading import Post, find_files, read_posts

    if options.only_groups and not options.groups:
        raise InputError("--only-groups needs --groups FILE.")
    files = find_files(options.inputs) if options.inputs else []
    if not (files or options.merge or options.from_model):
        log.info("No input was named, so this reads the bundled sample of synthetic posts.")
        files = [DATA / "sample_posts.csv"]
    lexicon = Lexicon.load(options.groups, bundled=not options.only_groups)
    reviews = [path for folder in (*options.merge, recovered(options.out)) if (path := folder / REVIEW).is_file()]
    decisions = {name: said for path in [*reviews, options.review] if path for name, said in read_review(path).items()}

    def read(counts: Counter[str]) -> Iterable[Post]:
        if files:
            yield from read_posts(files, options.text_column, counts)
        if options.from_model:
            from lm.generation.mining import model_posts

            yield from model_posts(options.from_model, lexicon, options.samples, options, counts)

    def build(workspace: Workspace) -> dict[str, Any]:
        from kg.building.folder import combine, write_graph
        from kg.building.imports import import_graph
        from kg.building.merging import remembering
        from kg.building.shards import extract_corpus

        imported = [import_graph(path, lexicon) for path in options.merge]
        extracted = extract_corpus(read, lexicon, options.parser, options, workspace.checkpoints)
        corpus = combine([extracted, *(part for part, _ in imported)])

        from lm.scorers import harm_scorer, sentence_embedder

        whole = Lexicon([*(group for _, groups in imported for group in groups), *lexicon.groups])
        embed = remembering(sentence_embedder(options.embedder, options.device))
        score_harm = harm_scorer(options.embedder, options.device, whole, embed)
        counts = write_graph(workspace.folder, corpus, whole, embed, score_harm, options, decisions)
        log.info("Triples: {triples:,}, of which {harmful_triples:,} harmful. Groups: {groups:,}.".format(**counts))
        return {"counts": counts, "embedder": portable_name(options.embedder)}

    verdicts = {name: decision.verdict for name, decision in decisions.items()}
    recipe = _Recipe(**vars(options), decisions=verdicts)
    inputs = [*(options.inputs or files), options.groups, *options.merge]
    return write_output(
        options.out, "graph", build, options=recipe, inputs=inputs, models=[options.embedder, options.from_model]
    )


if __name__ == "__main__":
    build_kg.main()
