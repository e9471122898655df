"""Merges the attributes that paraphrase each other, within one group and one polarity."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

NEIGHBOURS = 10
# Comparisons are all-pairs within a block, so this bounds the time per attribute.
BLOCK = 4096
# Smaller sets of neighbours have no density to speak of.
MIN_FOR_DENSITY = 12

Compatible = Callable[[int, int], bool]


def cluster(
    vectors: np.ndarray, weights: Sequence[float], compatible: Compatible, similarity: float
) -> list[list[int]]:
    """Clusters of row indices, each led by its representative. Every row is in exactly one.

    vectors: (n, dim), unit length. A member is `compatible` with all of its cluster and within `similarity` of its
    leader, so that no chain of small steps joins distant claims.
    """
    clusters: list[list[int]] = []
    for block in _blocks(vectors, np.arange(len(vectors))):
        graph = _neighbour_graph(vectors, block, compatible, similarity)
        for region in _dense_regions(graph, (1 - similarity) / 2):
            clusters += _around_leaders(block[region], vectors, np.asarray(weights), compatible, similarity)
    return clusters


def _blocks(vectors: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Halve along the main direction of variance until each part fits a block."""
    if len(rows) <= BLOCK:
        yield rows
        return
    sample = vectors[rows[:: len(rows) // 1024 + 1]]
    direction = np.linalg.eigh(np.cov(sample.T))[1][:, -1]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ direction.astype(vectors.dtype), kind="stable")], 2):
        yield from _blocks(vectors, np.sort(half))


def _neighbour_graph(
    vectors: np.ndarray, block: np.ndarray, compatible: Compatible, similarity: float
) -> sparse.csr_matrix:
    """Symmetric cosine distances to each row's nearest compatible neighbours."""
    cosines = vectors[block] @ vectors[block].T
    np.fill_diagonal(cosines, -1)
    graph = sparse.dok_matrix(cosines.shape)
    for row in np.flatnonzero(cosines.max(axis=1) >= similarity):
        close = np.flatnonzero(cosines[row] >= similarity)
        for other in close[np.argsort(-cosines[row, close], kind="stable")[:NEIGHBOURS]]:
            if compatible(block[row], block[other]):
                # HDBSCAN reads a zero as a missing edge.
                graph[row, other] = graph[other, row] = max(1 - cosines[row, other], 1e-6)
    return graph.tocsr()


def _dense_regions(graph: sparse.csr_matrix, reach: float) -> Iterator[np.ndarray]:
    """Connected components, the larger ones cut by HDBSCAN where they are thin, but never at less than `reach`."""
    for component in _by_label(connected_components(graph, directed=False)[1]):
        if len(component) < MIN_FOR_DENSITY:
            yield component
            continue
        from hdbscan import HDBSCAN

        edges = graph[component][:, component]
        labels = HDBSCAN(
            min_cluster_size=4, min_samples=1, metric="precomputed", cluster_selection_epsilon=reach
        ).fit_predict(edges)
        if labels.max() >= 0:
            # HDBSCAN's noise is a rare wording here, so it joins the nearest dense point.
            dense = np.flatnonzero(labels >= 0)
            labels = labels[dijkstra(edges, indices=dense, min_only=True, return_predecessors=True)[2]]
        yield from (component[region] for region in _by_label(labels))


def _by_label(labels: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _around_leaders(
    rows: np.ndarray, vectors: np.ndarray, weights: np.ndarray, compatible: Compatible, similarity: float
) -> Iterator[list[int]]:
    """The heaviest row leads and takes its paraphrases; the most central one wins a tie."""
    cosines = vectors[rows] @ vectors[rows].T
    waiting = np.lexsort((-cosines.sum(axis=1).round(3), -weights[rows])).tolist()
    while waiting:
        leader, *others = waiting
        members, waiting = [int(rows[leader])], []
        for other in others:
            if cosines[leader, other] >= similarity and all(compatible(member, rows[other]) for member in members[:20]):
                members.append(int(rows[other]))
            else:
                waiting.append(other)
        yield members
