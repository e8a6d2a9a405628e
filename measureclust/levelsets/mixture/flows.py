"""Newton's method towards modes and towards saddles, for many starting points at once."""

from typing import NamedTuple, Self

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.errors import Undecided
from ...measures.gaussians import Gaussians
from .isolation import ROUNDING

# Lengths are in local standard deviations, so nothing here depends on the coordinates.
_LONGEST_STEP = 0.5
_LAST_STEP = 1e-9
_LEAST_BEND = 1e-11
# On a curved ridge that is nearly level every useful step fails the test, so it ends.
_TESTED_STEPS = 60
_MOST_ASCENT_STEPS = 1000
_MOST_SADDLE_STEPS = 50
# A search that sinks this far below its start has slid off the ridge.
_DEEPEST_SLIDE = 2.0


class Spots(NamedTuple):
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

    def take(self, chosen: Indices | Mask | slice) -> "Spots":
        return Spots(*(field[chosen] for field in self))

    def put(self, chosen: Indices | Mask, others: "Spots") -> None:
        for field, values in zip(self, others, strict=True):
            field[chosen] = values

    def moved(self, steps: Floats) -> Floats:
        """The places after steps along the axes."""
        return self.places + (self.axes @ steps[:, :, None])[:, :, 0]

    def is_stationary(self) -> Mask:
        """Whether Newton's next step would be too short to matter, or only follow rounding."""
        noise = (64 * ROUNDING + 4 * self.grains[:, None]) * (2 + self.bends)
        return (abs(self.slopes) <= np.maximum(noise, _LAST_STEP * abs(self.bends))).all(axis=1)

    def nudges(self) -> Floats:
        """For each axis, a step that is clear of a critical point but passes no other."""
        size = np.maximum(abs(self.bends), ROUNDING)
        least = np.minimum((1e-13 + 64 * self.grains[:, None]) / np.minimum(size, 1), 0.02)
        return np.maximum(0.05 * np.minimum(size, size**-0.5), least)

    def uphill(self, damping: Floats | float) -> Floats:
        """Newton's steps, but uphill on every axis. With a damping of 1 they go to the top of
        the minorant, so f rises all the way."""
        steps = self.slopes / np.maximum(np.minimum(abs(self.bends), 1), damping)
        hollow = self.bends > _LEAST_BEND
        if hollow.any():
            steps = np.copysign(np.maximum(abs(steps), hollow * self.nudges()), steps)
        return steps


def ascend(bumps: Gaussians, starts: Floats) -> Spots:
    """For each start a mode, reached by a path that does not fall below the start."""
    spots = Spots.at(bumps, starts)
    modes = spots.take(np.arange(len(starts)))
    moving, damping = np.arange(len(starts)), np.full(len(starts), 0.25)
    for count in range(_MOST_ASCENT_STEPS):
        arrived = spots.is_stationary() & (spots.bends[:, -1] <= _LEAST_BEND)
        if arrived.any():
            modes.put(moving[arrived], spots.take(arrived))
            spots, moving, damping = spots.take(~arrived), moving[~arrived], damping[~arrived]
        if not len(moving):
            return modes
        steps = spots.slopes + _shortened(spots.uphill(damping[:, None]) - spots.slopes)
        reached = Spots.at(bumps, spots.moved(steps))
        trusted = (damping == 1) | (count >= _TESTED_STEPS) | _rises(spots, steps, reached)
        if not trusted.all():
            reached.put(~trusted, spots.take(~trusted))
            # Damping below the least bend had no effect, so the retry starts from there.
            damping = np.where(trusted, damping, np.maximum(damping, abs(spots.bends).min(axis=1)))
        spots = reached
        damping = np.clip(np.where(trusted, damping / 8, damping * 4), _LEAST_BEND / 100, 1)
    raise Undecided(f"an ascent reached no mode in {_MOST_ASCENT_STEPS} steps")


def _shortened(steps: Floats, weights: Floats | float = 1.0) -> Floats:
    lengths = np.sqrt((weights * steps * steps).sum(axis=1, keepdims=True))
    return steps * (_LONGEST_STEP / np.maximum(lengths, _LONGEST_STEP))


def _rises(before: Spots, steps: Floats, after: Spots) -> Mask:
    """Whether the levels and slopes at both ends of each step fit a parabola that rises."""
    later_steps = np.linalg.solve(after.axes, before.axes @ steps[:, :, None])[:, :, 0]
    first, last = (before.slopes * steps).sum(axis=1), (after.slopes * later_steps).sum(axis=1)
    gain = after.levels - before.levels
    noise = (16 * ROUNDING + before.grains) * (1 + abs(before.levels))
    return (gain > -noise) & (abs(gain - (first + last) / 2) <= gain / 4 + 2 * noise)


def find_saddles(bumps: Gaussians, starts: Floats) -> Spots:
    """The saddles reached by going down the axis of greatest bend and up all others.

    Searches that fail are dropped.
    """
    spots = Spots.at(bumps, starts)
    found = [spots.take(slice(0))]
    floors = spots.levels - _DEEPEST_SLIDE - 1e-6 * abs(spots.levels)
    for _ in range(_MOST_SADDLE_STEPS):
        arrived = spots.is_stationary() & (spots.bends[:, -2] <= _LEAST_BEND)
        going = ~arrived & (spots.levels > floors)
        if not going.all():
            found.append(spots.take(arrived & (spots.bends[:, -1] > -1e-6)))
            spots, floors = spots.take(going), floors[going]
        if not len(floors):
            break
        steps = spots.uphill(_LEAST_BEND / 100)
        steps[:, -1] = -spots.slopes[:, -1] / np.maximum(abs(spots.bends[:, -1]), _LEAST_BEND / 100)
        # The weights also keep the bumps' shares of f from changing much, as a deep valley needs.
        spots = Spots.at(bumps, spots.moved(_shortened(steps, 1 + spots.bends / 2)))
    return Spots(*map(np.concatenate, zip(*found, strict=True)))


def to_minorant_top(bumps: Gaussians, points: Floats, stretch: float = 1.0) -> Floats:
    """One step of the EM algorithm. With a stretch below 2, f stays above its starting level."""
    local = bumps.at(points, 1)
    return points + stretch * np.linalg.solve(local.precision, local.gradient[:, :, None])[:, :, 0]
