"""Thousands of overlapping terms on a line as a few dozen, which have the same sum.

A Gaussian is the convolution of two narrower ones, and the trapezoidal rule gives that integral
to 14 digits, in the tails too. So all terms can be spread over one lattice of narrow Gaussians.
"""

import math

import numpy as np

from ..._core.arrays import Floats, Mask
from ..._core.kernels import kernel
from ...calculus.gaussians import Gaussians
from ...calculus.kernel_sums import DEEPEST, SPACING, KernelSum, narrow
from .lines import NEGLIGIBLE
from .sections import Sections

# The sums are lowered by more than their error, so that no valley is seen above its saddle.
_MARGIN = 2e-13
# Below this level the weights underflow.
_LOWEST = -600.0
_FEWEST_TERMS = 64


def lattice_sections(bumps: KernelSum, places: Floats, axis: int, floor: float) -> Sections:
    """A kernel estimate on the lines of the plane where a coordinate has given values, with a term
    for each node of its lattice. Heights are lowered by the logarithm of the number of kernels."""
    inner, outer = bumps.peeled if floor < DEEPEST else (bumps, bumps.take(slice(0)))
    origin, weights, strays, *_ = inner.lattice
    whole = Gaussians(*map(np.concatenate, zip(outer, inner.take(strays), strict=True)))
    nodes = [origin[k] + SPACING * np.arange(weights.shape[k]) for k in range(2)]
    factors = narrow(places[:, None] - nodes[axis])
    near = factors.any(axis=0)
    # Not by BLAS, whose threads stall on many small products when the cores are busy.
    sums = np.einsum("ij,jk->ik", factors[:, near], np.moveaxis(weights, axis, 0)[near])
    with np.errstate(divide="ignore"):
        heights = np.log(sums) - _MARGIN
    heights = np.hstack(
        [heights, whole.heights - (places[:, None] - whole.means[:, axis]) ** 2 / 2]
    )
    centres = np.append(nodes[1 - axis], whole.means[:, 1 - axis])
    order = np.argsort(centres)
    heights, centres, is_whole = (
        heights.take(order, 1),
        centres[order],
        order >= len(nodes[1 - axis]),
    )
    _drop_drowned(centres, heights, is_whole)
    rates = np.where(is_whole, 1, math.sqrt(2))[:, None]
    return Sections.of(centres[:, None], rates, heights.T - math.log(len(bumps.means)), floor)


@kernel
def _drop_drowned(centres: Floats, heights: Floats, is_whole: Mask) -> None:
    """On each line, give the height -inf to the terms that are negligible everywhere.

    But for -t²/2, a whole kernel's logarithm is a linear function of t, so the upper hull of its
    two coefficients tells which ones lead. A node is narrower, and lies below such a function.
    """
    hull = np.empty(len(centres), np.int64)
    for line in range(len(heights)):
        row = heights[line]
        lifts, size = row - centres * centres / 2, 0
        for i in np.flatnonzero(is_whole):
            while size > 1 and _depth(centres, lifts, hull[size - 2], hull[size - 1], i) >= 0:
                size -= 1
            hull[size] = i
            size += 1
        for edge in range(size - 1):
            for k in range(hull[edge] + 1, hull[edge + 1]):
                if _depth(centres, lifts, hull[edge], k, hull[edge + 1]) > NEGLIGIBLE:
                    row[k] = -np.inf


@kernel
def _depth(xs: Floats, ys: Floats, left: int, middle: int, right: int) -> float:
    """How far a point lies below the chord between two others."""
    share = (xs[middle] - xs[left]) / max(xs[right] - xs[left], 1e-300)
    return ys[left] + share * (ys[right] - ys[left]) - ys[middle]


def condense(sections: Sections, floor: float) -> None:
    """Give rows fewer terms where that pays, with the same sums above a floor.

    The terms of a row must have heights that add up to at most 1, so that the new ones have too.
    """
    if floor > _LOWEST and sections.counts.max() >= _FEWEST_TERMS:
        _condense(sections, floor)


@kernel
def _condense(sections: Sections, floor: float) -> None:
    """Replace the terms of each row by those of a lattice, if that has fewer."""
    for row, count in enumerate(sections.counts):
        centres, rates, heights = sections.centres[row], sections.rates[row], sections.heights[row]
        fastest, slowest = 0.0, np.inf
        for i in range(count):
            fastest, slowest = max(fastest, rates[i]), min(slowest, rates[i])
        spacing, variance = SPACING / fastest, 0.5 / fastest**2
        reach = math.sqrt(-2 * floor * (1 / slowest**2 - variance)) + spacing
        origin = centres[0] - reach
        nodes = (centres[count - 1] + reach - origin) / spacing + 2
        if count < _FEWEST_TERMS or not nodes < count:
            continue
        weights = np.zeros(int(nodes))
        for i in range(count):
            deviation = math.sqrt(1 / rates[i] ** 2 - variance)
            scale = spacing / (math.sqrt(math.tau * variance) * deviation * rates[i])
            place = (centres[i] - origin) / spacing
            _spread(weights, place, spacing / deviation, heights[i], scale, math.exp(floor))
        used = 0
        for node, weight in enumerate(weights):
            if weight > 0:
                centres[used], rates[used] = origin + node * spacing, math.sqrt(2) * fastest
                heights[used] = math.log(weight) - _MARGIN
                used += 1
        sections.counts[row] = used


@kernel
def _spread(
    weights: Floats, place: float, rate: float, height: float, scale: float, least: float
) -> None:
    """Add scale exp(height - (rate (node - place))² / 2) to each node where it matters."""
    nearest = round(place)
    offset, square = nearest - place, rate * rate
    top, decay = scale * math.exp(height - square * offset * offset / 2), math.exp(-square)
    weights[nearest] += top
    # The ratios of successive values fall geometrically, which spares an exp for each node.
    for side in (-1, 1):
        ratio = math.exp(-square * (side * offset + 0.5))
        node, value = nearest + side, top * ratio
        while value > scale * least and 0 <= node < len(weights):
            weights[node] += value
            ratio *= decay
            node, value = node + side, value * ratio
