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
_ENOUGH = 10


class GivenDistances(NamedTuple):
    """The known distances between rows: all in ``matrix``, or else only those of ``pairs``."""

    size: int
    matrix: Floats | None
    pairs: Pairs

    @classmethod
    def of(cls, X: Any) -> "GivenDistances":
        """Check a square matrix, a condensed vector or a SciPy sparse graph."""
        if not hasattr(X, "tocoo"):
            matrix = distance_matrix(real_array(X, "X"))
            return cls(len(matrix), matrix, Pairs.none())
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
        return cls(
            graph.shape[0], None, Pairs(ends[:, ~is_loop], as_distances(lengths[~is_loop], "X"))
        )

    def originals(self, used: Mask) -> Indices:
        """For each row, the first of the ``used`` ones that coincide with it."""
        if self.matrix is None:
            ends = self.pairs.ends[:, self.pairs.lengths <= _COINCIDENT * self._usual()]
        else:
            ends = np.stack(np.nonzero(self.matrix <= _COINCIDENT * self._usual()))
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

    def _usual(self) -> float:
        some = self.pairs.lengths if self.matrix is None else self.matrix[:: 1 + self.size // 256]
        return float(np.median(some[some > 0])) if some.any() else 1.0

    def neighbours(self, slots: Indices, rows: Indices, most: int) -> Neighbours:
        """Up to ``most`` neighbours of each point. ``rows`` has a row of each, and ``slots`` the
        point of each row or -1."""
        width = min(most, len(rows) - 1)
        if self.matrix is None:
            ends, lengths = slots[self.pairs.ends], self.pairs.lengths
            listed = int(np.median(np.bincount(self.pairs.ends[0], minlength=self.size)))
            width = min(width, listed) if listed >= _ENOUGH else width
        else:
            ends, lengths = self._nearest_pairs(self.matrix, rows, width)
        kept = (ends >= 0).all(axis=0) & (ends[0] != ends[1])
        ends, lengths = np.hstack([ends[:, kept], ends[::-1, kept]]), np.tile(lengths[kept], 2)
        order = np.argsort(ends[0], kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(ends[0], minlength=len(rows))))
        points, distances = np.empty((len(rows), width), np.int32), np.empty((len(rows), width))
        graph = starts, ends[1, order].astype(np.int32), lengths[order]
        parallel_ranges(_nearest_by_paths, len(rows), *graph, points, distances)
        distances[distances == 0] = lengths.max(initial=self._usual())
        near = Neighbours(points, distances, self._usual())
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
            lengths = matrix[rows, rows[others]]
            rising = np.argsort(lengths, kind="stable")
            best = rising[np.unique(colours[rising], return_index=True)[1]]
            return Pairs(np.stack([best, others[best]]).astype(np.int32), lengths[best])

        return near.bridges(closest)


@kernel(_nrt=False)
def _nearest_by_paths(
    start: int,
    stop: int,
    starts: Indices,
    targets: Indices,
    lengths: Floats,
    points: Indices,
    distances: Floats,
) -> None:
    """List each point's shortest links. If those are too few, go on as Dijkstra does."""
    width = points.shape[1]
    for point in range(start, stop):
        others, own = points[point], distances[point]
        via, offset, listed, expanded = point, 0.0, 0, 0
        while True:
            for link in range(starts[via], starts[via + 1]):
                other, length = targets[link], offset + lengths[link]
                hole = 0
                while hole < listed and others[hole] != other:
                    hole += 1
                if other == point or (
                    min(hole, width - 1) < listed and own[min(hole, width - 1)] <= length
                ):
                    continue
                hole, listed = min(hole, width - 1), min(max(listed, hole + 1), width)
                while hole and own[hole - 1] > length:
                    others[hole], own[hole] = others[hole - 1], own[hole - 1]
                    hole -= 1
                others[hole], own[hole] = other, length
            if expanded == listed or (listed == width and not expanded):
                break
            via, offset, expanded = others[expanded], own[expanded], expanded + 1
        for hole in range(listed, width):
            others[hole], own[hole] = point, own[listed - 1] if listed else 0.0
