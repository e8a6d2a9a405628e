"""Densities on curves as a network of monotone strands."""

import math
import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.optimize import brentq

from ..._core.arrays import Floats
from ..._core.errors import InvalidInput
from ...calculus.line.reals import ZERO, Real
from ...measures.density import CurveDensity
from .contacts import Spot, junctions, least_gap

# A spot this close to the end of a piece, relative to the parameter's range, is that end.
_SNAP = 1e-7
_BISECTIONS = 32
_TINY = sys.float_info.min


class Strand(NamedTuple):
    """A stretch of one curve on which the density is monotone, with its limits at both ends."""

    curve: int
    lo: float
    hi: float
    left: float
    right: float

    @property
    def top(self) -> float:
        return max(self.left, self.right)


class Link(NamedTuple):
    """Two strands are joined up to a level, at a spot of the first."""

    first: int
    second: int
    level: float
    spot: Spot | None


class Network:
    """The strands of several curves, cut at every junction and at some further spots.

    Attributes
    ----------
    strands
        Those on which the density is positive, curve by curve.
    """

    def __init__(self, parts: Sequence[CurveDensity], spots: Sequence[Spot] = ()) -> None:
        self.parts = parts
        pieces = [_monotone_pieces(index, part) for index, part in enumerate(parts)]
        self._cuts = [[own[0].lo, *(piece.hi for piece in own)] for own in pieces]
        meetings = junctions([part.curve for part in parts], self._cuts)
        self._meetings = [[self._cut(spot) for spot in meeting] for meeting in meetings]
        for spot in spots:
            self._cut(spot)
        self.strands = [
            strand for own in pieces for piece in own for strand in self._split(piece) if strand.top
        ]
        # For each cut, the strands that end there, with their levels there.
        self._ends: dict[Spot, list[tuple[float, int]]] = {}
        for index, strand in enumerate(self.strands):
            self._ends.setdefault(Spot(strand.curve, strand.lo), []).append((strand.left, index))
            self._ends.setdefault(Spot(strand.curve, strand.hi), []).append((strand.right, index))

    def _cut(self, spot: Spot) -> Spot:
        """The cut at a spot, which is made if there is none."""
        cuts = self._cuts[spot.curve]
        after = bisect_left(cuts, spot.t)
        nearest = min(cuts[max(after - 1, 0) : after + 1], key=lambda t: abs(t - spot.t))
        if abs(nearest - spot.t) <= _SNAP * (cuts[-1] - cuts[0]):
            return Spot(spot.curve, nearest)
        cuts.insert(after, spot.t)
        return spot

    def _split(self, piece: Strand) -> Iterator[Strand]:
        cuts = self._cuts[piece.curve]
        inner = cuts[bisect_left(cuts, piece.lo) + 1 : bisect_left(cuts, piece.hi)]
        heights = self.parts[piece.curve].height(np.array(inner))
        heights = np.clip(heights, min(piece.left, piece.right), piece.top).tolist()
        places = zip([piece.lo, *inner, piece.hi], [piece.left, *heights, piece.right], strict=True)
        for (lo, left), (hi, right) in pairwise(places):
            yield Strand(piece.curve, lo, hi, left, right)

    def highest_end(self, spots: Sequence[Spot]) -> tuple[float, int]:
        """The highest level with which a strand ends at these spots, and that strand, or -1."""
        cuts = {self._cut(spot) for spot in spots}
        cuts.update(*(meeting for meeting in self._meetings if cuts.intersection(meeting)))
        return max((end for cut in cuts for end in self._ends.get(cut, ())), default=(0.0, -1))

    def passes(self) -> Iterator[Link]:
        """Where strands meet, each joins the highest one at its own level there."""
        for spots in [*self._meetings, *([cut] for cut in self._ends)]:
            ends = sorted((*end, spot) for spot in spots for end in self._ends.get(spot, ()))
            for level, strand, spot in ends[:-1]:
                if level > 0:
                    yield Link(strand, ends[-1][1], level, spot)

    def passes_within(self, tau: float) -> Iterator[Link]:
        """For each two strands, the level up to which they are closer than tau."""
        reach = tau - max(part.curve.trace.tolerance for part in self.parts)
        doubt = 2 * max(part.curve.trace.margin for part in self.parts)
        lines = [self._line(strand, 0)[0] for strand in self.strands]
        for i, j in shapely.STRtree(lines).query(lines, "dwithin", reach + doubt).T.tolist():
            if i < j and (level := self._parting(self.strands[i], self.strands[j], reach, doubt)):
                one = self.strands[i]
                lowest = self.reaching(one, level)[one.left > one.right]
                yield Link(i, j, level, Spot(one.curve, lowest))

    def _parting(self, one: Strand, other: Strand, reach: float, doubt: float) -> float:
        def close(level: float) -> bool:
            (line, s), (beside, t) = self._line(one, level), self._line(other, level)
            shapely.prepare(line)
            if not shapely.dwithin(line, beside, reach + doubt):
                return False
            # Chords cut corners, so a distance of about tau is measured on the curves themselves.
            return shapely.dwithin(line, beside, reach - doubt) or reach > least_gap(
                (self.parts[one.curve].curve, line, s), (self.parts[other.curve].curve, beside, t)
            )

        low, high = 0.0, min(one.top, other.top)
        if close(high):
            return high
        if not close(low):
            return low
        if np.isinf(high):
            high = 1.0
            while close(high):
                high *= 2
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if close(middle) else (low, middle)
        return high if low else low

    def _line(self, strand: Strand, level: float) -> tuple[shapely.LineString, Floats]:
        """The part of a strand that reaches a level, as a polyline and its parameters."""
        lo, hi = self.reaching(strand, level)
        curve = self.parts[strand.curve].curve
        inner = slice(*np.searchsorted(curve.trace.knots, [lo, hi]))
        vertices = np.vstack([curve.at(lo), curve.trace.vertices[inner], curve.at(hi)])
        return shapely.LineString(vertices), np.hstack([lo, curve.trace.knots[inner], hi])

    def reaching(self, strand: Strand, level: float) -> tuple[float, float]:
        """The parameters between which a strand is at least as high as a level up to its top."""
        if min(strand.left, strand.right) >= level:
            return strand.lo, strand.hi
        height = self.parts[strand.curve].height
        limits = {strand.lo: strand.left, strand.hi: strand.right}

        def excess(t: float) -> float:
            value = limits[t] if t in limits else height(np.array([t]))[0]
            return 0.0 if value == level else math.atan2(value - level, level)

        crossing = brentq(excess, strand.lo, strand.hi, xtol=1e-15 * (strand.hi - strand.lo))
        return (strand.lo, crossing) if strand.left > strand.right else (crossing, strand.hi)


def _monotone_pieces(curve: int, part: CurveDensity) -> list[Strand]:
    graph = part.along.graph

    def height(level: Real) -> float:
        value = graph.height(level)
        if math.isinf(value) and not level.infinite:
            raise InvalidInput("the density on a curve is too large for floats; scale it down")
        # A valley that underflowed to 0 would split a root.
        return max(value, _TINY) if graph.order(level, ZERO) else 0.0

    strands = [
        Strand(curve, float(arc.lo), float(arc.hi), height(arc.left), height(arc.right))
        for arc in graph.arcs
    ]
    if max(strand.top for strand in strands) <= _TINY:
        raise InvalidInput("the density on a curve is too small for floats; scale it up")
    return strands
