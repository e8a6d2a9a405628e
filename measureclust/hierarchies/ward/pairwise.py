"""The linkages that look at every pair: of a matrix of distances, or of sparse rows."""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.errors import InvalidInput
from ..._core.ordering import first_of_equals
from ..._core.threads import parallel_map
from ...neighbours.matrices import row_blocks
from ...neighbours.sparse import squares_from
from .chain import follow_in_store
from .merges import Merges, merge_along, new_merges, reporter
from .observations import EMBEDDED, MOST_PAIRED, Observations
from .rows import attach
from .stores import new_store

#: For a row, a new array of its distances to all rows.
_Ruler = Callable[[int], Floats]


def pairwise_merges(data: Observations, method: str, weights: Floats) -> Merges:
    """All merges, with their heights in the caller's unit. Ward's takes a matrix over."""
    is_linear = data.vectors is None and data.sparse is not None
    is_linear &= method in ("ward", "single") or (method, data.metric) == ("average", "cosine")
    if not is_linear and data.size > MOST_PAIRED:
        raise InvalidInput(
            f"{method} linkage under {data.metric} holds every distance, so X must have at most "
            f"{MOST_PAIRED:,} rows, not {data.size:,}. Ward's, single linkage and average linkage "
            "under cosine take any number"
        )
    merges, order = new_merges(data.size), data.canonical_order(weights).astype(np.int32)
    rows, guests = order[weights[order] > 0], order[weights[order] == 0]
    # Copies become weights, so that the two break an average's ties alike.
    is_new = _unlike_previous(data, rows) if method == "average" else np.ones(len(rows), bool)
    places, nodes = np.cumsum(is_new) - 1, rows[is_new]
    attach(rows[~is_new], places[~is_new], nodes, merges)
    rows, weights = rows[is_new], np.bincount(places, weights[rows]).astype(float)
    if len(guests):
        ruler = _ruler(data)
        attach(guests, np.array([ruler(guest)[rows].argmin() for guest in guests]), nodes, merges)
    if len(rows) == 1:
        return merges
    if data.distances is None and not is_linear:
        data = Observations(len(rows), "precomputed", distances=_all_distances(data, rows))
    elif is_linear or len(guests) or method != "ward":  # Only Ward's needs the matrix no more.
        data = data.take(rows)
    with reporter(merges, method) as report:
        if is_linear and method == "single":
            merge_along(*_spanning_tree(_ruler(data), len(rows), report), nodes, merges)
        elif is_linear or method == "ward" or (method == "average" and np.ptp(weights)):
            _by_chain(data, method == "average", weights, nodes, merges, report)
        else:
            _by_scipy(data.distances, method, nodes, merges)
    return merges


def _unlike_previous(data: Observations, rows: Indices) -> Mask:
    """Which rows are no copy of the one before. Under Russell and Rao's measure, none is."""
    if data.vectors is None or data.metric == "russellrao":
        return np.ones(len(rows), bool)
    values, residues = data.vectors.values, data.vectors.residues
    return first_of_equals(values if residues is None else np.hstack([values, residues]), rows)


def _by_chain(
    data: Observations,
    is_average: bool,
    weights: Floats,
    nodes: Indices,
    merges: Merges,
    report: Callable[[], object],
) -> None:
    store, units = new_store(data, weights, is_average)
    heights = merges.heights[merges.done[0] :]
    follow_in_store(store, nodes, merges, report)
    if is_average:
        power = units.length * (2 if data.distances is None else 1)
        np.ldexp(heights / 2 * heights, power, out=heights)
    else:
        np.ldexp(heights, units.length + units.weight, out=heights)


def _by_scipy(distances: Floats | None, method: str, nodes: Indices, merges: Merges) -> None:
    from scipy.cluster.hierarchy import linkage

    assert distances is not None
    # The condensed vector overwrites the matrix. The unit keeps SciPy's sums finite.
    flat, unit, end = distances.reshape(-1), np.frexp(distances.max())[1], 0
    for row, line in enumerate(distances):
        flat[end : (end := end + len(line) - row - 1)] = np.ldexp(line[row + 1 :], -unit)
    tree, start = linkage(flat[:end], method), merges.done[0]
    names = np.append(nodes, len(merges.pairs) + 1 + np.arange(start, len(merges.pairs)))
    merges.pairs[start:] = names[tree[:, :2].astype(np.int64)]
    merges.heights[start:], merges.done[0] = np.ldexp(tree[:, 2], unit), len(merges.pairs)


def _ruler(data: Observations) -> _Ruler:
    if (distances := data.distances) is not None:
        return lambda row: distances[row].copy()
    if data.vectors is not None:
        between = _between(data)
        return lambda row: between(np.array([row]), np.arange(data.size))[0]
    store, units = new_store(data, np.ones(data.size))

    def ruler(row: int) -> Floats:
        squares_from(store, int(row))
        store.squares[row] = 0
        return data.from_chords(np.ldexp(np.sqrt(store.squares), units.length))

    return ruler


def _between(data: Observations) -> Callable[[Indices, Indices], Floats]:
    """A function for the distances from some dense rows to others."""
    from ...neighbours.metrics.reading import read_space

    assert data.vectors is not None
    metric = "euclidean" if data.metric in EMBEDDED else data.metric
    space = read_space(data.vectors, metric, None, None, np.inf)
    return lambda first, second: data.from_chords(space.unscaled(space.between(first, second)))


def _all_distances(data: Observations, rows: Indices) -> Floats:
    """A new matrix for some rows, in their order."""
    matrix = np.empty((len(rows), len(rows)))
    if data.vectors is None:
        ruler = _ruler(data)
        for place, row in enumerate(rows):
            matrix[place, place:] = matrix[place:, place] = ruler(row)[rows[place:]]
        return matrix
    between = _between(data)

    def fill(run: slice) -> None:
        matrix[run, run.start :] = block = between(rows[run], rows[run.start :])
        matrix[run.start :, run] = block.T

    parallel_map(fill, row_blocks(len(rows), len(rows)))
    return matrix


def _spanning_tree(
    ruler: _Ruler, count: int, report: Callable[[int], object]
) -> tuple[Indices, Floats]:
    """The ends and lengths of the edges, by Prim's method."""
    gaps, sources, is_out = np.full(count, np.inf), np.zeros(count, np.int32), np.ones(count, bool)
    ends, lengths, row = np.empty((count - 1, 2), np.int32), np.empty(count - 1), 0
    for edge in range(count - 1):
        distances, is_out[row], gaps[row] = ruler(row), False, np.inf
        nearer = np.flatnonzero(is_out & (distances < gaps))
        gaps[nearer], sources[nearer] = distances[nearer], row
        row = int(gaps.argmin())
        ends[edge], lengths[edge] = (sources[row], row), gaps[row]
        report(edge)
    return ends, lengths
