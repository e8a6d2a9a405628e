"""Thousands of overlapping terms on a line as a few dozen, which have the same sum.

A Gaussian is the convolution of two narrower ones, and the trapezoidal rule gives that integral
to 14 digits, in the tails too. So all terms can be spread over one lattice of narrow Gaussians.
"""

import math

import numpy as np

from ..._core.arrays import Floats
from ..._core.kernels import kernel
from .sections import Sections

# In standard deviations of the narrowest term. The rule errs by 2 exp(-π² / (2 spacing²)).
_SPACING = 0.38
# The sums are lowered by more than their error, so that no valley is seen above its saddle.
_MARGIN = 2e-13
# Below this level the weights underflow.
_LOWEST = -600.0
_FEWEST_TERMS = 64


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
        spacing, variance = _SPACING / fastest, 0.5 / fastest**2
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
