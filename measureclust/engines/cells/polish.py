"""Sharpen the levels of saddles and summits within their proved ranges, and settle ties."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ...calculus.cells.field import Field, inside, lattice
from ...calculus.cells.scale import POLE
from .certificate import CellProof
from .searches import ROUNDING, bridge, crease_values, critical_values

_BRIDGE_ERROR = 1e-8
_CREASE_ERROR = 1e-10


class Ranges:
    """Levels, each with an estimate in a range that is proved at first and then narrowed.

    Each has a place, which is moved to where a search finds the level.
    """

    def __init__(self, proof: CellProof, lower: Floats, places: Floats) -> None:
        graph, self.places = proof.connectivity, places
        self.lower = np.maximum(lower, np.finfo(float).smallest_subnormal)
        self.upper = proof.ceiling(self.lower)
        # A valley's floor may be a plateau, which must not be counted to the clusters above it.
        flat = graph.sources & (graph.high - graph.low <= ROUNDING * graph.high)
        plateaus = np.append(np.sort(0.5 * (graph.low + graph.high)[flat]), np.inf)
        plateau = plateaus[np.searchsorted(plateaus, self.lower)]
        self.estimate = np.where(plateau <= self.upper, plateau, self.lower)

    def narrow(self, rows: Indices, found: Floats, error: float) -> None:
        """Adopt the highest of each row's results of searches that lies in the range, if any."""
        levels = found[..., 0]
        fits = (levels >= self.lower[rows, None] * (1 - error)) & (levels <= self.upper[rows, None])
        chosen = found[np.arange(len(rows)), np.where(fits, levels, 0).argmax(axis=1)]
        rows, chosen = rows[fits.any(axis=1)], chosen[fits.any(axis=1)]
        best, self.places[rows] = chosen[:, 0], chosen[:, 1:]
        radius = np.minimum(error * best, (self.upper - self.lower)[rows])
        self.estimate[rows], self.lower[rows], self.upper[rows] = best, best - radius, best + radius

    def wide(self) -> Indices:
        """The ranges that a search along creases could still narrow."""
        return np.flatnonzero(self.upper - self.lower > 10 * _CREASE_ERROR * self.upper)


def peak_ranges(proof: CellProof, summits: Indices) -> Ranges:
    """The heights of some summits. That of a pole is infinite."""
    field, graph = proof.field, proof.connectivity
    lo, hi = graph.lo[summits], graph.hi[summits]
    ranges = Ranges(proof, graph.low[summits], _highest_samples(field, lo, hi))
    ranges.narrow(np.arange(len(lo)), critical_values(field, lo, hi)[:, None], ROUNDING)
    if field.dimension == 2 and len(rows := ranges.wide()):
        ranges.narrow(rows, crease_values(field, lo[rows], hi[rows], 1, 1), _CREASE_ERROR)
    ranges.estimate[graph.low[summits] == POLE] = np.inf
    return ranges


def pass_ranges(proof: CellProof, links: Indices) -> Ranges:
    """The levels of some links."""
    field, graph = proof.field, proof.connectivity
    middles = 0.5 * (graph.lo[graph.links[links]] + graph.hi[graph.links[links]])
    ranges = Ranges(proof, graph.levels[links], middles.mean(axis=1))
    rows: Indices = np.arange(len(links))
    if graph.reach is not None:
        bridges = [
            bridge(field, graph.lo[ends], graph.hi[ends], graph.reach, level, proof.slack(level))
            for ends, level in zip(graph.links[links], ranges.lower, strict=True)
        ]
        ranges.narrow(rows, np.reshape(bridges, (-1, 1, field.dimension + 1)), _BRIDGE_ERROR)
    elif len(links):
        cells = graph.near_passes(links, ranges.upper)
        lo, hi = graph.lo[cells.ravel()], graph.hi[cells.ravel()]
        ranges.places = _highest_samples(field, lo[::2], hi[::2])
        ranges.narrow(rows, critical_values(field, lo, hi).reshape(*cells.shape, -1), ROUNDING)
        # A pass is the lowest point of a ridge, or the highest point of a valley.
        for side in (1, -1):
            if field.dimension == 2 and len(rows := ranges.wide()):
                lo, hi = graph.lo[cells[rows, 1]], graph.hi[cells[rows, 1]]
                ranges.narrow(rows, crease_values(field, lo, hi, side, -side), _CREASE_ERROR)
    return ranges


def _highest_samples(field: Field, lo: Floats, hi: Floats) -> Floats:
    """A point in each cell. On a jump, the centre might lie on the low side."""
    points = inside(lo, hi, lattice((0.5, 0, 1), field.dimension))
    return points[np.arange(len(lo)), field.values(points).argmax(axis=1)]


def tied(estimates: Floats, lower: Floats, upper: Floats) -> Floats:
    """Give one value to levels whose ranges share a point. Each stays within its own range."""
    levels = estimates.copy()
    order = np.argsort(upper, kind="stable").tolist()
    start = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or lower[order[stop]] > upper[order[start]]:
            group = np.array(order[start:stop])
            widths = upper[group] - lower[group]
            best = estimates[group[widths <= 2 * widths.min()]].max()
            levels[group] = np.clip(best, lower[group].max(), upper[group].min())
            start = stop
    return levels
