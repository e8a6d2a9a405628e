"""Each vertex climbs to its highest neighbour, and the edges between basins are the passes."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput
from ..._core.kernels import kernel
from ..._core.unions import find_root
from ...axioms.bases import ClusteringBase
from ...measures.graph import GraphDensity
from ...trees.forest import ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ...trees.locator import Pruning
from ..grid.labelling import BirthIndex
from .locator import VertexLocator

_RECENT = 2**14


def cluster_graph(P: GraphDensity, base: ClusteringBase) -> ClusterForest:
    """The components of the subgraphs above each level."""
    if base.require_builtin("a GraphDensity", P.dimension).tau is not None:
        raise InvalidInput("a GraphDensity takes no tau, since its edges say what is joined")
    levels, above = P.levels, _highest_neighbours(P.levels, *P.edges)
    peaks = np.flatnonzero((above == np.arange(len(above), dtype=np.int32)) & (levels > -np.inf))
    basins = _basins(above, peaks)
    first, second, saddles = _passes(levels, basins, *P.edges)
    graph = PeakGraph(levels[peaks], first, second, levels[saddles], -np.inf, peaks, saddles)
    tree, births = graph.tree, graph.births
    clusters = BirthIndex.of(births).labels(basins, levels, tree.home)
    locator = VertexLocator(graph, levels, P.volumes, P.positions, basins, clusters)
    totals = locator.totals(Pruning(tree.parent, np.arange(len(births)), None))
    births[tree.parent < 0] = P.floor
    return build_forest(locator, {"birth": births, "peak": graph.peaks, **totals}, "exact")


@kernel
def _highest_neighbours(levels: Floats, starts: Indices, stops: Indices) -> Indices:
    """For each vertex the highest of itself and its neighbours; of equal ones, the first."""
    above, highest = np.arange(len(levels), dtype=np.int32), levels.copy()
    for edge in range(len(starts)):
        a, b = np.uint32(starts[edge]), np.uint32(stops[edge])
        for own, other in ((a, b), (b, a)):
            level, best = levels[other], highest[own]
            wins = (level > best) | ((level == best) & (other < above[own]))
            above[own] ^= (above[own] ^ other) * (wins & (levels[own] > -np.inf))
            highest[own] = max(level, best)
    return above


@kernel
def _basins(above: Indices, peaks: Indices) -> Indices:
    """For each vertex, the number of the peak at the end of its way up, or -1."""
    basins = np.full(len(above), -1, np.int32)
    for number, vertex in enumerate(peaks):
        basins[vertex] = number
    for vertex in range(len(above)):
        basins[vertex] = basins[find_root(above, vertex)]
    return basins


@kernel
def _passes(levels: Floats, basins: Indices, starts: Indices, stops: Indices) -> Indices:
    """The ``(3, p)`` two basins and the lower vertex of each edge between basins.

    Of those between the same two only the highest matters, and a small table catches most others.
    """
    passes, recent = np.empty((3, len(starts) + 1), np.int32), np.zeros(_RECENT, np.int64)
    found = count = 0
    for edge in range(len(starts)):
        a, b = np.uint32(starts[edge]), np.uint32(stops[edge])
        low, high = min(basins[a], basins[b]), max(basins[a], basins[b])
        passes[0, found], passes[1, found] = low, high
        passes[2, found] = a ^ (a ^ b) * (levels[b] < levels[a])
        found += (low >= 0) & (low != high)
    for new in range(found):
        low, high, saddle = passes[0, new], passes[1, new], passes[2, new]
        slot = (low * 40503 + high) & (_RECENT - 1)
        old = recent[slot]
        if old >= count or passes[0, old] != low or passes[1, old] != high:
            passes[0, count], passes[1, count], passes[2, count] = low, high, saddle
            recent[slot] = count
            count += 1
        elif levels[saddle] > levels[passes[2, old]]:
            passes[2, old] = saddle
    return passes[:, :count].copy()
