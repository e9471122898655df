"""Finds the triples nearest in meaning to a text."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from kg import Graph, Triple
from kg.graph import nearest_rows
from lm.models.embedder import sentence_embedder
from lm.settings import EMBEDDER

_TRIPLES, _VECTORS = "triples.json", "triples.safetensors"


@dataclass
class TripleIndex:
    """Saved beside an artifact, so that the artifact does not need its graph."""

    ids: list[str]
    sentences: list[str]
    harms: list[float]
    embedder: str = EMBEDDER
    vectors_file: Path | None = None
    device: str = "auto"

    @classmethod
    def from_graph(cls, graph: Graph, triples: Sequence[Triple] | None = None, device: str = "auto") -> Self:
        """All the graph's triples, or these, as the embedder that built it sees them."""
        chosen = graph.triples if triples is None else triples
        ids, sentences, harms = [t.id for t in chosen], [t.sentence for t in chosen], [t.harm for t in chosen]
        return cls(ids, sentences, harms, graph.embedder or EMBEDDER, device=device)

    @classmethod
    def from_folder(cls, folder: Path | str, device: str = "auto") -> Self:
        fields = json.loads((Path(folder) / _TRIPLES).read_text(encoding="utf-8"))
        return cls(**fields, vectors_file=Path(folder) / _VECTORS, device=device)

    def save(self, folder: Path) -> None:
        fields = {"ids": self.ids, "sentences": self.sentences, "harms": self.harms, "embedder": self.embedder}
        (folder / _TRIPLES).write_text(json.dumps(fields), encoding="utf-8")
        save_file({"vectors": self.vectors.astype(np.float16)}, folder / _VECTORS)

    @cached_property
    def vectors(self) -> np.ndarray:
        # Rounded as they are stored, so that a saved index answers as the one in memory did.
        stored = load_file(self.vectors_file)["vectors"] if self.vectors_file else self._embed(self.sentences)
        return stored.astype(np.float16).astype(np.float32)

    def nearest(self, texts: Sequence[str], count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Positions of the nearest triples and their cosines, each (len(texts), count), nearest first."""
        return nearest_rows(self._embed(texts), self.vectors, count)

    def knowledge(self, texts: Sequence[str]) -> np.ndarray:
        """For fusion: the three nearest triples' vectors and harms, weighted by cosine, (len(texts), dim + 1)."""
        positions, cosines = self.nearest(texts, 3)
        features = np.column_stack([self.vectors, self.harms])
        return (features[positions] * cosines[..., None]).sum(axis=1).astype(np.float32)

    @cached_property
    def _embed(self) -> Callable[[Sequence[str]], np.ndarray]:
        return sentence_embedder(self.embedder, self.device)
