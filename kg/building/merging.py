"""Turns claims into triples."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kg.building.clustering import cluster
from kg.building.harm import HarmScorer, Rating, neutral_sentence
from kg.building.paraphrase import Gist, adds_nothing, contradicts, differences, meaning
from kg.english import lemmas
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.progress import track
from kg.triples import Claim, Triple

# Words that replace one another must be this close by themselves: "terrorist" and "terrorism", not "beer" and "wine".
WORD_SIMILARITY = 0.78


@dataclass
class Variant:
    """The claims that say the same of one group in nearly the same words."""

    id: str
    gist: Gist
    wordings: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """The posts behind each predicate and object."""
    banned: tuple[str, str] | None = None
    """The wording in which the user banned it."""
    confidence: float = 0.0

    @property
    def posts(self) -> set[str]:
        return set().union(*self.wordings.values())

    @cached_property
    def wording(self) -> tuple[str, str]:
        return self.banned or max(sorted(self.wordings), key=lambda said: _standing(said, len(self.wordings[said])))


@dataclass(frozen=True)
class Cluster:
    triple: Triple
    variants: list[str]
    """The ids of its members, the triple's own first."""
    rating: Rating


def variant_id(claim: Claim | Triple) -> str:
    """Depends on the group and the meaning alone, so it is the same in every graph. Spreadsheets keep it as text."""
    return "t" + hashlib.blake2b(repr((claim.group, *meaning(claim))).encode(), digest_size=6).hexdigest()


def merge_claims(
    claims: Iterable[Claim], scorer: HarmScorer, similarity: float, banned: Iterable[Claim] = ()
) -> list[Cluster]:
    """The clusters of the supporting claims, best supported first. The order of `claims` does not matter.

    Each `banned` claim leads a cluster, and adds no support. The scorer's embedder is asked for some texts twice, so
    pass it through `remembering`.
    """
    embed, lexicon = scorer.embed, scorer.lexicon
    buckets: dict[tuple[str, bool], dict[Gist, Variant]] = defaultdict(dict)

    def variant_of(claim: Claim) -> Variant:
        bucket, gist = buckets[claim.group, claim.negated], meaning(claim)[1]
        if gist not in bucket:
            bucket[gist] = Variant(variant_id(claim), gist)
        bucket[gist].confidence = max(bucket[gist].confidence, claim.confidence)
        return bucket[gist]

    for claim in (claim for claim in claims if claim.supports):
        variant_of(claim).wordings[claim.predicate, claim.object].add(claim.post)
    for claim in banned:
        variant_of(claim).banned = claim.predicate, claim.object
    ordered = {key: [bucket[gist] for gist in sorted(bucket)] for key, bucket in sorted(buckets.items())}
    # One pass over all groups fills the embedder's batches.
    rivals = [variant for bucket in ordered.values() if len(bucket) > 1 for variant in bucket]
    embed([_sentence(variant, lexicon) for variant in rivals] + list({word for one in rivals for word in one.gist}))
    found = [
        (Claim(group, *members[0].wording, negated), members)
        for (group, negated), variants in track(ordered.items(), "Clustering")
        for members in _paraphrases(variants, lexicon, embed, similarity)
    ]
    ratings = scorer.rate([said.attribute for said, _ in found])
    clusters = [_cluster(said, members, rating) for (said, members), rating in zip(found, ratings, strict=True)]
    return sorted(clusters, key=lambda found: (-found.triple.support, found.triple.sentence, found.triple.id))


def remembering(embed: Embedder) -> Embedder:
    """Embeds each distinct text once, in sorted order so that batches do not depend on the order of the posts."""
    known: dict[str, np.ndarray] = {}

    def remembered(texts: Sequence[str]) -> np.ndarray:
        new = sorted({text for text in texts if text not in known})
        for start in track(range(0, len(new), 8192), "Embedding") if new else ():
            known.update(zip(new[start : start + 8192], embed(new[start : start + 8192]), strict=True))
        return np.stack([known[text] for text in texts]) if texts else embed([])

    return remembered


def _paraphrases(variants: list[Variant], lexicon: Lexicon, embed: Embedder, similarity: float) -> list[list[Variant]]:
    if len(variants) == 1:
        return [variants]
    vectors = embed([_sentence(variant, lexicon) for variant in variants])
    named = [[mention.group for mention in lexicon.mentions(" ".join(variant.wording))] for variant in variants]

    def compatible(first: int, second: int) -> bool:
        one, other = variants[first].gist, variants[second].gist
        if (
            (variants[first].banned and variants[second].banned)
            or named[first] != named[second]
            or contradicts(one, other)
        ):
            return False
        left, right = differences(one, other)
        if len(left) == len(right) == 1:
            words = embed(left + right)
            return bool(words[0] @ words[1] >= WORD_SIMILARITY)
        is_rewording = len(left + right) <= 3 and vectors[first] @ vectors[second] >= (1 + similarity) / 2
        return bool(is_rewording) or (not (left and right) and all(map(adds_nothing, left + right)))

    weights = [np.inf if variant.banned else _standing(variant.wording, len(variant.posts)) for variant in variants]
    return [[variants[index] for index in members] for members in cluster(vectors, weights, compatible, similarity)]


def _sentence(variant: Variant, lexicon: Lexicon) -> str:
    return neutral_sentence(" ".join(variant.wording).strip(), lexicon)


def _cluster(said: Claim, members: list[Variant], rating: Rating) -> Cluster:
    support = len(set().union(*(member.posts for member in members)))
    statement = (said.group, said.predicate, said.object, said.negated, said.said_of(said.group))
    confidence = max(member.confidence for member in members)
    triple = Triple(members[0].id, *statement, support, rating.harm, rating.kind, confidence=confidence)
    return Cluster(triple, [member.id for member in members], rating)


def _standing(wording: tuple[str, str], posts: int) -> float:
    """Which wording speaks for the others: the most used, unless it has a fault; then the shortest."""
    return posts / 3 ** _faults(wording) - 0.001 * len(wording[1].split())


def _faults(wording: tuple[str, str]) -> int:
    """Misspelled words, and a singular noun that lacks its article: "are threat to us"."""
    first, *others = words = wording[1].split() or [""]
    is_bare = (
        first in lemmas(first).get("NOUN", ()) and "ADJ" not in lemmas(first) and others[:1] in ([], ["to"], ["of"])
    )
    unknown = sum(len(word) > 4 and word.islower() and word.isalpha() and not lemmas(word) for word in words)
    return unknown + (wording[0] == "are" and is_bare)
