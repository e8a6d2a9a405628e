"""Newton's method towards modes and towards saddles, for many starting points at once."""

from typing import NamedTuple, Self

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.errors import Undecided
from ...calculus.gaussians import Gaussians
from .isolation import ROUNDING

# Lengths are in local standard deviations, so nothing here depends on the coordinates.
_LONGEST_STEP = 0.5
_LAST_STEP = 1e-9
_LEAST_BEND = 1e-11
# On a curved ridge that is nearly level every useful step fails the test, so it ends.
_TESTED_STEPS = 30
_LEVEL_RIDGE = 1e-2
_MOST_ASCENT_STEPS = 20_000
_STEPS_BETWEEN_MEETINGS = 16
_MOST_SADDLE_STEPS = 50
# A search that sinks this far below its start has slid off the ridge.
_DEEPEST_SLIDE = 2.0


class Expansions(NamedTuple):
    """Points with log f to second order, along the principal axes of its Hessian."""

    places: Floats
    levels: Floats
    #: As columns, each one local standard deviation long. The last has the greatest bend.
    axes: Floats
    slopes: Floats
    #: Second derivatives. A lone Gaussian has -1, and no mixture has less.
    bends: Floats
    #: The spacing of floats around each point, in local standard deviations.
    grains: Floats

    @classmethod
    def at(cls, bumps: Gaussians, places: Floats) -> Self:
        local = bumps.at(places, 2)
        units = np.linalg.inv(np.linalg.cholesky(local.precision))
        spreads, turns = np.linalg.eigh(units @ local.spread @ units.mT)
        axes = units.mT @ turns
        slopes = (local.gradient[:, None] @ axes)[:, 0]
        grains = ROUNDING * (abs(places) * np.sqrt(local.precision.diagonal(0, 1, 2))).sum(axis=1)
        return cls(places.copy(), local.level, axes, slopes, np.maximum(spreads, 0) - 1, grains)

    def take(self, chosen: Indices | Mask | slice) -> "Expansions":
        return Expansions(*(field[chosen] for field in self))

    def put(self, chosen: Indices | Mask, others: "Expansions") -> None:
        for field, values in zip(self, others, strict=True):
            field[chosen] = values

    def moved(self, steps: Floats) -> Floats:
        """The places after steps along the axes."""
        return self.places + (self.axes @ steps[:, :, None])[:, :, 0]

    def is_stationary(self) -> Mask:
        """Whether Newton's next step would be too short to matter, or only follow rounding."""
        noise = (64 * ROUNDING + 4 * self.grains[:, None]) * (2 + self.bends)
        return (abs(self.slopes) - np.maximum(noise, _LAST_STEP * abs(self.bends))).max(axis=1) <= 0

    def nudges(self) -> Floats:
        """For each axis, a step that is clear of a critical point but passes no other."""
        size = np.maximum(abs(self.bends), ROUNDING)
        least = np.minimum((1e-13 + 64 * self.grains[:, None]) / np.minimum(size, 1), 0.02)
        return np.maximum(0.05 * np.minimum(size, size**-0.5), least)

    def uphill(self) -> Floats:
        """Newton's steps, but uphill on every axis and never shorter than the slopes.

        The slopes themselves lead to the top of the minorant, so f rises all that way.
        """
        steps = self.slopes / np.clip(abs(self.bends), _LEAST_BEND / 100, 1)
        hollow = self.bends > _LEAST_BEND
        if hollow.any():
            steps = np.copysign(np.maximum(abs(steps), hollow * self.nudges()), steps)
        return steps

    def lengths(self, steps: Floats) -> Floats:
        """The lengths of steps, which also count how much the bumps' shares of f change."""
        return np.sqrt(((1 + self.bends / 2) * steps * steps).sum(axis=1))

    def advance(self, bumps: Gaussians, steps: Floats) -> tuple["Expansions", Floats, Mask]:
        """The spots after steps, the steps along their axes, and whether f looks alike there.

        It does if neither the step nor any axis has changed its length by a factor of two.
        """
        after = Expansions.at(bumps, self.moved(steps))
        change = np.linalg.solve(after.axes, self.axes)
        seen = (change @ steps[:, :, None])[:, :, 0]
        before, later = self.lengths(steps), after.lengths(seen)
        squares = ((2 + after.bends)[:, None] @ change**2)[:, 0] / (2 + self.bends)
        steady = ((squares < 4) & (squares > 1 / 4)).all(axis=1)
        return after, seen, steady & (later <= 2 * before) & (before <= 2 * later)


def ascend(bumps: Gaussians, starts: Floats) -> Expansions:
    """For each start a mode, reached by a path that does not fall below the start."""
    spots = Expansions.at(bumps, starts)
    modes = spots.take(np.arange(len(starts)))
    moving, radii = np.arange(len(starts)), np.full((len(starts), 1), _LONGEST_STEP)
    leaders = moving.copy()
    for count in range(_MOST_ASCENT_STEPS):
        arrived = spots.is_stationary() & (spots.bends[:, -1] <= _LEAST_BEND)
        if count > _TESTED_STEPS and count % _STEPS_BETWEEN_MEETINGS == 0:
            leaders[moving] = moving[_ahead_on_ridges(spots, ~arrived)]
            arrived |= leaders[moving] != moving
        if arrived.any():
            modes.put(moving[arrived], spots.take(arrived))
            spots, moving, radii = spots.take(~arrived), moving[~arrived], radii[~arrived]
        if not len(moving):
            while (leaders[leaders] != leaders).any():
                leaders = leaders[leaders]
            return modes.take(leaders)
        # Only what goes beyond the top of the minorant is a risk, and is kept within a radius.
        extras = np.clip(spots.uphill() - spots.slopes, -radii, radii)
        steps = spots.slopes + extras
        after, seen, alike = spots.advance(bumps, steps)
        risks, safe = abs(extras).max(axis=1), abs(spots.slopes).max(axis=1)
        excused = (count >= _TESTED_STEPS) & (abs(spots.bends[:, -1]) < _LEVEL_RIDGE)
        trusted = (risks == 0) | (alike & (excused | _rises(spots, steps, after, seen)))
        if not trusted.all():
            after.put(~trusted, spots.take(~trusted))
        grown = np.minimum(np.maximum(4 * radii[:, 0], safe), _LONGEST_STEP)
        spots, radii = after, np.where(trusted, grown, risks / 4 * (risks > safe))[:, None]
    raise Undecided(f"an ascent reached no mode in {_MOST_ASCENT_STEPS} steps")


def _ahead_on_ridges(spots: Expansions, going: Mask) -> Indices:
    """For each ascent on a nearly level ridge, a higher one just ahead that goes the same way, or
    else itself. It need not go on, so a long ridge is climbed once."""
    from scipy.spatial import KDTree

    ahead = np.arange(len(going))
    rows = np.flatnonzero(going & (abs(spots.bends[:, -1]) < _LEVEL_RIDGE))
    if len(rows) > 1:
        own = spots.take(rows)
        ways = own.axes[:, :, -1] * np.sign(own.slopes[:, -1:])
        other = KDTree(own.places).query(own.places + ways)[1]
        offsets = np.linalg.solve(own.axes, (own.places[other] - own.places)[:, :, None])[:, :, 0]
        follows = (np.vecdot(ways, ways[other]) > 0) & (offsets[:, -1] * own.slopes[:, -1] > 0)
        follows &= (np.linalg.norm(offsets, axis=1) < 2) & (own.levels[other] > own.levels)
        ahead[rows[follows]] = rows[other[follows]]
    return ahead


def _rises(before: Expansions, steps: Floats, after: Expansions, seen: Floats) -> Mask:
    """Whether the levels and slopes at both ends of each step fit a parabola that rises."""
    first, last = (before.slopes * steps).sum(axis=1), (after.slopes * seen).sum(axis=1)
    gain = after.levels - before.levels
    noise = (16 * ROUNDING + before.grains) * (1 + abs(before.levels))
    return (gain > -noise) & (abs(gain - (first + last) / 2) <= gain / 4 + 2 * noise)


def find_saddles(bumps: Gaussians, starts: Floats) -> Expansions:
    """The saddles reached by going down the axis of greatest bend and up all others.

    Searches that fail are dropped.
    """
    spots = Expansions.at(bumps, starts)
    found, radii = [spots.take(slice(0))], np.full(len(starts), _LONGEST_STEP)
    floors = spots.levels - _DEEPEST_SLIDE - 1e-6 * abs(spots.levels)
    for _ in range(_MOST_SADDLE_STEPS):
        arrived = spots.is_stationary() & (spots.bends[:, -2] <= _LEAST_BEND)
        going = ~arrived & (spots.levels > floors)
        if not going.all():
            found.append(spots.take(arrived & (spots.bends[:, -1] > -1e-6)))
            spots, floors, radii = spots.take(going), floors[going], radii[going]
        if not len(floors):
            break
        steps = spots.uphill()
        steps[:, -1] = -spots.slopes[:, -1] / np.maximum(abs(spots.bends[:, -1]), _LEAST_BEND / 100)
        wanted = spots.lengths(steps)
        lengths = np.minimum(wanted, radii)
        after, _, alike = spots.advance(bumps, steps * (lengths / wanted)[:, None])
        if not alike.all():
            after.put(~alike, spots.take(~alike))
        spots, radii = after, np.where(alike, np.minimum(2 * radii, _LONGEST_STEP), lengths / 4)
    return Expansions(*map(np.concatenate, zip(*found, strict=True)))


def beside(bumps: Gaussians, spots: Expansions, distances: Floats) -> tuple[Floats, Floats]:
    """Points on both sides of spots along their last axes, closer if f looks different there."""
    both = spots.take(np.tile(np.arange(len(distances)), 2))
    steps = np.zeros_like(both.places)
    steps[:, -1] = np.append(-distances, distances)
    for _ in range(_MOST_SADDLE_STEPS):
        after, _, alike = both.advance(bumps, steps)
        if alike.all():
            break
        steps[~alike] /= 4
    return after.places[: len(distances)], after.places[len(distances) :]


def to_minorant_top(bumps: Gaussians, points: Floats, stretch: float = 1.0) -> Floats:
    """One step of the EM algorithm. With a stretch below 2, f stays above its starting level."""
    local = bumps.at(points, 1)
    return points + stretch * np.linalg.solve(local.precision, local.gradient[:, :, None])[:, :, 0]
