"""A function on the line, or on a circle, as monotone pieces."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Floats, Mask
from ..._core.types import Number
from ...calculus.callables.brackets import borders
from ...calculus.callables.function import LogFunction
from ...calculus.callables.line import LineScan
from ...measures.density import Density
from ...trees.forest import Accuracy, ClusterForest
from ..line.forest import line_forest
from ..line.locator import LineLocator, Part
from ..line.profile import End, Piece, Profile
from .levels import level_columns, level_error


class FunctionProfile(Profile):
    """Levels are the function's own logarithms, and masses come with their errors."""

    floor = -math.inf

    def __init__(self, scan: LineScan, offset: float) -> None:
        self._scan, self._offset = scan, offset
        self._knots = scan.knots()
        self.pieces = [
            Piece(lo, hi, left, right)
            for (lo, left), (hi, right) in pairwise(self._knots)
            if lo < hi
        ]

    def compare(self, first: float, second: float) -> int:
        tie = self._scan.function.tie(min(first, second))
        return int(first > second + tie) - int(second > first + tie)

    def compare_places(self, first: float, second: float) -> int:
        return 0 if math.isclose(first, second, rel_tol=1e-13) else 1 if first > second else -1

    def columns(
        self, births: list[float], peaks: list[float], masses: list[Floats]
    ) -> dict[str, Array]:
        mass, error = np.transpose(masses) * math.exp(self._scan.unit - self._offset)
        if self._scan.function.hints.is_normalised:
            error += abs(self._scan.log_mass) * mass
        levels = level_columns(np.array(births), np.array(peaks), self._offset)
        return {**levels, "mass": mass, "mass_error": error}

    def value(self, piece: int, place: float) -> float:
        return self._scan.logs(np.array(place)).item()

    def crossing(self, piece: int, level: float) -> float:
        lo, hi, left, right = self.pieces[piece]
        return self._scan.border(*((lo, hi) if left > right else (hi, lo)), level)

    def meeting(self, falling: int, rising: int, tau: float) -> float:
        first, second, logs = self.pieces[falling], self.pieces[rising], self._scan.logs
        ends = np.array([[max(first.lo, second.lo - tau)], [min(first.hi, second.hi - tau)]])

        def is_left_higher(x: Floats) -> Mask:
            return logs(x) > logs(x + tau)

        places = np.concatenate(borders(is_left_higher, *ends))
        return float(np.minimum(logs(places), logs(places + tau)).max())

    def mass(self, start: End, stop: End) -> Floats:
        return self._scan.mass(start.place, stop.place)

    def accuracy(self) -> tuple[Accuracy, float]:
        levels = np.array([level for _, level in self._knots[2:-2]])
        return "numerical", level_error(levels, self._scan.function.tie(levels), self._offset)


def forest_on_line(P: Density, tau: Number | None) -> ClusterForest:
    """The forest of a function of one variable."""
    scan, function = P._scan, P._logarithm
    assert isinstance(scan, LineScan)
    if not function.hints.periodic:
        return line_forest(FunctionProfile(scan, P._offset), P, tau)
    # Cut at its lowest point, a circle has the tree of an interval.
    cut = min(scan.knots(), key=lambda knot: knot[1])[0]
    opened = LogFunction(
        function.anywhere,
        cut + np.array([[0, scan.hi - scan.lo]]),
        function.hints._replace(
            log=True, periodic=(), starts=cut + (scan.x[::8, None] - cut) % function.widths
        ),
    )
    forest = line_forest(FunctionProfile(LineScan(opened), P._offset), P)
    assert isinstance(forest.locator, LineLocator)
    return replace(forest, locator=_closed(forest.locator, function, cut))


def _closed(locator: LineLocator, function: LogFunction, cut: float) -> LineLocator:
    """A locator on an interval that starts at a cut, wound back onto the circle."""
    (lo, hi), graph = function.box[0].tolist(), locator.graph
    assert graph.peak_places is not None and graph.pass_places is not None

    def wound(part: Part) -> list[Part]:
        start, stop = float(part.lo), float(part.hi)
        if stop - start >= (hi - lo) * (1 - 1e-12) and part.lo_closed:
            return [Part(lo, hi, True, True)]
        beyond = Part(max(start - hi, 0) + lo, stop - hi + lo, start < hi, False)
        return [beyond] * (stop > hi) + [Part(start, min(stop, hi), False, stop > hi)] * (
            start < hi
        )

    parts = [[one for part in own for one in wound(part)] for own in locator.parts]
    divides = np.append(cut, locator.divides)
    divides = np.where(divides >= hi, divides - hi + lo, divides)
    order = divides.argsort()
    places = function.wrapped(graph.peak_places), function.wrapped(graph.pass_places)
    graph = replace(graph, peak_places=places[0], pass_places=places[1]).with_tree(graph.tree)
    basins = locator.basins[np.append(order[-1], order)]
    return replace(locator, graph=graph, parts=parts, divides=divides[order], basins=basins)
