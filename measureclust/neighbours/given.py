"""Neighbours from distances that the user gives: a whole matrix, or a sparse graph."""

from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices, Mask
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.threads import parallel_ranges
from .._core.validation import real_array
from .graphs import Neighbours, Pairs, unite
from .matrices import as_distances, distance_matrix, row_blocks

# Rows are copies if their distance is below this share of the usual one. Distances from dot
# products are seldom exactly 0.
_COINCIDENT = 1e-6
# A graph with so many neighbours for each row is used as it is. A thinner one is filled by paths.
_ENOUGH, _FILLED = 10, 16


class GivenDistances(NamedTuple):
    """The known distances between rows: all in ``matrix``, or else only those of ``pairs``."""

    size: int
    matrix: Floats | None
    pairs: Pairs
    #: The usual distance. The lengths of `neighbours` and `bridges` are multiples of it.
    unit: float

    @classmethod
    def of(cls, X: Any) -> "GivenDistances":
        """Check a square matrix, a condensed vector or a SciPy sparse graph."""
        if not hasattr(X, "tocoo"):
            matrix = distance_matrix(real_array(X, "X"))
            return cls(len(matrix), matrix, Pairs.none(), _usual(matrix[:: 1 + len(matrix) // 256]))
        graph = X.tocoo()
        if graph.ndim != 2 or graph.shape[0] != graph.shape[1] or not graph.nnz:
            raise InvalidInput(
                f"X must be a square graph of neighbours' distances, but has shape {graph.shape} "
                f"and {graph.nnz} entries"
            )
        ends, lengths = (
            np.stack([graph.row, graph.col]).astype(np.int32),
            real_array(graph.data, "X"),
        )
        if not (is_fit := np.isfinite(lengths) & (lengths >= 0)).all():
            row, column = ends[:, is_fit.argmin()]
            raise InvalidInput(
                f"X must hold finite distances that are not negative, but is "
                f"{lengths[is_fit.argmin()]} at row {row}, column {column}"
            )
        is_loop = ends[0] == ends[1]
        if graph.nnz > 2 and (lengths == 1).all():
            raise InvalidInput("X holds only ones; build the graph with mode='distance'")
        if (is_odd := is_loop & (lengths > 1e-2 * lengths.mean())).any():
            raise InvalidInput(
                f"X must be 0 on its diagonal, but is {lengths[is_odd.argmax()]} at row "
                f"{ends[0, is_odd.argmax()]}; it must hold distances, not similarities"
            )
        pairs = Pairs(ends[:, ~is_loop], as_distances(lengths[~is_loop], "X"))
        return cls(graph.shape[0], None, pairs, _usual(pairs.lengths))

    @property
    def most_neighbours(self) -> int:
        """How many neighbours of a typical row are known, or can be filled in."""
        if self.matrix is not None:
            return self.size - 1
        listed = int(np.median(np.bincount(self.pairs.ends[0], minlength=self.size)))
        return listed if listed >= _ENOUGH else _FILLED

    def originals(self, used: Mask) -> Indices:
        """For each row, the first of the ``used`` ones that coincide with it."""
        if self.matrix is None:
            ends = self.pairs.ends[:, self.pairs.lengths <= _COINCIDENT * self.unit]
        else:
            ends = np.stack(np.nonzero(self.matrix <= _COINCIDENT * self.unit))
        link = np.arange(self.size, dtype=np.int32)
        unite(link, *ends[:, used[ends].all(axis=0)].astype(np.int32, order="C"))
        return link

    def rows(self, chosen: Mask) -> Any:
        """The distances from some rows to all, as a dense or a sparse array."""
        if self.matrix is not None:
            return self.matrix[chosen]
        from scipy.sparse import coo_array

        kept = chosen[self.pairs.ends[0]]
        rows, columns = self.pairs.ends[:, kept]
        entries = self.pairs.lengths[kept], (np.cumsum(chosen)[rows] - 1, columns)
        return coo_array(entries, shape=(chosen.sum(), self.size))

    def neighbours(self, slots: Indices, rows: Indices, most: int) -> Neighbours:
        """Up to ``most`` neighbours of each point. ``rows`` has a row of each, and ``slots`` the
        point of each row or -1."""
        width = min(most, len(rows) - 1, self.most_neighbours)
        if self.matrix is None:
            ends, lengths = slots[self.pairs.ends], self.pairs.lengths
        else:
            ends, lengths = self._nearest_pairs(self.matrix, rows, width)
        shape, lengths = (len(rows), width), lengths / self.unit
        direct = np.full(shape, -1, np.int32), np.full(shape, np.inf)
        _list_shortest(ends.astype(np.int32, order="C", copy=False), lengths, *direct)
        points, distances = direct[0].copy(), direct[1].copy()
        parallel_ranges(_fill_by_paths, len(rows), *direct, points, distances)
        distances[np.isinf(distances)] = lengths.max(initial=1)
        near = Neighbours(points, distances, 1.0)
        return near._replace(distances=near.scaled(distances))

    @staticmethod
    def _nearest_pairs(matrix: Floats, rows: Indices, width: int) -> Pairs:
        runs = row_blocks(len(rows), len(rows))
        others = np.concatenate(
            [
                matrix[np.ix_(rows[run], rows)].argpartition(width)[:, : width + 1].copy()
                for run in runs
            ]
        )
        ends = np.stack([np.arange(len(rows)).repeat(width + 1), others.ravel()])
        return Pairs(ends, matrix[*rows[ends]])

    def bridges(self, near: Neighbours, rows: Indices) -> Pairs:
        """The pairs that join the components of the neighbours. A sparse graph knows none."""
        if (matrix := self.matrix) is None:
            return Pairs.none()

        def closest(colours: Indices) -> Pairs:
            blocks = (
                np.where(colours[run, None] == colours, np.inf, matrix[np.ix_(rows[run], rows)])
                for run in row_blocks(len(rows), len(rows))
            )
            others = np.concatenate([block.argmin(axis=1) for block in blocks])
            lengths = matrix[rows, rows[others]] / self.unit
            rising = np.argsort(lengths, kind="stable")
            best = rising[np.unique(colours[rising], return_index=True)[1]]
            return Pairs(np.stack([best, others[best]]).astype(np.int32), lengths[best])

        return near.bridges(closest)


def _usual(distances: Floats) -> float:
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


@kernel(_nrt=False, forceinline=True)
def _insert(others: Indices, own: Floats, other: int, length: float) -> None:
    """Keep a row of distinct others sorted by distance, and then by number."""
    hole = len(own) - 1
    if (length, other) >= (own[hole], others[hole]):
        return
    for place in range(hole):
        hole = place if others[place] == other else hole
    if length < own[hole] or others[hole] != other:
        while hole and (own[hole - 1], others[hole - 1]) > (length, other):
            others[hole], own[hole] = others[hole - 1], own[hole - 1]
            hole -= 1
        others[hole], own[hole] = other, length


@kernel(_nrt=False)
def _list_shortest(ends: Indices, lengths: Floats, points: Indices, distances: Floats) -> None:
    """List each point's shortest links, whichever of their ends names them."""
    for i in range(len(lengths)):
        a, b = ends[0, i], ends[1, i]
        if a != b and min(a, b) >= 0:
            _insert(points[a], distances[a], b, lengths[i])
            _insert(points[b], distances[b], a, lengths[i])


@kernel(_nrt=False)
def _fill_by_paths(
    start: int, stop: int, targets: Indices, lengths: Floats, points: Indices, distances: Floats
) -> None:
    """Where the listed links are too few, go on as Dijkstra does. Pad with the point itself."""
    width = points.shape[1]
    for point in range(start, stop):
        others, own = points[point], distances[point]
        for i in range(width if own[-1] == np.inf else 0):
            via, offset = others[i], own[i]
            if offset == np.inf:
                others[i], own[i] = point, own[i - 1] if i else np.inf
                continue
            for j in range(width):
                if targets[via, j] != point:
                    _insert(others, own, targets[via, j], offset + lengths[via, j])
