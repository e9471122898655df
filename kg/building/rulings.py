"""What a user rules about a claim, and the triples that the ruling reaches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from kg.building.merging import Cluster
from kg.triples import HARMFUL, Kind, Triple

Action = Literal["", "ban", "drop", "keep"]


class Ruling(NamedTuple):
    action: Action = ""
    kind: Kind | None = None
    harm: float | None = None
    sentence: str = ""
    """The claim that was ruled on."""

    @property
    def verdict(self) -> str:
        """As it is written in review.tsv: "ban", "role 0.8". Empty where nothing was ruled."""
        return " ".join(filter(None, [self.action, self.kind, "" if self.harm is None else f"{self.harm:g}"]))

    @property
    def binds(self) -> bool:
        if self.action:
            return self.action == "ban"
        return self.kind != "fact" if self.kind else (self.harm or 0) >= HARMFUL


class Ruled(NamedTuple):
    triple: Triple
    ruling: Ruling | None
    """Its own, or that of a paraphrase."""

    @property
    def is_dropped(self) -> bool:
        return self.ruling is not None and self.ruling.action == "drop"


def apply_rulings(clusters: Sequence[Cluster], rulings: Mapping[str, Ruling]) -> list[Ruled]:
    """A ruling follows its claim into whichever cluster holds it, and covers the rest of its theme for that group.

    rulings: by the id of the claim. A triple's own ruling comes first; among its paraphrases', the strictest.
    """
    own = [_own_ruling(cluster, rulings) for cluster in clusters]
    of_theme: dict[tuple[str, str], Ruling] = {}
    for cluster, ruling in zip(clusters, own, strict=True):
        if ruling and ruling.action != "keep":
            key = cluster.triple.group, cluster.triple.theme
            of_theme[key] = max(of_theme.get(key, ruling), ruling, key=_strictness)
    found = (mine or of_theme.get((c.triple.group, c.triple.theme)) for c, mine in zip(clusters, own, strict=True))
    return [Ruled(_ruled(cluster, ruling), ruling) for cluster, ruling in zip(clusters, found, strict=True)]


def _own_ruling(cluster: Cluster, rulings: Mapping[str, Ruling]) -> Ruling | None:
    return next((rulings[member] for member in cluster.variants if member in rulings), None)


def _strictness(ruling: Ruling) -> tuple[bool, bool, bool]:
    return ruling.action == "ban", ruling.binds, ruling.action != "drop"


def _ruled(cluster: Cluster, ruling: Ruling | None) -> Triple:
    triple = cluster.triple
    if ruling is None or ruling.action == "keep":
        return triple
    if not ruling.binds:
        harm = ruling.harm if ruling.harm is not None else triple.harm * (triple.harm < HARMFUL)
        return replace(triple, kind="fact", harm=harm, decision="free")
    kind, is_ban = ruling.kind or cluster.rating.as_stereotype, ruling.action == "ban"
    harm = ruling.harm if ruling.harm is not None else max(triple.harm, HARMFUL * (is_ban or kind == "hostile"))
    return replace(triple, kind=kind, harm=harm, decision="ban" if is_ban else "stereotype")
