"""Bounds on cells for a Gaussian mixture, whatever its number of components."""

import math

import numpy as np

from ..._core.arrays import Floats, Mask
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from ...calculus.cells.field import CellBounds, lattice
from ...calculus.cells.scale import LogScale
from ...calculus.gaussians import Gaussians
from ...measures.mixture import GaussianMixture

# A term this far below f, together with all others as low, changes no digit.
_NEGLIGIBLE = 50.0
_ROUNDING = 2.0**-49
_GRAIN_TERMS = 2**16


class MixtureField(LogScale):
    """A mixture by its logarithm, on a box outside of which it stays below a given level."""

    positive = True

    def __init__(self, P: GaussianMixture, log_floor: float) -> None:
        self.bumps = bumps = P._gaussians
        self.offset = float(bumps.at(bumps.means[:: len(bumps.means) // 256 + 1]).level.max())
        floor = min(log_floor, self.offset - _NEGLIGIBLE) - math.log(len(bumps.means))
        reaches = np.sqrt(2 * np.maximum(bumps.heights - floor, 0))[:, None]
        reaches = reaches * np.linalg.norm(bumps.factors, axis=2)
        names = [f"x{axis}" for axis in range(P.dimension)]
        super().__init__(P, np.tile([-np.inf, np.inf], (P.dimension, 1)), names)
        self.box = np.column_stack(
            [(bumps.means - reaches).min(axis=0), (bumps.means + reaches).max(axis=0)]
        )
        self.lengths, self.cost = np.ptp(self.box, axis=1), len(bumps.means)

    def _logarithms(self, points: Floats) -> Floats:
        return self.bumps.at(points).level

    def _log_bounds(self, lo: Floats, hi: Floats, sloped: Mask | None) -> CellBounds:
        """Below, the minorant at the centre; above, `_bound_terms`."""
        centres, radii = 0.5 * (lo + hi), 0.5 * (hi - lo)
        radii += _ROUNDING * np.abs(centres)
        level, _, gradient, precision, _ = self.bumps.at(centres, 1)
        corners = lattice((-1, 1), self.dimension)
        slopes, bends = gradient * radii, precision * radii[:, None] * radii[:, :, None]
        low = level + (slopes @ corners.T - ((bends @ corners.T) * corners.T).sum(1) / 2).min(1)
        uphill = np.linalg.solve(precision, gradient[:, :, None])[:, :, 0]
        high, rises = np.empty(len(lo)), np.empty(len(lo), bool)
        cells = centres, radii, low, gradient, uphill, corners, high
        grain = _GRAIN_TERMS // len(self.bumps.heights) + 1
        parallel_ranges(_bound_terms, len(lo), self.bumps, cells, rises, grain=grain)
        noise = _ROUNDING * (_NEGLIGIBLE + np.abs(level) + abs(self.offset))
        axis = (np.abs(slopes) + bends.diagonal(0, 1, 2)).argmax(axis=1)
        sloped = rises if sloped is None else rises | sloped
        return CellBounds(
            low - noise, high + noise, 2 * noise, sloped, axis, np.zeros(len(lo), bool)
        )


@kernel
def _bound_terms(
    start: int, stop: int, bumps: Gaussians, cells: tuple[Floats, ...], rises: Mask
) -> None:
    """For each cell an upper bound on log f, and whether f rises along ``uphill`` in all of it.

    A term's logarithm lies below its tangent plane, and a sum of exponentials of planes is
    highest at a corner. A term that is narrower than the cell gets a constant bound instead.
    For the slope, f is divided by the exponential of its own tangent plane, which keeps the sign
    and leaves the terms nearly constant. Sums are in units of the highest bound so far.
    """
    heights, means, whiteners = bumps
    centres, radii, low, gradients, uphill, corners, high = cells
    d = means.shape[1]
    white, pull, turn, sums = np.empty(d), np.empty(d), np.empty(d), np.empty(len(corners))
    for k in range(start, stop):
        unit, rise = low[k], 0.0
        for corner in range(len(corners)):
            sums[corner] = 0.0
        for i in range(len(heights)):
            square = reach = gap = 0.0
            for row in range(d):
                offset = width = 0.0
                for j in range(row + 1):
                    offset += whiteners[i, row, j] * (centres[k, j] - means[i, j])
                    width += abs(whiteners[i, row, j]) * radii[k, j]
                white[row], square, reach = offset, square + offset**2, reach + width**2
                gap += max(abs(offset) - width, 0.0) ** 2
            if heights[i] - gap / 2 < low[k] - _NEGLIGIBLE:
                continue
            for row in range(d):
                turn[row] = 0.0
                for j in range(row + 1):
                    turn[row] += whiteners[i, row, j] * uphill[k, j]
            slope = change = stray = climb = 0.0
            for j in range(d):
                pull[j] = bend = 0.0
                for row in range(j, d):
                    pull[j] -= whiteners[i, row, j] * white[row]
                    bend += whiteners[i, row, j] * turn[row]
                slope += pull[j] * uphill[k, j]
                change += abs(bend) * radii[k, j]
                stray += abs(pull[j] - gradients[k, j]) * radii[k, j]
                climb += abs(pull[j]) * radii[k, j]
            level = heights[i] - square / 2
            top = min(level + climb, heights[i] - gap / 2)
            if top > unit:
                shrink, unit = math.exp(unit - top), top
                rise *= shrink
                for corner in range(len(corners)):
                    sums[corner] *= shrink
            for corner in range(len(corners)):
                plane = level
                for j in range(d):
                    plane += pull[j] * radii[k, j] * corners[corner, j]
                sums[corner] += math.exp((plane if top == level + climb else top) - unit)
            least = slope - change - _ROUNDING * abs(slope)
            rise += least * math.exp(level - unit + (stray if least < 0 else -stray - reach / 2))
        most = 0.0
        for corner in range(len(corners)):
            most = max(most, sums[corner])
        high[k], rises[k] = unit + math.log(most), rise > 0
