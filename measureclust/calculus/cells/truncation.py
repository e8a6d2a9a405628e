"""Cut an unbounded domain down to a box outside of which the density is negligible."""

import numpy as np

from ..._core.arrays import Floats
from ..._core.errors import InvalidInput
from .field import Field, halves, lattice
from .logarithm import LogField
from .scale import LOG_OF_ZERO

_RADII = 2.0 ** np.arange(-40, 101)
_NEGLIGIBLE = np.log(1e-17)
# Beyond the mass, summits are sought so many times further out, among so many cells.
_REACH, _MOST_SUSPECTS = 2.0**10, 2_000
# After so many rounds, a cell without an upper bound lies at a singularity.
_SINGULAR_ROUNDS = 4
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


def widen(field: LogField) -> None:
    """Double the box along each axis that has an infinite limit."""
    growth = np.ptp(field.box, axis=1, keepdims=True) * [-0.5, 0.5]
    field.move(field.box + growth * np.isinf(field.limits), field.lengths)
    field.probe()


def whole_domain(limits: Floats, radius: float = _RADII[-1]) -> Floats:
    """The limits, cut at a distance along each axis that has an infinite one."""
    origin = np.where(np.isfinite(limits), limits, 0).sum(axis=1, keepdims=True)
    return np.where(np.isinf(limits), origin + radius * np.array([-1, 1]), limits)


def truncate(field: LogField) -> None:
    """Shrink the box to the shells of doubling radius that hold all but 1e-17 of the mass, and
    all summits that are found.

    The shells further out, up to a radius of 1e30, are bounded on cells. If that fails, samples
    decide, and the field no longer counts as proved.
    """
    endless, shells = np.isinf(field.limits).any(axis=1), _shells(field.limits)
    cutoff, is_proved = _radius_of_mass(field, *shells)
    if field.proved:
        beyond = (cutoff < shells[2]) & (shells[2] <= _REACH * cutoff)
        cutoff = max(cutoff, _radius_of_summits(field, *(array[beyond] for array in shells)))
    field.is_whole = is_proved
    lengths = np.where(endless, min(2 * cutoff, 1), field.lengths)
    field.move(whole_domain(field.limits, 2 * cutoff), lengths)


def _shells(limits: Floats) -> tuple[Floats, Floats, Floats]:
    """Cells that fill the domain, and the radius of the shell of each."""
    endless = np.isinf(limits).any(axis=1)
    origin = np.where(np.isfinite(limits), limits, 0).sum(axis=1)
    corners = np.unique(lattice((-1, -0.5, 0, 0.5), len(limits)) * endless, axis=0)
    corners = corners[(np.abs(corners + 0.25) > 0.5).any(axis=1)]
    radius = np.repeat(_RADII, len(corners))
    corners = np.tile(corners, (len(_RADII), 1))
    lo, hi = (
        np.where(endless, origin + radius[:, None] * (corners + side / 2), end).clip(*limits.T)
        for side, end in enumerate(limits.T)
    )
    solid = (lo < hi).all(axis=1)
    return lo[solid], hi[solid], radius[solid]


def _radius_of_mass(field: LogField, lo: Floats, hi: Floats, radius: Floats) -> tuple[float, bool]:
    """The last shell that is not negligible, and whether that is proved of those beyond it."""
    power, is_proved = np.isinf(field.limits).any(axis=1).sum(), True
    seen_radius, seen_mass = np.empty(0), np.empty(0)
    for rounds in range(_MOST_ROUNDS):
        logs = field.unchecked(0.5 * (lo + hi))
        seen_radius = np.append(seen_radius, radius[np.isfinite(logs)])
        seen_mass = np.append(seen_mass, (logs + power * np.log(radius))[np.isfinite(logs)])
        heaviest = seen_mass.max(initial=-np.inf)
        cutoff = seen_radius[seen_mass > _NEGLIGIBLE + heaviest].max(initial=0)
        lo, hi, radius = (array[radius > cutoff] for array in (lo, hi, radius))
        if not field.proved or len(lo) > _MOST_CELLS or not len(lo):
            break
        bounds = field._log_bounds(lo, hi, None)
        doubtful = bounds.high + power * np.log(radius) > max(_NEGLIGIBLE + heaviest, LOG_OF_ZERO)
        if rounds >= _SINGULAR_ROUNDS and np.isposinf(bounds.high).any():
            doubtful, is_proved = doubtful & np.isfinite(bounds.high), False
        lo, hi = halves(lo[doubtful], hi[doubtful], bounds.axis[doubtful])
        radius = np.repeat(radius[doubtful], 2)
    if (seen_mass[seen_radius == _RADII[-1]] > heaviest - np.log(1e6)).any():
        raise InvalidInput("the density's mass is infinite: it does not fall fast enough far out")
    return cutoff or 1, is_proved and not len(lo)


def _radius_of_summits(field: LogField, lo: Floats, hi: Floats, radius: Floats) -> float:
    """The last shell with a cell that is nearly level and may hold a summit, or 0."""
    cutoff = 0.0
    for rounds in range(_MOST_ROUNDS):
        if not 0 < len(lo) <= _MOST_SUSPECTS:
            break
        low, high, _, sloped, axis, wild = field._log_bounds(lo, hi, np.zeros(len(lo), bool))
        doubtful = ~sloped & (high > LOG_OF_ZERO) & (np.isfinite(low) | (rounds < _SINGULAR_ROUNDS))
        doubtful &= ~wild | (rounds < _SINGULAR_ROUNDS)
        cutoff = radius[doubtful & (high < low + 0.01)].max(initial=cutoff)
        doubtful &= radius > cutoff
        lo, hi = halves(lo[doubtful], hi[doubtful], axis[doubtful])
        radius = np.repeat(radius[doubtful], 2)
    return cutoff
