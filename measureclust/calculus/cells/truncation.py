"""Cut an unbounded domain down to a box outside of which the density is negligible."""

import numpy as np

from ..._core.arrays import Floats
from ..._core.errors import InvalidInput
from .field import DensityField, Field, halves, lattice

_RADII = 2.0 ** np.arange(-40, 101)
_NEGLIGIBLE = 1e-17
_LEAST_VALUE = 1e-290
_MOST_CELLS = 20_000
_MOST_ROUNDS = 200
_WALL_TICKS = {2: 1025, 3: 65}


def reaches_cutoff(field: Field, level: float) -> bool:
    """Whether samples exceed a level on a side of the box that stands for infinity."""
    d = field.dimension
    for axis, side in np.argwhere(np.isinf(field.limits)):
        lo, hi = field.box.T[:, None].copy()
        lo[0, axis] = hi[0, axis] = field.box[axis, side]
        # Samples that underflow are slow, and a bound often spares them.
        if field.proved and field.bounds(lo, hi).high[0] <= level:
            continue
        shares = np.insert(lattice(np.linspace(0, 1, _WALL_TICKS[d]), d - 1), axis, side, axis=1)
        if field.values(field.spread(shares)).max() > level:
            return True
    return False


def widen(field: Field) -> None:
    """Double the box along each axis that has an infinite limit."""
    growth = np.ptp(field.box, axis=1, keepdims=True) * [-0.5, 0.5]
    field.box = field.box + growth * np.isinf(field.limits)
    field.probe()


def truncate(field: DensityField) -> None:
    """Shrink ``field.box`` to the shells of doubling radius that hold all but 1e-17 of the mass.

    The shells further out, up to a radius of 1e30, are bounded on cells. If that fails, samples
    decide, and the field no longer counts as proved.
    """
    limits = field.box
    endless = np.isinf(limits).any(axis=1)
    origin = np.where(np.isfinite(limits), limits, 0).sum(axis=1)

    def cube(corner: Floats, radius: Floats | float, side: int) -> Floats:
        return np.clip(np.where(endless, origin + radius * corner, limits[:, side]), *limits.T)

    corners = np.unique(lattice((-1, -0.5, 0, 0.5), field.dimension) * endless, axis=0)
    corners = corners[(np.abs(corners + 0.25) > 0.5).any(axis=1)]
    radius = np.repeat(_RADII, len(corners))
    corners = np.tile(corners, (len(_RADII), 1))
    lo, hi = cube(corners, radius[:, None], 0), cube(corners + 0.5, radius[:, None], 1)
    lo, hi, radius = (array[(lo < hi).all(axis=1)] for array in (lo, hi, radius))
    field.box = np.column_stack([lo.min(axis=0), hi.max(axis=0)])
    cutoff = heaviest = 0.0
    seen_radius, seen_mass = np.empty(0), np.empty(0)
    for _ in range(_MOST_ROUNDS):
        # Far out, a formula may overflow although its value is tiny.
        values = np.abs(np.nan_to_num(field.density.function(0.5 * (lo + hi)), posinf=1e200))
        volume = radius ** endless.sum()
        seen_radius = np.append(seen_radius, radius[values > 0])
        seen_mass = np.append(seen_mass, (np.minimum(values, 1e200) * volume)[values > 0])
        heaviest = seen_mass.max(initial=0)
        cutoff = seen_radius[seen_mass > _NEGLIGIBLE * heaviest].max(initial=0)
        lo, hi, radius, volume = (array[radius > cutoff] for array in (lo, hi, radius, volume))
        if not field.proved or len(lo) > _MOST_CELLS:
            break
        bounds = field.bounds(lo, hi)
        most = np.maximum(bounds.high, -bounds.low)
        doubtful = most > np.maximum(_NEGLIGIBLE * heaviest / volume, _LEAST_VALUE)
        lo, hi = halves(lo[doubtful], hi[doubtful], bounds.axis[doubtful])
        radius = np.repeat(radius[doubtful], 2)
        if not len(lo):
            break
    if (seen_mass[seen_radius == _RADII[-1]] > 1e-6 * heaviest).any():
        raise InvalidInput("the density's mass is infinite: it does not fall fast enough far out")
    field.proved &= not len(lo)
    cutoff = 2 * (cutoff or 1)
    corner = np.ones(field.dimension)
    field.box = np.column_stack([cube(-corner, cutoff, 0), cube(corner, cutoff, 1)])
    field.lengths = np.where(endless, min(cutoff, 1), field.lengths)
