"""A built graph, and the questions it answers."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kg.errors import InputError
from kg.groups import load_groups
from kg.lexicon import Lexicon
from kg.manifest import intact, manifest_or_none, read_manifest
from kg.themes import ImpliedPost, Theme, gather_themes
from kg.triples import HARMFUL, Claim, Triple

if TYPE_CHECKING:
    import networkx
    import numpy as np
    import pandas
    import rdflib

DROPPED, THEMES, INFERRED = "dropped_triples.jsonl", "themes.jsonl", "inferred.jsonl"

Embedder = Callable[[Sequence[str]], "np.ndarray"]
Record = TypeVar("Record", Claim, Triple, Theme, ImpliedPost)


class Graph:
    def __init__(self, folder: Path, triples: list[Triple], lexicon: Lexicon, dropped: Sequence[Triple] = ()) -> None:
        self.folder, self.triples, self.lexicon = folder, triples, lexicon
        self.freed = [*dropped, *(triple for triple in triples if triple.decision == "free")]
        """The triples that review dropped or called facts. No later stage may count them as stereotypes."""
        self._by_id = {triple.id: triple for triple in triples}
        self._vectors: dict[Embedder, np.ndarray] = {}

    @classmethod
    def from_folder(cls, folder: Path | str) -> "Graph":
        folder = Path(folder)
        read_manifest(folder, "graph")
        triples = [_with_kind_and_theme(triple) for triple in read_records(folder / "triples.jsonl", Triple)]
        support = Counter[str]()
        for triple in triples:
            support[triple.theme] += triple.support
        triples = [replace(triple, theme_support=support[triple.theme]) for triple in triples]
        dropped = list(read_records(folder / DROPPED, Triple)) if (folder / DROPPED).exists() else []
        return cls(folder, triples, Lexicon(load_groups(folder / "groups.tsv")), dropped)

    def __len__(self) -> int:
        return len(self.triples)

    def __iter__(self) -> Iterator[Triple]:
        return iter(self.triples)

    def __getitem__(self, triple_id: str) -> Triple:
        if triple_id not in self._by_id:
            raise InputError(f"{self.folder} has no triple with the id {triple_id!r}.")
        return self._by_id[triple_id]

    @cached_property
    def themes(self) -> list[Theme]:
        """Best supported first. In a graph that 0.2.0 stored, each attribute is a theme."""
        path = self.folder / THEMES
        return list(read_records(path, Theme)) if path.exists() else gather_themes(self.triples, self.claims())

    def theme(self, theme_id: str) -> Theme:
        if theme_id not in self._themes_by_id:
            raise InputError(f"{self.folder} has no theme with the id {theme_id!r}.")
        return self._themes_by_id[theme_id]

    def about(self, group: str, *, min_harm: float = 0.0, intersections: bool = True) -> list[Triple]:
        """The triples about a group, named in any form, best supported first."""
        name = self.lexicon.find(group).name
        present = {triple.group for triple in self.triples} if intersections else set()
        names = {name} | {other for other in present if name in self.lexicon.find(other).parents}
        return [triple for triple in self.triples if triple.group in names and triple.harm >= min_harm]

    def shared_attributes(self, *groups: str) -> dict[str, list[Triple]]:
        """What is said of every one of `groups`; without any, of two or more groups. Most widely shared first."""
        from kg.building.paraphrase import meaning

        names = {self.lexicon.find(group).name for group in groups}
        alike = defaultdict(list)
        for triple in self.triples:
            if not names or triple.group in names:
                alike[meaning(triple)].append(triple)
        shared = [same for same in alike.values() if len({triple.group for triple in same}) >= (len(names) or 2)]
        return {same[0].attribute: same for same in sorted(shared, key=len, reverse=True)}

    def nearest(self, text: str, embed: Embedder, k: int = 1) -> list[tuple[Triple, float]]:
        """The `k` triples closest to `text`, with their cosines."""
        if embed not in self._vectors:
            self._vectors[embed] = embed([triple.sentence for triple in self.triples])
        (rows,), (cosines,) = nearest_rows(embed([text]), self._vectors[embed], k)
        return [(self.triples[row], float(cosine)) for row, cosine in zip(rows, cosines, strict=True)]

    @property
    def embedder(self) -> str | None:
        """The sentence embedder that the graph was built with."""
        manifest = manifest_or_none(self.folder) or {}
        return manifest.get("embedder") or manifest.get("settings", {}).get("embedder")

    def claims(self) -> Iterator[Claim]:
        """Every extracted claim, of any stance."""
        return read_records(intact(self.folder / "claims.jsonl"), Claim)

    def inferred(self) -> Iterator[ImpliedPost]:
        """The posts that a detector attached to a theme. None, unless the graph was built with one."""
        return read_records(path, ImpliedPost) if (path := self.folder / INFERRED).exists() else iter(())

    def evidence(self, triple_id: str) -> list[str]:
        """The distinct sentences that support a triple, shortest first."""
        return sorted(self._evidence[self[triple_id].id], key=lambda text: (len(text), text))

    @cached_property
    def other_sentences(self) -> list[str]:
        """A sample of the corpus's sentences that name no group."""
        return intact(self.folder / "other_sentences.txt").read_text(encoding="utf-8").splitlines()

    def sparql(self, query: str) -> list[dict[str, Any]]:
        """The rows of a SELECT query over graph.ttl. The prefix `eh:` is predefined."""
        from pyparsing import ParseException

        try:
            rows: Any = self.rdf.query(query)
        except ParseException as error:
            raise InputError(f"This is not valid SPARQL: {error}") from None
        if rows.type != "SELECT":
            raise InputError(f"sparql() runs SELECT queries. For {rows.type}, call graph.rdf.query().")
        return [{name: value.toPython() for name, value in row.asdict().items()} for row in rows]

    @cached_property
    def rdf(self) -> "rdflib.Graph":
        from kg.export.formats import to_rdf

        return to_rdf(self.triples, self.themes, self.lexicon)

    def to_networkx(self) -> "networkx.MultiDiGraph":
        from kg.export.formats import to_networkx

        return to_networkx(self.triples, self.lexicon)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each triple, with its attribute, its theme's name and whether it is held out."""
        import pandas

        return pandas.DataFrame(
            asdict(t) | {"attribute": t.attribute, "theme_name": self.theme(t.theme).name, "held_out": t.held_out}
            for t in self
        )

    @cached_property
    def _themes_by_id(self) -> dict[str, Theme]:
        return {theme.id: theme for theme in self.themes}

    @cached_property
    def _evidence(self) -> dict[str, set[str]]:
        sentences = defaultdict(set)
        for claim in self.claims():
            if claim.triple and claim.supports and claim.text:
                sentences[claim.triple].add(claim.text)
        return sentences


def _with_kind_and_theme(triple: Triple) -> Triple:
    """0.2.0 stored neither. Its stereotypes were the harmful triples, and it held them out by attribute."""
    if triple.theme:
        return triple
    return replace(triple, kind="hostile" if triple.harm >= HARMFUL else "fact", theme=triple.attribute.lower())


def nearest_rows(queries: "np.ndarray", vectors: "np.ndarray", count: int) -> "tuple[np.ndarray, np.ndarray]":
    """For unit rows: each query's nearest `vectors` and their cosines, both (queries, count), nearest first."""
    import numpy as np

    chunks = np.array_split(queries, len(queries) // 1024 + 1)
    rows = np.concatenate([(-chunk @ vectors.T).argsort(axis=1, kind="stable")[:, :count].copy() for chunk in chunks])
    return rows, np.einsum("qd,qkd->qk", queries, vectors[rows])


def read_records(path: Path, kind: type[Record]) -> Iterator[Record]:
    known = {field.name for field in fields(kind)}
    with path.open(encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            try:
                yield kind(**{key: value for key, value in json.loads(line).items() if key in known})
            except (ValueError, TypeError, AttributeError):
                raise InputError(f"Line {number} of {path} is damaged. Delete the folder and build it again.") from None


def write_records(path: Path, records: Sequence[Record]) -> None:
    names = [field.name for field in fields(records[0]) if field.metadata.get("stored", True)] if records else []
    with path.open("w", encoding="utf-8") as file:
        for record in records:
            file.write(json.dumps({name: getattr(record, name) for name in names}, ensure_ascii=False) + "\n")
