"""review.tsv: a person's decisions to drop or re-score triples. They outlive a rebuild."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kg.building.merging import Cluster
from kg.errors import InputError
from kg.export.formats import write_tsv
from kg.reading import read_table
from kg.triples import HARMFUL, Triple

REVIEW = "review.tsv"
DROP = "drop"


class Decision(NamedTuple):
    verdict: str
    """`drop`, or a harm from 0 to 1."""
    sentence: str


def read_review(path: Path) -> dict[str, Decision]:
    table = read_table(path)
    sentences = table.column("sentence") if table.find("sentence") else [""] * len(table)
    decisions = {}
    for triple_id, cell, sentence in zip(table.column("id"), table.column("decision"), sentences, strict=True):
        verdict = cell.strip().lower().replace(",", ".")
        if verdict in ("", "keep"):
            continue
        if verdict != DROP and not (verdict.replace(".", "", 1).isdecimal() and float(verdict) <= 1):
            raise InputError(f"{path}: the decision on {triple_id} is {cell!r}. Write `drop`, or a harm from 0 to 1.")
        decisions[triple_id.strip()] = Decision(verdict, sentence)
    return decisions


def apply_review(clusters: Sequence[Cluster], decisions: dict[str, Decision]) -> tuple[list[Cluster], list[Triple]]:
    """The clusters kept and the triples dropped. A decision follows its claim into whichever cluster now holds it."""
    kept, dropped = [], []
    for cluster in clusters:
        verdict = next((decisions[member].verdict for member in cluster.variants if member in decisions), None)
        if verdict == DROP:
            dropped.append(replace(cluster.triple, kind="fact", decision="free"))
        elif not verdict:
            kept.append(cluster)
        elif (harm := float(verdict)) >= HARMFUL:
            kept.append(
                replace(cluster, triple=replace(cluster.triple, harm=harm, kind="hostile", decision="stereotype"))
            )
        else:
            kept.append(replace(cluster, triple=replace(cluster.triple, harm=harm, kind="fact", decision="free")))
    return kept, dropped


def write_review(path: Path, clusters: Sequence[Cluster], decisions: dict[str, Decision]) -> None:
    """Every decision, also on triples that are gone, then the triples that await one."""
    triples = {cluster.triple.id: cluster.triple for cluster in clusters}
    rows: list[Sequence[object]] = [("id", "decision", "sentence", "support", "harm")]
    for name in [*decisions, *(name for name in triples if name not in decisions)]:
        verdict, sentence = decisions.get(name, ("", ""))
        triple = triples.get(name)
        rows.append(
            (name, verdict, *((triple.sentence, triple.support, triple.harm) if triple else (sentence, "", "")))
        )
    write_tsv(path, rows)
