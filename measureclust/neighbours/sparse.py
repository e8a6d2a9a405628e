"""Sparse rows, and the distances between the means of their clusters, in linear memory.

A mean's products with all rows come from the entries that share a column with it. Where a distance
from those would lose digits by cancellation, the two means are subtracted instead.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.errors import InvalidInput
from .._core.kernels import kernel
from .._core.validation import MOST_ROWS, real_array
from .ragged import RaggedRows, adopt_union, room_for_union

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A squared distance below this share of the squared norms has lost three digits.
_CANCELLED = 1e-3
_REMEMBERED = 64


def read_sparse(X: Any) -> csr_array:
    """A private copy of a SciPy sparse matrix: finite float64, sorted, and without stored zeros."""
    from scipy.sparse import csr_array

    if X.ndim != 2 or not 0 < X.shape[0] <= MOST_ROWS or not 0 < X.shape[1] < 2**31:
        raise InvalidInput(f"X must have shape (n, d) and hold a point, but has shape {X.shape}")
    rows = csr_array(X)
    values = real_array(rows.data, "X").astype(float)
    rows = csr_array((values, rows.indices.copy(), rows.indptr.copy()), rows.shape)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if not (is_finite := np.isfinite(rows.data)).all():
        entry = is_finite.argmin()
        raise InvalidInput(
            f"X must be finite, but is {rows.data[entry]} at row "
            f"{rows.indptr.searchsorted(entry, 'right') - 1}, column {rows.indices[entry]}"
        )
    return rows


def unit_rows(rows: csr_array) -> csr_array:
    """The directions of sparse rows."""
    lengths, unit = np.diff(rows.indptr), rows.copy()
    if not lengths.all():
        raise InvalidInput(f"X is zero at row {lengths.argmin()}, which has no direction")
    unit.data /= np.maximum.reduceat(np.abs(unit.data), unit.indptr[:-1]).repeat(lengths)
    unit.data /= np.sqrt(np.add.reduceat(unit.data**2, unit.indptr[:-1])).repeat(lengths)
    return unit


def used_columns(rows: csr_array) -> csr_array:
    """The same rows without the columns that are 0 throughout, unless all are."""
    used, columns = np.unique(rows.indices, return_inverse=True)
    return type(rows)((rows.data, columns, rows.indptr), (rows.shape[0], max(len(used), 1)))


class SparseMeans(NamedTuple):
    """One slot for each row, of which those with weight hold a cluster."""

    weights: Floats
    means: RaggedRows
    #: Each mean's squared length, and the mean squared distance of its rows from it.
    norms: Floats
    variances: Floats
    #: Whether a merge costs half the mean squared distance of the pairs, or else as in Ward's.
    is_average: bool
    #: For each row, its weight and its cluster's slot.
    row_weights: Floats
    owners: Indices
    #: The given entries, column by column.
    column_starts: Indices
    column_rows: Indices
    column_values: Floats
    #: Some means' products with all rows, and their slots. A slot has one possible place.
    products: Floats
    remembered: Indices
    squares: Floats

    @classmethod
    def of(cls, rows: csr_array, weights: Floats, is_average: bool) -> SparseMeans:
        """Each row as a cluster of its own."""
        n, columns = rows.shape[0], rows.tocsc()
        means = RaggedRows.of_lengths(np.diff(rows.indptr))
        means.indices[: rows.nnz], means.values[: rows.nnz] = rows.indices, rows.data
        return cls(
            weights=weights.copy(),
            means=means,
            norms=rows.multiply(rows).sum(axis=1),
            variances=np.zeros(n),
            is_average=is_average,
            row_weights=weights,
            owners=np.arange(n, dtype=np.int32),
            column_starts=columns.indptr.astype(np.int64),
            column_rows=columns.indices.astype(np.uint32),
            column_values=columns.data,
            products=np.empty((_REMEMBERED, n)),
            remembered=np.full(_REMEMBERED, -1),
            squares=np.empty(n),
        )


@kernel(_nrt=False)
def squares_from(clusters: SparseMeans, slot: int) -> None:
    """Fill in ``squares``: the squared distance to each other mean, or else infinity."""
    means, squares, weights = clusters.means, clusters.squares, clusters.weights
    products, starts = clusters.products[slot % _REMEMBERED], clusters.column_starts
    if clusters.remembered[slot % _REMEMBERED] != slot:
        clusters.remembered[slot % _REMEMBERED] = slot
        for row in range(len(products)):
            products[row] = 0.0
        for entry in range(means.spans[slot, 0], means.spans[slot, 1]):
            column, value = means.indices[entry], means.values[entry]
            for other in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                products[clusters.column_rows[other]] += value * clusters.column_values[other]
    for row in range(len(squares)):
        squares[row] = 0.0
    for row in range(len(squares)):
        squares[np.uint32(clusters.owners[row])] += clusters.row_weights[row] * products[row]
    own, doubtful = clusters.norms[slot], 0
    for other in range(len(squares)):  # Kept free of branches, for vector instructions.
        norms = own + clusters.norms[other]
        square = norms - 2 * squares[other] / weights[other]
        squares[other] = square if (weights[other] > 0) & (other != slot) else np.inf
        doubtful += squares[other] < _CANCELLED * norms
    for other in range(len(squares) if doubtful else 0):
        if squares[other] < _CANCELLED * (own + clusters.norms[other]):
            squares[other] = sparse_square(means, slot, other)


@kernel(_nrt=False, forceinline=True)
def _next_column(
    means: RaggedRows, i: int, i_stop: int, j: int, j_stop: int
) -> tuple[int, float, float, int, int]:
    """The next column that either of two rows has, their values in it, and where they go on."""
    left = means.indices[i] if i < i_stop else 2**31
    right = means.indices[j] if j < j_stop else 2**31
    a = means.values[i] if left <= right else 0.0
    b = means.values[j] if right <= left else 0.0
    return min(left, right), a, b, i + (left <= right), j + (right <= left)


@kernel(_nrt=False)
def sparse_square(means: RaggedRows, first: int, second: int) -> float:
    """The squared distance between two means."""
    i, j, square = means.spans[first, 0], means.spans[second, 0], 0.0
    i_stop, j_stop = means.spans[first, 1], means.spans[second, 1]
    while i < i_stop or j < j_stop:
        _, a, b, i, j = _next_column(means, i, i_stop, j, j_stop)
        square += (a - b) ** 2
    return square


@kernel(_nrt=False)
def unite_sparse(clusters: SparseMeans, kept: int, gone: int) -> None:
    """Put the union of two clusters into the slot of one, which should be the heavier."""
    means, weights, variances = clusters.means, clusters.weights, clusters.variances
    share = weights[gone] / (weights[kept] + weights[gone])
    end, norm, square = room_for_union(means, kept, gone), 0.0, 0.0
    i, j = means.spans[kept, 0], means.spans[gone, 0]
    i_stop, j_stop = means.spans[kept, 1], means.spans[gone, 1]
    while i < i_stop or j < j_stop:
        column, a, b, i, j = _next_column(means, i, i_stop, j, j_stop)
        means.indices[end], means.values[end] = column, a + share * (b - a)
        end, norm, square = end + 1, norm + means.values[end] ** 2, square + (a - b) ** 2
    adopt_union(means, kept, gone, end)
    variances[kept] = (1 - share) * (variances[kept] + share * square) + share * variances[gone]
    weights[kept], weights[gone], clusters.norms[kept] = weights[kept] + weights[gone], 0, norm
    for row in range(len(weights)):
        clusters.owners[row] = kept if clusters.owners[row] == gone else clusters.owners[row]
    ours, theirs = kept % _REMEMBERED, gone % _REMEMBERED
    if clusters.remembered[ours] == kept and clusters.remembered[theirs] == gone:
        first, second = clusters.products[ours], clusters.products[theirs]
        for row in range(len(first)):
            first[row] += share * (second[row] - first[row])
    elif clusters.remembered[ours] == kept:
        clusters.remembered[ours] = -1
