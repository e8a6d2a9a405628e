"""Numerical work along one curve: a polyline, integrals, and the parameters of points."""

from collections.abc import Callable

import numpy as np
import shapely
from scipy.integrate import tanhsinh
from scipy.spatial import KDTree

from .._core.arrays import Array, Floats, Indices, Mask
from .._core.caches import cached_property
from .._core.errors import InvalidInput, Undecided
from .._core.threads import get_threads

Function = Callable[[Floats], Floats]

#: How far the polyline may stray from the curve, and a point on the curve from it, relative to the
#: curve's extent.
SAG = 1e-6
ON_CURVE = 1e-9
_FIRST_SEGMENTS = 512
_MOST_SEGMENTS = 2**20
# An irrational fraction, so that no period of the curve can hide between the knots.
_PROBE = (3 - 5**0.5) / 2
_HALVINGS = 43
#: The least extent of a curve: absolute, and relative to its coordinates.
_SMALLEST, _FINEST = 1e-100, 1e-12
_LARGEST_SHARE = 2.0**-12


class Trace:
    """A curve with knots so close that the chord between two of them follows it.

    Attributes
    ----------
    knots, vertices
        The rising parameters, and the points there.
    extent
        The diagonal of the bounding box.
    tolerance
        The distance within which a point counts as lying on the curve.
    """

    def __init__(self, at: Function, speed: Function, lo: float, hi: float) -> None:
        self.at, self.speed = at, speed
        self.knots = np.linspace(lo, hi, _FIRST_SEGMENTS + 1)
        for _ in range(_HALVINGS):
            self.vertices = self._finite(self.knots)
            self.extent = float(np.hypot(*np.ptp(self.vertices, axis=0)))
            if not _SMALLEST < self.extent > _FINEST * abs(self.vertices).max():
                raise InvalidInput(
                    f"the curve is too small for floats: it extends {self.extent:.3g} "
                    f"around {self.vertices[0].tolist()}"
                )
            self.tolerance = ON_CURVE * self.extent + 8 * np.spacing(abs(self.vertices).max())
            coarse = self._coarse()
            if not coarse.any():
                return
            if len(self.knots) > _MOST_SEGMENTS:
                raise Undecided(f"the curve needs more than {_MOST_SEGMENTS:,} segments")
            jump = self.knots[np.argmax(coarse)]
            self.knots = _halved(self.knots, coarse)
        raise InvalidInput(f"the curve jumps near the parameter {jump:.9g}")

    def _finite(self, t: Floats) -> Floats:
        points = self.at(t)
        finite = (abs(points) < 1 / _SMALLEST).all(axis=1)
        if not finite.all():
            raise InvalidInput(
                f"the curve has no point at the parameter {t[~finite][0]:.9g}, or none within 1e100"
            )
        return points

    def _coarse(self) -> Mask:
        """The segments that are long, or from which the curve strays."""
        chords = np.diff(self.vertices, axis=0)
        probes = self._finite(self.knots[:-1] + _PROBE * np.diff(self.knots)) - self.vertices[:-1]
        lengths = np.hypot(*chords.T)
        along = np.clip(np.vecdot(probes, chords) / np.where(lengths, lengths, 1) ** 2, 0, 1)
        sags = np.hypot(*(probes - along[:, None] * chords).T)
        return (sags > SAG * self.extent + self.tolerance) | (lengths > self.extent / 128)

    @cached_property
    def distances(self) -> Floats:
        """The length of the polyline up to each knot."""
        return np.append(0, np.hypot(*np.diff(self.vertices, axis=0).T).cumsum())

    def integrals(self, density: Function, knots: Floats) -> Floats:
        """The integral of a density per arc length between each two knots."""

        def integrand(t: Floats) -> Floats:
            return (density(t.ravel()) * self.speed(t.ravel())).reshape(t.shape)

        parts = tanhsinh(integrand, knots[:-1], knots[1:], rtol=1e-12, atol=1e-300, maxlevel=5)
        return np.nan_to_num(parts.integral)

    def distribution(self, density: Function, knots: Floats) -> tuple[Floats, Floats]:
        """The distribution function of the parameter, as shares at knots of little mass apart."""
        masses = self.integrals(density, knots)
        for _ in range(_HALVINGS):
            heavy = masses > _LARGEST_SHARE * masses.sum()
            if not heavy.any():
                break
            knots = _halved(knots, heavy)
            masses = self.integrals(density, knots)
        return np.append(0, masses.cumsum() / masses.sum()), knots

    def slide(self, points: Floats, segments: Indices) -> tuple[Floats, Floats]:
        """For each point, the parameter of its segment that is abreast of it, and its distance.

        This is the secant method on the offset along the segment's chord.
        """
        lo, hi = self.knots[segments], self.knots[segments + 1]
        offsets = self.vertices[segments] - points
        chords = self.vertices[segments + 1] - self.vertices[segments]
        t, behind = lo.copy(), np.vecdot(offsets, chords)
        with np.errstate(all="ignore"):
            steps = -behind * (hi - lo) / np.vecdot(chords, chords)
            moving = np.arange(len(t))
            for _ in range(_HALVINGS):
                ahead = np.clip(t[moving] + steps, lo[moving], hi[moving])
                moves = abs(ahead - t[moving]) > 2 * np.spacing(abs(ahead))
                moves &= np.isfinite(steps)
                moving, ahead, before = moving[moves], ahead[moves], behind[moves]
                if not len(moving):
                    break
                offsets[moving] = self.at(ahead) - points[moving]
                behind = np.vecdot(offsets[moving], chords[moving])
                steps = -behind * (ahead - t[moving]) / (behind - before)
                steps[abs(behind) < 1e-6 * self.tolerance * np.hypot(*chords[moving].T)] = 0
                t[moving] = ahead
        return t, np.hypot(*offsets.T)

    def parameters(self, points: Floats) -> Floats:
        """For each point, a parameter at which the curve passes it, or NaN."""
        found = np.full(len(points), np.nan)

        def attempt(rows: Indices, segments: Indices) -> None:
            t, distances = self.slide(points[rows], segments)
            hit = distances <= self.tolerance
            found[rows[hit]] = t[hit]

        reach = np.diff(self.distances).max() / 2 + self.margin
        gaps, nearest = self._midpoints.query(
            points, distance_upper_bound=reach, workers=get_threads()
        )
        near = np.flatnonzero(np.isfinite(gaps))
        attempt(near, nearest[near])
        # By a crossing or a corner, the nearest midpoint can belong to another segment.
        missed = near[np.isnan(found[near])]
        queries = shapely.points(points[missed])
        rows, segments = shapely.STRtree(self.segments).query(queries, "dwithin", self.margin)
        attempt(missed[rows], segments)
        return found

    @property
    def margin(self) -> float:
        """A distance from the polyline within which all of the curve lies."""
        return 4 * (SAG * self.extent + self.tolerance)

    @cached_property
    def segments(self) -> Array:
        """The chords, as shapely lines."""
        return shapely.linestrings(np.stack([self.vertices[:-1], self.vertices[1:]], axis=1))

    @cached_property
    def _midpoints(self) -> KDTree:
        return KDTree((self.vertices[:-1] + self.vertices[1:]) / 2)


def _halved(knots: Floats, chosen: Mask) -> Floats:
    return np.union1d(knots, ((knots[:-1] + knots[1:]) / 2)[chosen])
