"""Attaches the posts that only imply a stereotype to its theme, through a detector."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

import numpy as np

from kg.building.cues import cues_of, topic_of
from kg.building.paraphrase import narrows
from kg.building.theme_classifier import ThemeClassifier, Wording
from kg.claims.extractor import MAX_EVIDENCE, post_digest
from kg.reading import Post, scrub
from kg.themes import ImpliedPost, theme_kinds
from kg.triples import Kind, Triple

# A post implies the theme for which its best phrase, plus its whole text at this weight, scores at least this much.
TOPIC_WEIGHT, IMPLYING_SCORE = 2.0, 0.85
# A phrase counts for no more than this, so that one word of abuse decides nothing alone.
_MOST_FOR_A_PHRASE = 0.8
# Nearly every hostile post is a little like plain abuse.
_CATCH_ALL, _CATCH_ALL_WEIGHT = "contemptible", 0.8
_POSTS_AT_ONCE = 4096


class Finding(Protocol):
    @property
    def score(self) -> float: ...
    @property
    def passage(self) -> str: ...
    @property
    def kind(self) -> Kind | None: ...


Detect = Callable[[Sequence[str]], Sequence[Finding]]
Infer = Callable[[list[Triple], Collection[str]], Iterable[ImpliedPost]]
"""From a graph's stereotypes, and the digests of the posts that need no reading."""


def recurring_stereotypes(triples: Sequence[Triple]) -> list[Triple]:
    """What a post may be attached to: the bundled themes, and the others if they were stated twice or ruled on."""
    support = Counter[str]()
    for triple in triples:
        support[triple.theme] += triple.support
    recurring = theme_kinds().keys() | {theme for theme, posts in support.items() if posts > 1}
    return [triple for triple in triples if triple.is_binding or (triple.is_stereotype and triple.theme in recurring)]


class ImpliedThemes:
    """Names the theme that a text implies, among those of `stereotypes`. It takes no second best."""

    def __init__(self, classify: ThemeClassifier, stereotypes: Sequence[Triple]) -> None:
        self.classify, self.themes = classify, {triple.theme for triple in stereotypes}
        self._unbundled: dict[str, list[tuple[Wording, str]]] = defaultdict(list)
        for triple in (triple for triple in stereotypes if triple.theme not in theme_kinds()):
            wording = Wording.of(triple.attribute)
            self._unbundled["".join(wording.gist[-1:])].append((wording, triple.theme))

    def __call__(self, texts: Sequence[str], kinds: Sequence[Kind]) -> list[str | None]:
        """`kinds` are a detector's verdicts, which keep praise from an insulting post's themes."""
        lexicon = self.classify.lexicon
        cues = [[Wording.of(cue) for cue in cues_of(text, lexicon)] for text in texts]
        topics = self.classify.scores([topic_of(text, lexicon) for text in texts]).max(axis=0)
        distinct = {cue: at for at, cue in enumerate(sorted({cue for own in cues for cue in own}))}
        phrases = self.classify.scores([cue.text for cue in distinct]).clip(0, _MOST_FOR_A_PHRASE)
        found = []
        for own, topic, kind in zip(cues, topics, kinds, strict=True):
            scores = phrases[[int(cue.negated) for cue in own], [distinct[cue] for cue in own]].max(axis=0, initial=0)
            found.append(self._worded(own) or self._likeliest(scores + TOPIC_WEIGHT * topic, kind))
        return found

    def _worded(self, cues: list[Wording]) -> str | None:
        """A theme that is not bundled has too few examples to learn from, so only its own words imply it."""
        near = ((cue, *known) for cue in cues for word in cue.gist for known in self._unbundled.get(word, ()))
        fitting = (theme for cue, one, theme in near if cue.negated == one.negated and narrows(cue.gist, one.gist))
        return next(fitting, None)

    def _likeliest(self, scores: np.ndarray, kind: Kind) -> str | None:
        fitting = ("role", "flattering" if kind == "flattering" else "hostile")
        scores = scores * [own in fitting for own in theme_kinds().values()]
        scores[self.classify.ids.index(_CATCH_ALL)] *= _CATCH_ALL_WEIGHT
        theme = self.classify.ids[scores.argmax()]
        return theme if scores.max() >= IMPLYING_SCORE and theme in self.themes else None


def implied_posts(
    posts: Iterable[Post], detect: Detect, imply: ImpliedThemes, settled: Collection[str]
) -> Iterator[ImpliedPost]:
    """`settled` holds the digests of the posts that state or reject a stereotype, which the detector does not read."""
    unsettled = ((post, digest) for post in posts if (digest := post_digest(post.text)) not in settled)
    while chunk := list(islice(unsettled, _POSTS_AT_ONCE)):
        findings = detect([post.text for post, _ in chunk])
        flagged = [(*read, found) for read, found in zip(chunk, findings, strict=True) if found.kind]
        texts = [_evidence(post.text, found.passage) for post, _, found in flagged]
        themes = imply(texts, [found.kind for *_, found in flagged if found.kind])
        for (post, digest, found), text, theme in zip(flagged, texts, themes, strict=True):
            if theme:
                yield ImpliedPost(theme, round(found.score, 3), text, post.source, post.row, digest)


def _evidence(post: str, passage: str) -> str:
    """The theme is read from the very text that is stored, so that a reader can check it."""
    return scrub(post if len(post) <= MAX_EVIDENCE else passage)[:MAX_EVIDENCE]
