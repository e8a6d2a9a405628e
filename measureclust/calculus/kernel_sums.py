"""Sums of many standard Gaussians, at a cost for each point that does not grow with their number.

exp(-|x - y|²/2) is the convolution of two narrower Gaussians, and the trapezoidal rule gives that
integral to 14 digits. So all kernels are spread over one lattice, once, and a point reads only the
nodes around it. Far from the kernels that would lose digits, and there the nearest are summed.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core.arrays import Floats, Indices
from .._core.caches import cached_property
from .._core.kernels import kernel
from .._core.threads import parallel_ranges
from .gaussians import Gaussians, Local, small_exp

if TYPE_CHECKING:
    from scipy.spatial import KDTree

#: The rule errs by 2 exp(-π² / (2 spacing²)).
SPACING = 0.38
# A point reads this many nodes along each axis. What it leaves out is below 1e-21 of the highest
# value, which decides how low a value can be trusted.
_WINDOW, _LEAST_SHARE = 40, 1e-8
# A kernel is spread this many nodes far. In the plane that serves whole lines, down to `DEEPEST`.
_REACH = {2: 46, 3: 22}
DEEPEST = -450.0
_MOST_NODES = 2**24
# Below exp of minus this, products would sink to the slow numbers under the normal floats.
_FAINTEST = 330
# Kernels beyond this distance change no digit of a value that is trusted.
_FAR = 12.0
_BLOCK, _BATCH, _NEGLIGIBLE = 128, 2**14, 36.0


class KernelLattice(NamedTuple):
    """Σ weights[node] exp(-|x - origin - SPACING node|²), the sum of all kernels but the strays."""

    origin: Floats
    weights: Floats
    strays: Indices
    #: The corners of the box in which the strays do not matter.
    trusted: Floats
    #: The least sum that a window gives to 13 digits.
    least: float


class KernelBlocks(NamedTuple):
    """Runs of kernels that lie close together, with their bounding boxes."""

    means: Floats
    heights: Floats
    lo: Floats
    hi: Floats
    tallest: Floats


class KernelSum(Gaussians):
    """`Gaussians` in the plane or in space whose whiteners are the identity, and heights ≤ 0."""

    def __getstate__(self) -> None:
        """The lattice is quicker to build than to send."""

    def at(self, points: Floats, order: int = 0) -> Local:
        n, d = points.shape
        points = np.require(points, requirements=["C", "W"])
        level, gradient, spread = np.empty(n), np.empty((n, d)), np.empty((n, d, d))
        origin, weights, _, trusted, least = self.lattice
        sums = level, gradient, spread
        grain = 2**23 // _WINDOW**d
        nodes = weights.reshape(-1, *weights.shape[-2:])
        parallel_ranges(_read, n, points, origin, nodes, trusted, least, order, *sums, grain=grain)
        rest = np.flatnonzero(np.isnan(level))
        parallel_ranges(_add_up, len(rest), rest, points, self._blocks, *sums, grain=256)
        first, second = n * (order >= 1), n * (order >= 2)
        # The nearest kernel will do for the strongest.
        nearest = self._tree.query(np.nan_to_num(points[first:]).clip(-1e150, 1e150))[1]
        identities = np.tile(np.eye(d), (first, 1, 1))
        return Local(level, nearest, gradient[:first], identities, spread[:second])

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self.means, 32, balanced_tree=False, compact_nodes=False)

    @cached_property
    def _blocks(self) -> KernelBlocks:
        numbers = np.pad(self._tree.indices, (0, -len(self.means) % _BLOCK), "edge")
        heights = self.heights[numbers]
        heights[len(self.means) :] = -np.inf
        numbers, heights = numbers.reshape(-1, _BLOCK), heights.reshape(-1, _BLOCK)
        means = np.ascontiguousarray(self.means[numbers].mT)
        return KernelBlocks(
            means, heights, means.min(axis=2), means.max(axis=2), heights.max(axis=1)
        )

    @cached_property
    def lattice(self) -> KernelLattice:
        """It holds as many kernels as fit into a box around their median."""
        d = self.means.shape[1]
        reach = _REACH[d]
        half = (_MOST_NODES ** (1 / d) - 2 * reach - 2) * SPACING / 2
        lo, hi = self.means.min(axis=0), self.means.max(axis=0)
        middle = np.where(hi - lo < 2 * half, lo / 2 + hi / 2, self._medoid())
        is_held = (abs(self.means - middle) <= half).all(axis=1)
        # Neighbours follow one another, so that their nodes stay in the cache.
        held = self._tree.indices[is_held[self._tree.indices]]
        origin = self.means[held].min(axis=0) - reach * SPACING
        places = self.means[held] - origin
        weights = np.zeros((places.max(axis=0) / SPACING).astype(np.int64) + reach + 2)
        masses = np.exp(self.heights[held]) * (SPACING**2 * 2 / math.pi) ** (d / 2)
        for start in range(0, len(held), _BATCH):
            rows = slice(start, start + _BATCH)
            _spread(places[rows], masses[rows], reach, weights.reshape(-1, *weights.shape[-2:]))
        trusted = np.where(
            [lo < middle - half, hi > middle + half],
            [middle - half + _FAR, middle + half - _FAR],
            [[-np.inf], [np.inf]],
        )
        least = _LEAST_SHARE * weights.max() * (math.pi / SPACING**2) ** (d / 2)
        return KernelLattice(origin, weights, np.flatnonzero(~is_held), trusted, least)

    def _medoid(self) -> Floats:
        some = self.means[:: len(self.means) // 4096 + 1]
        return some[abs(some - np.median(some, axis=0)).max(axis=1).argmin()]

    def cells(self, width: float) -> tuple[Indices, Indices]:
        """The tallest kernel of each occupied cube, and for each kernel the number of its cube."""
        cubes = np.floor(self.means / width)
        order = np.lexsort((-self.heights, *cubes.T))
        is_first = np.append(True, np.diff(cubes[order], axis=0).any(axis=1))
        own = np.empty(len(order), np.int64)
        own[order] = is_first.cumsum() - 1
        return order[is_first], own

    @cached_property
    def sketch(self) -> Gaussians:  # type: ignore[override]
        """One kernel for each cube, at its centre of mass."""
        tallest, own = self.cells(1.5)
        shares = np.exp(self.heights - self.heights[tallest][own])
        totals = np.bincount(own, shares)
        means = np.column_stack([np.bincount(own, shares * x) / totals for x in self.means.T])
        return Gaussians(self.heights[tallest] + np.log(totals), means, self.whiteners[tallest])

    @cached_property
    def peeled(self) -> tuple["KernelSum", Gaussians]:
        """In the plane, the inner kernels, and the outermost ones that shape f far from all."""
        tallest, own = self.cells(8.0)
        is_outer = np.zeros(len(own), bool)
        for angle in np.linspace(0, math.tau, 16, endpoint=False):
            reaches, furthest = (
                self.means @ [math.cos(angle), math.sin(angle)],
                np.full(len(tallest), -np.inf),
            )
            np.maximum.at(furthest, own, reaches)
            winners = np.flatnonzero(reaches == furthest[own])
            is_outer[winners[np.unique(own[winners], return_index=True)[1]]] = True
        is_outer[np.argmin(is_outer)] = False
        return KernelSum(*self.take(~is_outer)), self.take(is_outer)


def narrow(offsets: Floats) -> Floats:
    """exp(-offsets²), or 0 where that is too faint."""
    squares = offsets * offsets
    return np.exp(-squares, out=np.zeros_like(squares), where=squares < _FAINTEST)


@kernel(fastmath={"contract"})
def _spread(places: Floats, masses: Floats, reach: int, nodes: Floats) -> None:
    """Add each kernel to the nodes within its reach. The plane is a lattice of one layer."""
    flat, span = 3 - places.shape[1], 2 * reach + 1
    factors, corner = np.ones((3, span)), np.zeros(3, np.int64)
    for p in range(len(places)):
        for axis in range(flat, 3):
            place = places[p, axis - flat]
            first = corner[axis] = max(round(place / SPACING) - reach, 0)
            for k in range(span):
                square = ((first + k) * SPACING - place) ** 2
                factors[axis, k] = small_exp(-square / 2) ** 2 * (square < _FAINTEST)
        for i in range(1 if flat else span):
            for j in range(span):
                scale = masses[p] * factors[0, i] * factors[1, j]
                layer, row, column = corner[0] + i, corner[1] + j, corner[2]
                for k in range(span):
                    nodes[layer, row, np.uint64(column + k)] += scale * factors[2, k]


@kernel(fastmath={"contract", "reassoc"})
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@kernel(fastmath={"contract"})
def _read(
    start: int,
    stop: int,
    points: Floats,
    origin: Floats,
    nodes: Floats,
    trusted: Floats,
    least: float,
    order: int,
    level: Floats,
    gradient: Floats,
    spread: Floats,
) -> None:
    """Sum the window around each point, one axis after another. The level is NaN where that
    cannot be trusted. The plane is a lattice of one layer."""
    d = points.shape[1]
    flat = 3 - d
    # For each axis, the narrow Gaussian times the powers 0, 1 and 2 of the offset.
    factors, corner = np.zeros((3, 3, _WINDOW)), np.zeros(3, np.int64)
    factors[0, 0, 0] = 1.0
    rows, moments = np.empty((3, _WINDOW)), np.empty((3, 3, 3))
    for p in range(start, stop):
        level[p], is_inside = np.nan, True
        for axis in range(d):
            place = points[p, axis] - origin[axis]
            first = np.floor(place / SPACING) - (_WINDOW // 2 - 1)
            is_inside &= 0 <= first <= nodes.shape[flat + axis] - _WINDOW
            is_inside &= trusted[0, axis] < points[p, axis] < trusted[1, axis]
            corner[flat + axis] = first if is_inside else 0
            for k in range(_WINDOW):
                offset = (first + k) * SPACING - place
                value = small_exp(-offset * offset)
                factors[flat + axis, 0, k] = value
                factors[flat + axis, 1, k] = value * offset
                factors[flat + axis, 2, k] = value * offset * offset
        if not is_inside:
            continue
        moments.fill(0.0)
        for i in range(1 if flat else _WINDOW):
            rows.fill(0.0)
            for j in range(0, _WINDOW, 4):
                layer, row, column = corner[0] + i, corner[1] + j, corner[2]
                for power in range(order + 1):
                    a, b = factors[1, power, j], factors[1, power, j + 1]
                    c, e = factors[1, power, j + 2], factors[1, power, j + 3]
                    for k in range(_WINDOW):
                        at = np.uint64(column + k)
                        rows[power, k] += (
                            a * nodes[layer, row, at] + b * nodes[layer, row + 1, at]
                        ) + (c * nodes[layer, row + 2, at] + e * nodes[layer, row + 3, at])
            for second in range(order + 1):
                for third in range(order + 1 - second):
                    total = _dot(rows[second], factors[2, third])
                    for power in range(3):
                        moments[power, second, third] += factors[0, power, i] * total
        total = moments[0, 0, 0]
        if total > least:
            level[p] = math.log(total)
            for a in range(flat, 3):
                gradient[p, a - flat] = 2 * moments[int(a == 0), int(a == 1), int(a == 2)] / total
                for b in range(flat, a + 1):
                    moment = moments[(a == 0) + (b == 0), (a == 1) + (b == 1), (a == 2) + (b == 2)]
                    entry = 4 * moment / total - gradient[p, a - flat] * gradient[p, b - flat]
                    spread[p, a - flat, b - flat] = spread[p, b - flat, a - flat] = entry - (a == b)


@kernel(fastmath={"contract"})
def _add_up(
    start: int,
    stop: int,
    rows: Indices,
    points: Floats,
    blocks: KernelBlocks,
    level: Floats,
    gradient: Floats,
    spread: Floats,
) -> None:
    """Sum the blocks that can matter beside the one with the highest bound."""
    count, d = blocks.lo.shape
    bounds, terms, pulls = np.empty(count), np.empty(_BLOCK), np.empty((d, _BLOCK))
    weighted, slack = np.empty(_BLOCK), _NEGLIGIBLE + math.log(count * _BLOCK)
    for p in rows[start:stop]:
        for block in range(count):
            bounds[block] = blocks.tallest[block]
            for a in range(d):
                gap = max(blocks.lo[block, a] - points[p, a], points[p, a] - blocks.hi[block, a])
                bounds[block] -= max(gap, 0.0) ** 2 / 2
        best, top, total = bounds.argmax(), -np.inf, 0.0
        gradient[p], spread[p] = 0.0, 0.0
        for turn in range(count):
            block = best + turn - count * (best + turn >= count)
            if bounds[block] < top - slack:
                continue
            for k in range(_BLOCK):
                terms[k] = blocks.heights[block, k]
            for a in range(d):
                for k in range(_BLOCK):
                    pulls[a, k] = blocks.means[block, a, k] - points[p, a]
                    terms[k] -= pulls[a, k] * pulls[a, k] / 2
            highest = top
            for k in range(_BLOCK):
                highest = max(highest, terms[k])
            shrink, top = small_exp(top - highest), highest
            for k in range(_BLOCK):
                terms[k] = small_exp(terms[k] - top)
            total = total * shrink + terms.sum()
            for a in range(d):
                for k in range(_BLOCK):
                    weighted[k] = terms[k] * pulls[a, k]
                gradient[p, a] = gradient[p, a] * shrink + _dot(terms, pulls[a])
                for b in range(a + 1):
                    spread[p, a, b] = spread[p, a, b] * shrink + _dot(weighted, pulls[b])
        level[p] = top + math.log(total)
        for a in range(d):
            gradient[p, a] /= total
            for b in range(a + 1):
                entry = spread[p, a, b] / total - gradient[p, a] * gradient[p, b]
                spread[p, a, b] = spread[p, b, a] = entry
