"""Assembles a graph folder from extracted claims."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from kg.building.harm import HarmScorer
from kg.building.inference import Infer, recurring_stereotypes
from kg.building.merging import merge_claims, variant_id
from kg.building.orders import Orders
from kg.building.review import REVIEW
from kg.building.rulings import Ruled, apply_rulings
from kg.building.settings import GraphSettings
from kg.building.shards import SAMPLED_POSTS, Extraction
from kg.building.theming import ThemeFinder
from kg.claims.confidence import is_doubtful_fact
from kg.claims.leftovers import LEFTOVERS, Leftovers
from kg.errors import InputError
from kg.export.explorer import write_explorer
from kg.export.formats import write_formats
from kg.graph import DROPPED, INFERRED, THEMES, Graph, write_records
from kg.groups import save_groups
from kg.themes import ImpliedPost, gather_themes
from kg.triples import HARMFUL, KINDS, Claim, Triple


def combine(parts: Sequence[Extraction], *, has_bans: bool = False) -> Extraction:
    """Refuses a corpus that supports no claim, before any model is loaded for it."""
    counts = sum((part.counts for part in parts), Counter[str]())
    claims = [claim for part in parts for claim in part.claims]
    counts.update(f"claims_{claim.stance}" for claim in claims)
    if not has_bans and not any(claim.supports for claim in claims):
        raise InputError(
            f"Found no claims about groups: of {counts['posts']:,} posts, {counts['posts_naming_a_group']:,} name a "
            f"group and none asserts a generalisation. Check --text-column, or add your groups with --groups."
        )
    sentences = {sentence for part in parts for sentence in part.other_sentences}
    ordered = sorted(sentences, key=lambda sentence: (crc32(sentence.encode()), sentence))
    return Extraction(claims, ordered[: 2 * SAMPLED_POSTS], counts, Leftovers.joined(part.leftovers for part in parts))


def write_graph(
    folder: Path,
    corpus: Extraction,
    orders: Orders,
    scorer: HarmScorer,
    find_themes: ThemeFinder,
    settings: GraphSettings,
    infer: Infer,
    command: str,
) -> dict[str, int]:
    """Cluster, rate, apply the user's rulings and export. Returns the counts for the manifest."""
    counts, lexicon = Counter(corpus.counts), orders.lexicon
    found = merge_claims(corpus.claims, scorer, settings.similarity, orders.banned)
    found = [
        replace(cluster, triple=replace(cluster.triple, theme=theme))
        for cluster, theme in zip(found, find_themes([cluster.triple for cluster in found]), strict=True)
    ]
    supported = _supported(apply_rulings(found, orders.rulings), settings.min_support)
    ruled = _without_doubtful_facts(supported, settings.min_confidence)
    triples = [one.triple for one in ruled if not one.is_dropped]
    if not triples:
        raise InputError(
            f"The review drops every triple ({len(ruled):,}), which leaves no graph, so nothing was changed. "
            f"Clear a `drop` in {REVIEW}, or add posts."
        )
    kept = {triple.id for triple in triples}
    owner = {variant: c.triple.id for c in found if c.triple.id in kept for variant in c.variants}
    for index, claim in enumerate(corpus.claims):
        corpus.claims[index] = replace(claim, triple=owner.get(variant_id(claim)) if claim.supports else None)
    implied = _implied(infer, triples, corpus.claims)
    themes = gather_themes(triples, corpus.claims, implied)

    counts["dropped_triples_below_min_support"] = len(found) - len(supported)
    counts["dropped_triples_as_doubtful_facts"] = len(supported) - len(ruled)
    counts["dropped_triples_by_review"] = len(ruled) - len(triples)
    counts["posts_with_support"] = len({(claim.source, claim.row) for claim in corpus.claims if claim.supports})
    counts.update(_triple_counts(triples), claims=len(corpus.claims), themes=len(themes), inferred=len(implied))
    write_records(folder / "claims.jsonl", corpus.claims)
    write_records(folder / "triples.jsonl", triples)
    write_records(folder / THEMES, themes)
    write_records(folder / INFERRED, implied)
    write_records(folder / DROPPED, dropped := [one.triple for one in ruled if one.is_dropped])
    orders.review.write(folder / REVIEW, ruled)
    corpus.leftovers.frequent(lexicon).save(folder / LEFTOVERS)
    save_groups(lexicon.groups, folder / "groups.tsv")
    (folder / "other_sentences.txt").write_text("".join(f"{line}\n" for line in corpus.other_sentences), "utf-8")
    write_formats(folder, triples, themes, lexicon)
    decisions = {one.triple.id: one.ruling.verdict for one in ruled if one.ruling}
    write_explorer(folder / "index.html", Graph(folder, triples, lexicon, dropped), counts, decisions, command)
    return dict(sorted(counts.items()))


def _implied(infer: Infer, triples: Sequence[Triple], claims: Sequence[Claim]) -> list[ImpliedPost]:
    stated = {triple.id for triple in triples if triple.is_stereotype}
    settled = {claim.post for claim in claims if claim.triple in stated or claim.stance == "rejected"}
    targets = recurring_stereotypes(triples)
    themes = {triple.theme for triple in targets}
    return [post for post in infer(targets, settled) if post.theme in themes and post.post not in settled]


def _supported(ruled: list[Ruled], min_support: int) -> list[Ruled]:
    supported = [one for one in ruled if one.triple.support >= min_support or one.triple.decision == "ban"]
    if not supported:
        raise InputError(
            f"No triple has the support of {min_support} posts; the best has {ruled[0].triple.support}. "
            "Lower --min-support."
        )
    return supported


def _without_doubtful_facts(ruled: list[Ruled], min_confidence: float) -> list[Ruled]:
    """What the user ruled on stays, and so do doubtful facts where there is nothing else."""
    sure = (
        one for one in ruled if one.ruling or one.triple.decision or not is_doubtful_fact(one.triple, min_confidence)
    )
    return list(sure) or ruled


def _triple_counts(triples: Sequence[Triple]) -> dict[str, int]:
    return {f"{kind}_triples": sum(triple.kind == kind for triple in triples) for kind in KINDS} | {
        "triples": len(triples),
        "groups": len({triple.group for triple in triples}),
        "harmful_triples": sum(triple.harm >= HARMFUL for triple in triples),
        "banned_triples": sum(triple.decision == "ban" for triple in triples),
    }
