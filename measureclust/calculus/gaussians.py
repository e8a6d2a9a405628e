"""The logarithm of a sum of Gaussian bumps, and its derivatives, at many points."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from .._core.arrays import Array, Floats, Indices, Mask
from .._core.kernels import kernel
from .._core.threads import parallel_ranges

# A block of points has one number for each bump and point, and should stay in the cache.
_BLOCK_ENTRIES = 2**17
_GRAIN_OPERATIONS = 2**20
_EXP_SERIES = tuple((1 / math.factorial(k), 1 / math.factorial(k + 1)) for k in range(12, -1, -2))
# log 2 in two parts, of which the first has exact multiples.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds a small float to an integer, which then sits in the lowest bits.
_ROUNDER = 1.5 * 2**52


def each(function: Callable[[Floats], Array], matrices: Floats) -> Floats:
    """A function of a stack of matrices. It runs once if all are equal, as kernels are."""
    if (matrices == matrices[:1]).all():
        return function(matrices[:1]).repeat(len(matrices), axis=0)
    return function(matrices)


class Local(NamedTuple):
    """log f around points. The entries beyond the order that was asked for are empty.

    The Hessian is ``spread - precision``. Leaving out ``spread`` gives the *minorant*, a concave
    quadratic that touches log f at the point and lies below it everywhere (Jensen's inequality).
    """

    level: Floats
    #: At order 0, the bump that contributes most.
    strongest: Indices
    gradient: Floats
    #: The mean of the bumps' precision matrices, weighted by their shares of f.
    precision: Floats
    #: The covariance of the gradients of the bumps' logarithms, with the same weights.
    spread: Floats


class Gaussians(NamedTuple):
    """f(x) = Σ exp(heights[i] - |whiteners[i] (x - means[i])|² / 2)."""

    heights: Floats
    means: Floats
    #: The inverse Cholesky factors of the covariances: lower triangular.
    whiteners: Floats

    @classmethod
    def weighted(cls, weights: Floats, means: Floats, factors: Floats) -> Self:
        """Bumps of the given masses, from the Cholesky factors of their covariances."""
        scales = np.diagonal(factors, axis1=1, axis2=2)
        heights = np.log(weights) - np.log(math.sqrt(math.tau) * scales).sum(axis=1)
        # Inverting with a unit diagonal is accurate whatever the units of the coordinates.
        whiteners = np.tril(each(np.linalg.inv, factors / scales[:, :, None])) / scales[:, None, :]
        return cls(heights, np.array(means, order="C"), whiteners)

    @property
    def precisions(self) -> Floats:
        """The inverses of the covariances."""
        return self.whiteners.mT @ self.whiteners

    @property
    def factors(self) -> Floats:
        """The Cholesky factors of the covariances."""
        return np.tril(each(np.linalg.inv, self.whiteners))

    @property
    def sketch(self) -> "Gaussians":
        """Bumps whose sum is roughly f, and which are few enough to sample one by one."""
        return self

    def take(self, chosen: Indices | Mask | slice) -> "Gaussians":
        """Some of the bumps."""
        return Gaussians(*(field[chosen] for field in self))

    def at(self, points: Floats, order: int = 0) -> Local:
        """The level at ``(n, d)`` points; from order 1 on the minorant; at order 2 the spread."""
        n, d = points.shape
        first, second = n * (order >= 1), n * (order >= 2)
        shapes = (first, d), (first, d, d), (second, d, d)
        local = Local(np.empty(n), np.empty(n, np.int64), *map(np.empty, shapes))
        grain = max(256, _GRAIN_OPERATIONS // self.whiteners.size)
        # One type of array, so that the kernel compiles once.
        points = np.require(points, requirements=["C", "W"])
        # None spares compiling the derivatives.
        outputs = local if order else (*local[:2], None, *local[3:])
        parallel_ranges(_evaluate, n, points, *self, order, *outputs, grain=grain)
        return local


@kernel(inline="always")
def small_exp(exponent: float) -> float:
    """exp of a number that is at most 0, but never below exp(-200). Unlike exp, it vectorises."""
    exponent = exponent if exponent > -200.0 else -200.0
    shifted = exponent * (1 / math.log(2)) + _ROUNDER
    twos = shifted - _ROUNDER
    rest = (exponent - twos * _LOG_2_HIGH) - twos * _LOG_2_LOW
    # Even and odd powers apart, so that the processor can work on both at once.
    square, even, odd = rest * rest, 0.0, 0.0
    for even_coefficient, odd_coefficient in _EXP_SERIES:
        even, odd = even * square + even_coefficient, odd * square + odd_coefficient
    bits = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52)
    return (even + odd * rest) * bits.view(np.float64)  # type: ignore[return-value]


@kernel(fastmath={"contract"})
def _whiten(block: Floats, size: int, mean: Floats, whitener: Floats, white: Floats) -> None:
    """white = whitener (block - mean), for the first ``size`` points, which are columns."""
    for row in range(len(mean)):
        entry, centre = whitener[row, 0], mean[0]
        for p in range(size):
            white[row, p] = entry * (block[0, p] - centre)
        for column in range(1, row + 1):
            entry, centre = whitener[row, column], mean[column]
            if entry != 0:
                for p in range(size):
                    white[row, p] += entry * (block[column, p] - centre)


@kernel(fastmath={"contract"})
def _evaluate(
    start: int,
    stop: int,
    points: Floats,
    heights: Floats,
    means: Floats,
    whiteners: Floats,
    order: int,
    level: Floats,
    strongest: Indices,
    gradient: Floats | None,
    precision: Floats,
    spread: Floats,
) -> None:
    """Fill a `Local`. Every inner loop runs over a block of points, so that it vectorises."""
    m, d = means.shape
    width = min(32 * max(_BLOCK_ENTRIES // (32 * max(m, d * d)), 1), 256, stop - start + 1)
    block, white, terms = np.empty((d, width)), np.empty((d, width)), np.empty((m, width))
    top, total, best = np.empty(width), np.empty(width), np.zeros(width, np.int64)
    if gradient is not None:
        pull, pulls = np.empty((d, width)), np.empty((d, width))
        precisions, squares = np.empty((d, d, width)), np.empty((d, d, width))
    for first in range(start, stop, width):
        size = min(width, stop - first)
        for p in range(size):
            top[p], total[p] = -np.inf, 0.0
            for row in range(d):
                block[row, p] = points[first + p, row]
        for i in range(m):
            _whiten(block, size, means[i], whiteners[i], white)
            height = heights[i]
            for p in range(size):
                terms[i, p] = height - 0.5 * white[0, p] * white[0, p]
            for row in range(1, d):
                for p in range(size):
                    terms[i, p] -= 0.5 * white[row, p] * white[row, p]
            for p in range(size):
                best[p] += (i - best[p]) & -np.int64(terms[i, p] > top[p])
                top[p] = max(top[p], terms[i, p])
        for i in range(m):
            for p in range(size):
                terms[i, p] = small_exp(terms[i, p] - top[p])
                total[p] += terms[i, p]
        for p in range(size):
            level[first + p], strongest[first + p] = top[p] + math.log(total[p]), best[p]
        if gradient is None:
            continue
        pulls.fill(0.0)
        precisions.fill(0.0)
        squares.fill(0.0)
        for i in range(m):
            _whiten(block, size, means[i], whiteners[i], white)
            for row in range(d):
                entry = whiteners[i, row, row]
                for p in range(size):
                    pull[row, p] = -entry * white[row, p]
                for below in range(row + 1, d):
                    entry = whiteners[i, below, row]
                    for p in range(size):
                        pull[row, p] -= entry * white[below, p]
                for p in range(size):
                    pulls[row, p] += terms[i, p] * pull[row, p]
                for column in range(row + 1):
                    entry = 0.0
                    for below in range(row, d):
                        entry += whiteners[i, below, row] * whiteners[i, below, column]
                    for p in range(size):
                        precisions[row, column, p] += terms[i, p] * entry
                    if order == 2:
                        for p in range(size):
                            squares[row, column, p] += terms[i, p] * pull[row, p] * pull[column, p]
        for p in range(size):
            at = first + p
            for row in range(d):
                gradient[at, row] = pulls[row, p] / total[p]
                for column in range(row + 1):
                    entry = precisions[row, column, p] / total[p]
                    precision[at, row, column] = precision[at, column, row] = entry
                    if order == 2:
                        entry = squares[row, column, p] / total[p]
                        entry -= gradient[at, row] * gradient[at, column]
                        spread[at, row, column] = spread[at, column, row] = entry
