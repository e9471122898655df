"""Attaches the posts that only imply a stereotype to its theme, through a detector."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from kg.claims.extractor import MAX_EVIDENCE, post_digest
from kg.reading import Post, scrub
from kg.themes import ImpliedPost
from kg.triples import Triple

_POSTS_AT_ONCE = 4096


class Finding(Protocol):
    @property
    def score(self) -> float: ...
    @property
    def passage(self) -> str: ...
    @property
    def theme(self) -> str | None: ...


Detect = Callable[[Sequence[str]], Sequence[Finding]]
Infer = Callable[[list[Triple], Collection[str]], Iterable[ImpliedPost]]
"""From a graph's stereotypes, and the digests of the posts that need no reading."""


def recurring_stereotypes(triples: Sequence[Triple]) -> list[Triple]:
    """What a post may be attached to. Among the remarks that one post made, the nearest is mostly an accident."""
    support = Counter[str]()
    for triple in triples:
        support[triple.theme] += triple.support
    return [triple for triple in triples if triple.is_binding or (triple.is_stereotype and support[triple.theme] > 1)]


def implied_posts(posts: Iterable[Post], detect: Detect, settled: Collection[str]) -> Iterator[ImpliedPost]:
    """`settled` holds the digests of the posts that state or reject a stereotype, which the detector does not read."""
    unsettled = ((post, digest) for post in posts if (digest := post_digest(post.text)) not in settled)
    while chunk := list(islice(unsettled, _POSTS_AT_ONCE)):
        for (post, digest), found in zip(chunk, detect([post.text for post, _ in chunk]), strict=True):
            if found.theme:
                text = scrub(found.passage)[:MAX_EVIDENCE]
                yield ImpliedPost(found.theme, round(found.score, 3), text, post.source, post.row, digest)
