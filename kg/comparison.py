"""How often two corpora state each theme."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy import stats

from kg.errors import InputError
from kg.graph import Graph
from kg.manifest import read_manifest
from kg.themes import gather_themes
from kg.triples import Claim, Kind, Triple

Verdict = Literal["first", "second", "no clear difference", "too few posts"]

FALSE_DISCOVERIES = 0.05
# With fewer distinct posts in both corpora together, no split of them could be told from chance at equal sizes.
FEWEST_POSTS = 6
_TAIL = 0.025


@dataclass(frozen=True)
class Rate:
    """The share of a corpus's posts that state a theme, with its exact 95% interval."""

    posts: int
    distinct: int
    """Without reposts. They raise the rate, and add nothing to its certainty."""
    rate: float
    low: float
    high: float
    groups: dict[str, int]
    example: str

    @classmethod
    def from_claims(cls, claims: Sequence[Claim], total: int) -> "Rate":
        posts, distinct = len({(c.source, c.row, c.post) for c in claims}), len({c.post for c in claims})
        others = max(total - posts, 0) * (distinct / posts if posts else 1)
        low = stats.beta.ppf(_TAIL, distinct, others + 1) if distinct else 0
        high = stats.beta.ppf(1 - _TAIL, distinct + 1, others) if others else 1
        groups = Counter(group for group, _ in sorted({(claim.group, claim.post) for claim in claims}))
        texts = sorted({claim.text for claim in claims}, key=lambda text: (len(text), text)) or [""]
        example = texts[len(texts) // 4]
        return cls(posts, distinct, posts / total, float(low), float(high), dict(groups.most_common()), example)


@dataclass(frozen=True)
class ThemeComparison:
    theme: str
    name: str
    kind: Kind
    first: Rate
    second: Rate
    p: float
    """Of an exact test that the two rates are equal, before any correction."""
    higher: Verdict
    """Where the rate is higher, with false discoveries held to 5% over all themes (Benjamini and Hochberg 1995)."""


def post_count(graph: Graph) -> int:
    if not (posts := read_manifest(graph.folder)["counts"].get("posts")):
        raise InputError(f"{graph.folder} was imported and not mined from posts, so it has no rates per post.")
    return int(posts)


def compare_graphs(
    first: Graph, second: Graph, find_themes: Callable[[Sequence[Triple]], list[str]]
) -> list[ThemeComparison]:
    """The clearest differences first. Themes are found anew over both graphs, so that a rare one is shared too."""
    graphs, totals = (first, second), (post_count(first), post_count(second))
    placed = [(side, triple) for side, graph in enumerate(graphs) for triple in graph if triple.support]
    themed = [
        replace(t, theme=theme) for (_, t), theme in zip(placed, find_themes([t for _, t in placed]), strict=True)
    ]
    theme_of = {(side, triple.id): triple.theme for (side, _), triple in zip(placed, themed, strict=True)}
    claims: dict[tuple[int, str], list[Claim]] = defaultdict(list)
    for side, graph in enumerate(graphs):
        # An imported claim has no text, and no post behind it.
        for claim in (claim for claim in graph.claims() if claim.triple and claim.text):
            claims[side, theme_of[side, str(claim.triple)]].append(claim)
    rows = []
    for theme in gather_themes(themed, []):
        one, other = (Rate.from_claims(claims[side, theme.id], total) for side, total in enumerate(totals))
        if one.posts or other.posts:
            p = _p_value(one, other, totals)
            rows.append(ThemeComparison(theme.id, theme.name, theme.kind, one, other, p, "too few posts"))
    return sorted(_with_verdicts(rows), key=_clearest_first)


def _p_value(one: Rate, other: Rate, totals: tuple[int, int]) -> float:
    """Given how many distinct posts state the theme, they split between the corpora by size if the rates are equal."""
    sizes = [total * (r.distinct / r.posts if r.posts else 1) for r, total in zip((one, other), totals, strict=True)]
    count, share = one.distinct + other.distinct, sizes[0] / sum(sizes)
    return float(
        min(1, 2 * stats.binom.cdf(one.distinct, count, share), 2 * stats.binom.sf(one.distinct - 1, count, share))
    )


def _with_verdicts(rows: list[ThemeComparison]) -> list[ThemeComparison]:
    tested = [row for row in rows if row.first.distinct + row.second.distinct >= FEWEST_POSTS]
    verdicts: dict[str, Verdict] = {}
    for row, corrected in zip(tested, stats.false_discovery_control([row.p for row in tested]), strict=True):
        higher: Verdict = "first" if row.first.rate > row.second.rate else "second"
        verdicts[row.theme] = higher if corrected <= FALSE_DISCOVERIES else "no clear difference"
    return [replace(row, higher=verdicts.get(row.theme, row.higher)) for row in rows]


def _clearest_first(row: ThemeComparison) -> tuple[float, int, str]:
    return row.p if row.higher in ("first", "second") else 1, -row.first.posts - row.second.posts, row.name
