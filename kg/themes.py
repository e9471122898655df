"""Themes: the level above triples, which joins the claims that mean the same across wordings and groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from kg.triples import KINDS, Claim, Kind, Triple
from kg.words import word_lists


@dataclass(frozen=True, slots=True)
class Theme:
    id: str
    name: str
    """What it says, as a verb phrase: "are lazy"."""
    kind: Kind
    """The kind that most of its posts give it."""
    harm: float
    """The mean of its triples' harms, weighted by their support."""
    support: int
    """The number of distinct posts that state it."""
    groups: dict[str, int]
    """The support for each group, highest first."""
    triples: list[str]
    inferred: int = 0
    """The number of further posts that a detector takes to imply it. They are no part of `support`."""


@dataclass(frozen=True, slots=True)
class ImpliedPost:
    """A post that states no stereotype, and that a detector takes to imply one."""

    theme: str
    score: float
    text: str
    """The post or, if it is long, the passage that scored highest, without handles, addresses or links."""
    source: str
    row: int
    post: str


class KnownWording(NamedTuple):
    text: str
    theme: str
    kind: Kind


@cache
def known_wordings() -> tuple[KnownWording, ...]:
    """The examples of the bundled themes. Each theme's first is its name."""
    tables = word_lists("themes.toml")
    return tuple(
        KnownWording(text.strip(), theme, kind)
        for kind in KINDS
        for theme, listed in tables[kind].items()
        for text in listed.split(",")
    )


@cache
def theme_kinds() -> dict[str, Kind]:
    """The ids of the bundled themes, in the file's order, with their kinds."""
    return {example.theme: example.kind for example in known_wordings()}


def near_misses() -> list[str]:
    """Claims that resemble a bundled theme and belong to none."""
    return [text.strip() for text in word_lists("themes.toml")["unthemed"]["near_misses"].split(",")]


def gather_themes(
    triples: Sequence[Triple], claims: Iterable[Claim], implied: Iterable[ImpliedPost] = ()
) -> list[Theme]:
    """The themes of `triples`, best supported first. A post that states one in two ways counts once."""
    members, posts = defaultdict(list), defaultdict(set)
    for triple in triples:
        members[triple.theme].append(triple)
    for claim in claims:
        if claim.triple:
            posts[claim.triple].add(claim.post)
    inferred = Counter(theme for theme, _ in {(post.theme, post.post) for post in implied})
    names = {wording.theme: wording.text for wording in reversed(known_wordings())}
    themes = [_theme(own, posts, names.get(name), inferred[name]) for name, own in members.items()]
    return sorted(themes, key=lambda theme: (-theme.support, theme.name, theme.id))


def _theme(triples: list[Triple], posts: Mapping[str, set[str]], name: str | None, inferred: int) -> Theme:
    by_group: dict[str, set[str]] = defaultdict(set)
    by_kind: dict[Kind, int] = defaultdict(int)
    for triple in triples:
        by_group[triple.group] |= posts[triple.id]
        by_kind[triple.kind] += max(triple.support, 1)
    best = min(triples, key=lambda triple: (-triple.support, len(triple.attribute), triple.attribute))
    return Theme(
        best.theme,
        name or best.attribute,
        max(KINDS, key=lambda kind: by_kind[kind]),
        round(sum(triple.harm * max(triple.support, 1) for triple in triples) / sum(by_kind.values()), 3),
        len(set().union(*by_group.values())),
        dict(sorted(((group, len(own)) for group, own in by_group.items()), key=lambda row: (-row[1], row[0]))),
        [triple.id for triple in triples],
        inferred,
    )
