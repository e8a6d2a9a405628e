"""What the linkages cluster: dense points, sparse rows or a matrix of distances, with a metric."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..._core.tables import RowNames, row_names
from ..._core.types import Data
from ..._core.validation import ExactPoints, real_array
from ...neighbours.matrices import distance_matrix, read_points, require_points, require_size
from ...neighbours.sparse import read_sparse, unit_rows, used_columns
from ...neighbours.spheres import SPHERICAL, unit_vectors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: The metrics that rank pairs as a Euclidean distance between vectors does.
EMBEDDED = ("euclidean", *SPHERICAL)
#: The most rows for which all distances are held. They then take 5 GB.
MOST_PAIRED = 25_000

# Sparse rows are searched as dense ones if that takes at most so many values for each entry.
_VALUES_PER_ENTRY, _FEW_VALUES = 8, 2**16


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """A private copy of the caller's rows. At most one of the three forms is not None."""

    size: int
    metric: str
    points: ExactPoints | None = None
    sparse: csr_array | None = None
    distances: Floats | None = None
    row_names: RowNames | None = None

    @classmethod
    def of(cls, X: Data | ExactPoints, metric: str | None) -> Observations:
        """Read a public call's ``X``, under a metric whose name has been checked."""
        is_sparse, names = hasattr(X, "tocsr"), row_names(X)
        if metric == "precomputed":
            if is_sparse:
                raise InvalidInput(
                    "X is sparse, but metric='precomputed' needs every distance; to merge along a "
                    "graph of neighbours, give ward the points and connectivity="
                )
            given = real_array(X, "X")
            require_size(given, MOST_PAIRED)
            distances = distance_matrix(given)
            return cls(len(distances), metric, distances=distances, row_names=names)
        if is_sparse and metric in (None, "euclidean", "cosine"):
            rows = read_sparse(X)
            # Distances are seldom 0, so a matrix of them is as good as dense.
            if (
                metric is None
                and rows.shape[0] == rows.shape[1]
                and 4 * rows.nnz > rows.shape[0] ** 2
            ):
                require_points(rows.toarray())
            return cls(rows.shape[0], metric or "euclidean", sparse=rows)
        points = read_points(X, metric).copy()
        return cls(len(points.values), metric or "euclidean", points, row_names=names)

    def take(self, rows: Indices) -> Observations:
        """Some of the rows, without their names."""
        points = self.points and self.points.take(rows)
        sparse = None if self.sparse is None else self.sparse[rows]
        distances = None if self.distances is None else self.distances[np.ix_(rows, rows)]
        return Observations(len(rows), self.metric, points, sparse, distances)

    def sparse_vectors(self) -> csr_array:
        """The sparse rows, or their directions."""
        assert self.sparse is not None
        return unit_rows(self.sparse) if self.metric == "cosine" else self.sparse

    def all_columns(self) -> Floats | csr_array:
        """The vectors in the form and with the columns that the caller gave."""
        if self.sparse is not None or self.vectors is None:
            return self.sparse_vectors()
        return self.vectors.values

    @cached_property
    def vectors(self) -> ExactPoints | None:
        """Dense points whose Euclidean distances stand for the metric's, if they take little room.

        Under a metric that is not `EMBEDDED`, they are the points themselves.
        """
        if self.sparse is not None:
            rows = used_columns(self.sparse_vectors())
            is_small = self.size * rows.shape[1] <= _VALUES_PER_ENTRY * rows.nnz + _FEW_VALUES
            return ExactPoints(rows.toarray()) if is_small else None
        if self.points is None or self.metric not in SPHERICAL:
            return self.points
        return ExactPoints(unit_vectors(self.points.values, self.metric))

    def canonical_order(self, weights: Floats) -> Indices:
        """The rows in an order that does not depend on theirs. A matrix offers none."""
        if self.vectors is not None:
            residues = () if self.vectors.residues is None else self.vectors.residues.T
            return np.lexsort([weights, *residues, *self.vectors.values.T[::-1]])
        if self.sparse is None:
            return np.arange(self.size)
        parts = (
            np.split(one, self.sparse.indptr[1:-1])
            for one in (self.sparse.indices, self.sparse.data)
        )
        keys = [(a.tobytes(), b.tobytes(), w) for a, b, w in zip(*parts, weights, strict=True)]
        return np.array(sorted(range(self.size), key=keys.__getitem__))

    def from_chords(self, chords: Floats) -> Floats:
        """Turn distances between vectors into the metric's, in place."""
        if self.metric == "cosine":
            chords *= chords / 2
        elif self.metric == "haversine":
            chords[:] = 2 * np.arcsin(np.minimum(chords / 2, 1))
        return chords
