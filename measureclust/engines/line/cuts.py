"""A density on the line in floats: where it is above a level, and a quadrature rule for it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats

_ORDER, _PRECISION = 10, 1e-13
_MOST_HALVINGS, _MOST_PANELS = 64, 2**14
_SECTIONS = np.linspace(0, 1, 65)
_TAIL = 4.0 ** np.arange(-30, 60)


class Slopes(NamedTuple):
    """A function, and places between which it is monotone."""

    function: Callable[[Floats], Floats]
    stops: Floats

    def values(self, x: Floats) -> Floats:
        """The function on an array of any shape."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.function(x.reshape(-1, 1)), posinf=np.inf).reshape(x.shape)

    def knots(self, lo: float, hi: float) -> Floats:
        """The stops in an interval, its ends, and steps that grow towards an infinite end."""
        knots = np.union1d(self.stops[(lo < self.stops) & (self.stops < hi)], [lo, hi])
        knots = knots[np.isfinite(knots)] if np.isfinite(knots).any() else np.zeros(1)
        tails = [knots[0] - _TAIL] * int(lo == -np.inf) + [knots[-1] + _TAIL] * int(hi == np.inf)
        return np.unique(np.concatenate([knots, *tails]))

    def crossings(self, knots: Floats, level: float) -> tuple[Floats, Floats]:
        """The first and the last float of each stretch among the knots that is above a level."""
        # At a jump, the value at a knot is that of one side only.
        sides = np.nextafter(knots[:, None], [-np.inf, np.inf]).clip(knots[0], knots[-1])
        x = np.union1d(knots, sides)
        changes = np.flatnonzero(np.diff(self.values(x) > level, prepend=False, append=False))
        rises = np.arange(len(changes)) % 2 == 0
        inner, outer = x[changes - ~rises], x[(changes - rises).clip(0, len(x) - 1)]
        for _ in range(_MOST_HALVINGS // 4):
            if (np.nextafter(inner, outer) == outer).all():
                break
            probes = inner[:, None] + (outer - inner)[:, None] * _SECTIONS
            probes[:, -1] = outer
            is_above = self.values(probes) > level
            is_above[:, 0], is_above[:, -1] = True, False
            rows, first_out = np.arange(len(probes)), is_above.argmin(axis=1)
            inner, outer = probes[rows, first_out - 1], probes[rows, first_out]
        return inner[::2], inner[1::2]

    def intervals(
        self, lo: float, hi: float, level: float
    ) -> list[tuple[float, float, bool, bool]]:
        """The parts of an interval that are above a level, and whether their ends are closed."""
        knots = self.knots(lo, hi)
        found = []
        for first, last in zip(*self.crossings(knots, level), strict=True):
            (start, is_closed), (stop, closes) = (
                _end(first, lo, knots[0]),
                _end(last, hi, knots[-1]),
            )
            found.append((start, stop, is_closed, closes))
        return found

    def rule(self, knots: Floats) -> tuple[Floats, Floats, Floats]:
        """The places, weights and values of Gauss's rule on panels, halved until they agree."""
        places, weights = np.polynomial.legendre.leggauss(_ORDER)
        places, weights = (places + 1) / 2, weights / 2
        places = np.concatenate([places, places / 2, (places + 1) / 2])
        lo, width, done, total = knots[:-1], np.diff(knots), [], 0.0
        for left in reversed(range(_MOST_HALVINGS)):
            x = lo[:, None] + width[:, None] * places
            values = np.nan_to_num(self.values(x), posinf=0)
            whole, *halves = (values.reshape(-1, 3, _ORDER) @ weights).T * width
            total = max(total, whole.sum())
            is_rough = abs(whole - sum(halves) / 2) > _PRECISION * total
            is_rough &= left > 0 and len(lo) < _MOST_PANELS
            fine = x[:, _ORDER:], width[:, None] * np.tile(weights, 2) / 2, values[:, _ORDER:]
            done.append([own[~is_rough].ravel() for own in fine])
            if not is_rough.any():
                break
            lo, width = lo[is_rough], width[is_rough] / 2
            lo, width = np.append(lo, lo + width), np.tile(width, 2)
        x, volumes, values = map(np.concatenate, zip(*done, strict=True))
        return x, volumes, values


def _end(inner: float, limit: float, last_knot: float) -> tuple[float, bool]:
    """An end is the float inside or its neighbour outside, whichever is the rounder number."""
    if inner == last_knot:
        return limit, bool(np.isfinite(limit))
    ends = float(np.nextafter(inner, limit)), float(inner)
    is_closed = len(repr(ends[1])) + 2 < len(repr(ends[0]))
    return ends[is_closed], is_closed
