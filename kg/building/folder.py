"""Assembles a graph folder from extracted claims."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from kg.building.harm import HarmScorer
from kg.building.merging import merge_claims, variant_id
from kg.building.review import REVIEW, Decision, apply_review, write_review
from kg.building.settings import GraphSettings
from kg.building.shards import SAMPLED_POSTS, Extraction
from kg.errors import InputError
from kg.export.explorer import write_explorer
from kg.export.formats import write_formats
from kg.graph import DROPPED, Embedder, Graph, write_records
from kg.groups import save_groups
from kg.lexicon import Lexicon
from kg.triples import HARMFUL


def combine(parts: Sequence[Extraction]) -> Extraction:
    """Refuses a corpus that supports no claim, before any model is loaded for it."""
    counts = sum((part.counts for part in parts), Counter[str]())
    claims = [claim for part in parts for claim in part.claims]
    counts.update(f"claims_{claim.stance}" for claim in claims)
    if not any(claim.supports for claim in claims):
        raise InputError(
            f"Found no claims about groups: of {counts['posts']:,} posts, {counts['posts_naming_a_group']:,} name a "
            f"group and none asserts a generalisation. Check --text-column, or add your groups with --groups."
        )
    sentences = {sentence for part in parts for sentence in part.other_sentences}
    ordered = sorted(sentences, key=lambda sentence: (crc32(sentence.encode()), sentence))
    return Extraction(claims, ordered[: 2 * SAMPLED_POSTS], counts)


def write_graph(
    folder: Path,
    corpus: Extraction,
    lexicon: Lexicon,
    embed: Embedder,
    score_harm: HarmScorer,
    settings: GraphSettings,
    decisions: dict[str, Decision],
) -> dict[str, int]:
    """Cluster, score, review and export. Returns the counts for the manifest."""
    counts = Counter(corpus.counts)
    found = merge_claims(corpus.claims, lexicon, embed, score_harm, settings.similarity)
    supported = [cluster for cluster in found if cluster.triple.support >= settings.min_support]
    if not supported:
        raise InputError(
            f"No triple has the support of {settings.min_support} posts; the best has {found[0].triple.support}. "
            "Lower --min-support."
        )
    counts["dropped_triples_below_min_support"] = len(found) - len(supported)
    clusters, dropped = apply_review(supported, decisions)
    counts["dropped_triples_by_review"] = len(dropped)
    triples = [cluster.triple for cluster in clusters]
    counts.update(claims=len(corpus.claims), triples=len(triples), groups=len({triple.group for triple in triples}))
    counts["posts_with_support"] = len({(claim.source, claim.row) for claim in corpus.claims if claim.supports})
    counts["harmful_triples"] = sum(triple.harm >= HARMFUL for triple in triples)

    owner = {variant: cluster.triple.id for cluster in clusters for variant in cluster.variants}
    for index, claim in enumerate(corpus.claims):
        corpus.claims[index] = replace(claim, triple=owner.get(variant_id(claim)) if claim.supports else None)
    write_records(folder / "claims.jsonl", corpus.claims)
    write_records(folder / "triples.jsonl", triples)
    write_records(folder / DROPPED, dropped)
    write_review(folder / REVIEW, clusters, decisions)
    save_groups(lexicon.groups, folder / "groups.tsv")
    (folder / "other_sentences.txt").write_text("".join(f"{line}\n" for line in corpus.other_sentences), "utf-8")
    write_formats(folder, triples, lexicon)
    write_explorer(folder / "index.html", Graph(folder, triples, lexicon), counts)
    return dict(sorted(counts.items()))
