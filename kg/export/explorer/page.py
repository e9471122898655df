"""Gathers what the explorer shows, and joins it with the page's style and scripts."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from kg.export.explorer.funnel import funnel
from kg.graph import Graph
from kg.lexicon import Lexicon
from kg.triples import HARMFUL, Claim, Triple

MAX_TRIPLES = 100_000
MAX_POSTS = 40_000
"""Sentences from posts that the page holds in all."""
FEWEST_POSTS = 4
"""Where they do not all fit, the best supported triples still get this many each."""

_SCRIPTS = ("base.js", "filters.js", "review.js", "claims.js", "overview.js", "network.js", "main.js")


def write_explorer(
    path: Path, graph: Graph, counts: Mapping[str, int], decisions: Mapping[str, str], command: str
) -> None:
    """`decisions` are review's verdicts by triple, and `command`, if there is one, builds the graph again."""
    shown = graph.triples[:MAX_TRIPLES]
    claims = [claim for claim in graph.claims() if claim.supports]
    sources = _numbered(claim.source for claim in claims)
    groups, themes = _numbered(triple.group for triple in shown), _numbered(triple.theme for triple in shown)
    shared = _shared_posts(claims)
    dropped = [triple for triple in graph.freed if decisions.get(triple.id) == "drop"]
    data = {
        "total": len(graph),
        "posts": counts.get("posts", 0),
        "harmful": HARMFUL,
        "command": command,
        "sources": [PureWindowsPath(source).name or source for source in sources],
        "funnel": funnel(graph, counts, len({(claim.source, claim.row) for claim in claims if claim.triple})),
        "groups": [[name, _wholes(name, graph.lexicon)] for name in groups],
        "themes": [
            [theme.id, theme.name, theme.kind, len(theme.triples), theme.inferred] for theme in map(graph.theme, themes)
        ],
        "triples": [
            [t.id, groups[t.group], t.attribute, t.support, t.harm, t.kind, themes[t.theme], *shared[t.id]]
            for t in shown
        ],
        "decisions": dict(decisions),
        "dropped": [[triple.id, triple.sentence] for triple in dropped],
    }
    parts = {
        "STYLE": _asset("style.css"),
        "DATA": _embedded(data),
        "POSTS": _embedded(_posts(shown, claims, sources)),
        "SCRIPT": "".join(map(_asset, _SCRIPTS)),
    }
    path.write_text(re.sub("|".join(parts), lambda name: parts[name[0]], _asset("page.html")), encoding="utf-8")


def _posts(triples: Sequence[Triple], claims: Iterable[Claim], sources: dict[str, int]) -> dict[str, list[Any]]:
    """Each triple's sentences with their source and row, in the order of their digests: the first are a fair sample."""
    by_triple: dict[str | None, dict[str, Claim]] = defaultdict(dict)
    for claim in claims:
        if claim.text:
            by_triple[claim.triple].setdefault(claim.post, claim)
    sizes = [len(by_triple[triple.id]) for triple in triples]
    each = max(sizes, default=0)
    while each > FEWEST_POSTS and sum(min(size, each) for size in sizes) > MAX_POSTS:
        each = max(FEWEST_POSTS, each // 2)
    posts, room = {}, MAX_POSTS
    for triple in triples:
        if found := [claim for _, claim in sorted(by_triple[triple.id].items())][: min(each, room)]:
            posts[triple.id] = [[claim.text, sources[claim.source], claim.row] for claim in found]
            room -= len(found)
    return posts


def _shared_posts(claims: Iterable[Claim]) -> defaultdict[str, list[int]]:
    """By triple, the numbers of its posts that support another too, so that the page can count any set's posts once."""
    by_post, shared = defaultdict(set), defaultdict(list)
    for claim in claims:
        if claim.triple:
            by_post[claim.post].add(claim.triple)
    for number, triples in enumerate(triples for triples in by_post.values() if len(triples) > 1):
        for triple in triples:
            shared[triple].append(number)
    return shared


def _wholes(name: str, lexicon: Lexicon) -> list[str]:
    """The groups that this one is part of."""
    wholes = [name]
    for whole in wholes:
        if group := lexicon.get(whole):
            wholes += [parent for parent in group.parents if parent not in wholes]
    return wholes[1:]


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _embedded(value: object) -> str:
    """Without "<" no text can close the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
