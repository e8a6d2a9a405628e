"""Newton's method on differences of log f, in coordinates that have no walls."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from .function import LogFunction

_MOST_STEPS, _MOST_SADDLE_STEPS = 300, 60
# In units of the differences' steps.
_FIRST_RADIUS, _LEAST_RADIUS = 30.0, 1e-5
_SHARES = np.array([0.125, 0.25, 0.5, 0.75, 1])
# From the lower end of a segment, near which a shallow valley lies.
_DIPS, _EVENLY = 2.0 ** np.r_[-19:-6:2, -6:-3], np.linspace(0, 1, 8)
_NEAREST = 3
_SHARPER = 16
_BATCH = 1024


class Differences(NamedTuple):
    """log f to second order, in units of a step along each axis that suits each point."""

    levels: Floats
    steps: Floats
    #: The Hessian's eigenvalues in rising order, its eigenvectors, and the gradient along those.
    bends: Floats
    turns: Floats
    slopes: Floats

    def moves(self, radii: Floats) -> Floats:
        """Newton's moves along the eigenvectors, but uphill on each, and damped to radii."""
        damping = np.linalg.norm(self.slopes, axis=1) / radii + 1e-300
        return self.slopes / np.maximum(abs(self.bends), damping[:, None])

    def offsets(self, moves: Floats) -> Floats:
        """Moves along the eigenvectors, in the surface's coordinates."""
        return self.steps * (self.turns @ moves[:, :, None])[:, :, 0]


class Surface:
    """log f as a function on the whole space, which repeats along periodic axes.

    A wall becomes a fold, x = lo + u² or lo + width sin² u, so a mode on it is an ordinary one.
    """

    def __init__(self, function: LogFunction) -> None:
        self.function, self.dimension = function, function.dimension
        has_lo, has_hi = (np.isfinite(function.box) & ~function.is_periodic[:, None]).T
        self._two, self._one = has_lo & has_hi, has_lo ^ has_hi
        self._wall = np.where(has_lo, function.box[:, 0], function.box[:, 1])
        self._inward = np.where(has_lo, 1, -1)
        self._longest = np.where(self._two, 1e-2, 1e30)
        self._longest[function.is_periodic] = 1e-2 * function.widths[function.is_periodic]

    @property
    def _bend(self) -> float:
        """The second difference to aim for, which balances rounding against truncation."""
        return 64 * self.function.rounding**0.5

    def leave(self, places: Floats) -> Floats:
        """Places as the user's points."""
        points, one, two = places.copy(), self._one, self._two
        points[..., one] = self._wall[one] + self._inward[one] * places[..., one] ** 2
        points[..., two] = (
            self._wall[two] + self.function.widths[two] * np.sin(places[..., two]) ** 2
        )
        return np.clip(self.function.wrapped(points), *self.function.box.T)

    def enter(self, points: Floats) -> Floats:
        """The user's points as places."""
        places, one, two = self.function.wrapped(points).copy(), self._one, self._two
        places[:, one] = np.sqrt(abs(points[:, one] - self._wall[one]))
        shares = (points[:, two] - self._wall[two]) / self.function.widths[two]
        places[:, two] = np.arcsin(np.sqrt(np.clip(shares, 0, 1)))
        return places

    def folded(self, places: Floats) -> Floats:
        """Of all places with the same point, those that `enter` gives."""
        places = self.function.wrapped(places).copy()
        places[:, self._one] = abs(places[:, self._one])
        places[:, self._two] = abs(places - np.pi * np.round(places / np.pi))[:, self._two]
        return places

    def log_volumes(self, places: Floats) -> Floats:
        """The logarithm of the user's volume for each unit of volume, and -inf behind a fold."""
        one, two = places[:, self._one], places[:, self._two]
        sines = np.sin(2 * two) * (abs(two - np.pi / 4) < np.pi / 4)
        stretches = np.hstack([2 * one, self.function.widths[self._two] * sines])
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(stretches, 0)).sum(axis=1)

    def has_wall_pole(self, places: Floats) -> Mask:
        """Whether places lie on a wall from which f falls off like a power of the distance."""
        points, (lo, hi) = self.leave(places), self.function.box.T
        lengths = np.where(self._two, self.function.widths, np.maximum(abs(points), 1e-20))
        walls = np.where(points - lo < hi - points, lo, hi)
        is_near = (self._one | self._two) & (abs(points - walls) < 1e-12 * lengths)
        inward = np.where(walls == lo, 1, -1) * lengths
        logs = [
            self.function(np.where(is_near, walls + inward * gap, points))
            for gap in (1e-12, 1e-10, 1e-8)
        ]
        with np.errstate(invalid="ignore"):
            near, far = -np.diff(logs, axis=0)
        return (near > 1e-4) & (near > far / 2)

    def shortest(self, offsets: Floats) -> Floats:
        """Offsets that take the short way round the periodic axes."""
        for axis in self.function.hints.periodic:
            width, offsets = self.function.widths[axis], offsets.copy()
            offsets[..., axis] -= width * np.round(offsets[..., axis] / width)
        return offsets

    def at(self, places: Floats) -> Floats:
        """log f at places of shape ``(..., d)``."""
        return self.function(self.leave(places))

    def along(self, origins: Floats, offsets: Floats, shares: Floats) -> Floats:
        """log f at some shares of the way along each of some segments."""
        return self.at(origins[:, None] + shares[..., None] * offsets[:, None])

    def tie(self, levels: Floats) -> Floats:
        """The greatest difference from a level that the search takes for none."""
        return self._bend / 1000 + 4 * self.function.tie(levels)

    @np.errstate(all="ignore")
    def differences(
        self, places: Floats, steps: Floats | None = None, sharp: bool = False
    ) -> Differences:
        """Central differences, with steps that are adapted from the given ones.

        ``sharp`` ones cost twice as much, but a lopsided valley hardly biases them.
        """
        n, d = places.shape
        levels, units = self.at(places), np.eye(d)
        least = np.maximum(64 * np.spacing(abs(places)), 1e-30)
        # They start short, or they might straddle a spike.
        steps = np.minimum(1e-8 * abs(places) + 1e-10, self._longest) if steps is None else steps
        steps, rises = steps.copy(), np.zeros((2, n, d))
        longest = np.tile(self._longest, (n, 1))
        aims = self._bend * (1 + 1e-4 * np.nan_to_num(abs(levels), posinf=0))
        rows, axes = np.nonzero(np.isfinite(levels)[:, None] & np.ones(d, bool))
        for attempt in range(12):
            shifts = steps[rows, axes, None] * units[axes]
            found = self.at(places[rows] + np.array([shifts, -shifts])) - levels[rows]
            rises[:, rows, axes] = found
            sizes = abs(found.sum(axis=0)) + abs(found).max(axis=0) ** 2 / 100
            factors = np.clip(np.sqrt(aims[rows] / (sizes + 1e-300)), 1 / 32, 32)
            wanted = np.clip(steps[rows, axes] * factors, least[rows, axes], longest[rows, axes])
            # A step that has met the flank of a spike must not grow back onto it.
            is_long = factors < 1 / 4
            longest[rows[is_long], axes[is_long]] = steps[rows, axes][is_long] / 4
            is_off = (abs(np.log(wanted / steps[rows, axes])) > 1) & (attempt < 11)
            rows, axes = rows[is_off], axes[is_off]
            if not len(rows):
                break
            steps[rows, axes] = wanted[is_off]
        first, second = np.triu_indices(d, 1)
        shifts = steps[:, None] * (units[first] + units[second])
        hessians, pure = np.zeros((n, d, d)), rises.sum(axis=0)
        both = (self.at(places[:, None] + np.array([shifts, -shifts])) - levels[:, None]).sum(0)
        hessians[:, second, first] = (both - pure[:, first] - pure[:, second]) / 2
        hessians[:, range(d), range(d)] = pure
        if sharp:
            shifts = steps[:, None] * np.vstack([units / _SHARPER, units[first] - units[second]])
            found = self.at(places[:, None] + np.array([shifts, -shifts])) - levels[:, None]
            rises, hessians[:, second, first] = (
                found[..., :d] * _SHARPER,
                (both - found[..., d:].sum(0)) / 4,
            )
        # Differences across the edge of the support say nothing.
        hessians, gradients = (
            np.where(abs(own) < 1e100, own, 0) for own in (hessians, rises[0] - rises[1])
        )
        bends, turns = np.linalg.eigh(hessians)
        return Differences(levels, steps, bends, turns, (gradients[:, None] @ turns)[:, 0] / 2)

    def axes(self, local: Differences) -> Floats:
        """The principal axes as columns, each a local standard deviation long, within reason."""
        lengths = np.maximum(abs(local.bends), 1e-6 * self._bend) ** -0.5
        # At a pole one step is so short that rounding would turn its axis into another.
        turns = np.where(abs(local.turns) > 1e-9, local.turns, 0)
        axes = local.steps[:, :, None] * turns * lengths[:, None]
        return axes / np.maximum((abs(axes) / self._longest[:, None]).max(axis=1) / 50, 1)[:, None]

    @np.errstate(all="ignore")
    def spreads(self, modes: Floats) -> Floats:
        """The modes' axes, stretched to where most mass lies. Curvature misleads at a kink, an
        edge or a pole."""
        axes, sizes = self.axes(self.differences(modes)).mT, 2.0 ** np.arange(-2, 130)
        offsets = np.multiply.outer(np.outer([-1, 1], sizes), axes)
        is_far = (abs(offsets) / self._longest).max(axis=-1) > 50
        places = self.folded(
            (modes[:, None] + offsets * ~is_far[..., None]).reshape(-1, self.dimension)
        )
        levels = np.minimum.accumulate(self.at(places).reshape(is_far.shape), axis=1)
        logs = levels + self.log_volumes(np.maximum(places, 1e-100)).reshape(is_far.shape)
        logs = np.where(is_far, -np.inf, logs).max(axis=0) + np.log(sizes)[:, None, None]
        return (axes * sizes[logs.argmax(axis=0), None]).mT

    def ascend(self, starts: Floats) -> tuple[Floats, Mask]:
        """For each start a summit, reached by steps along which f was seen to rise, and whether
        the ascent came to rest there. Far out on a thin, curved ridge it may not."""
        places, is_at_rest = starts.copy(), np.ones(len(starts), bool)
        for start in range(0, len(starts), _BATCH):
            is_at_rest[start + self._ascend(places[start : start + _BATCH])] = False
        # Right on an edge of the support, rounding would decide what is inside.
        inward = places + 1e-5 * self._away_from_edges(places)
        places = np.where((self.at(inward) > -np.inf)[:, None], inward, places)
        return self.folded(places), is_at_rest

    @np.errstate(all="ignore")
    def _ascend(self, places: Floats) -> Indices:
        """Move places uphill, and return those that are still moving."""
        rows, steps = np.arange(len(places)), None
        radii, idle = np.full(len(rows), _FIRST_RADIUS), np.zeros(len(rows), int)
        rng, d = np.random.default_rng(0), self.dimension
        for _ in range(_MOST_STEPS):
            local = self.differences(places[rows], steps)
            moves = local.moves(radii)
            ties = self.tie(local.levels) / 1000
            # A hollow has to be left even where it is level.
            hollow = local.bends[:, -1] > 1000 * ties
            moves[hollow, -1] = np.copysign(np.maximum(abs(moves[:, -1]), radii / 4), moves[:, -1])[
                hollow
            ]
            offsets = local.offsets(moves)
            shares, gains = self.rise(places[rows], offsets, local.levels)
            is_smooth = (moves * local.slopes).sum(axis=1) < ties
            is_top = is_smooth & (local.bends[:, -1] < -ties) & (abs(moves).max(axis=1) < radii / 4)
            # At a kink or an edge the differences mislead, and random directions are tried.
            stuck = np.flatnonzero((shares < 0.5) & ~is_top)
            ways = rng.standard_normal((4 * d, d)) / np.sqrt(d)
            tries = (radii[stuck, None] * local.steps[stuck])[:, None] * np.vstack([ways, -ways])
            if len(stuck):
                best = tries[
                    range(len(stuck)), self.at(places[rows[stuck], None] + tries).argmax(1)
                ]
                share, gain = self.rise(places[rows[stuck]], best, local.levels[stuck])
                won, is_better = stuck[gain > gains[stuck]], gain > gains[stuck]
                offsets[won], shares[won], gains[won] = (
                    own[is_better] for own in (best, share, gain)
                )
            places[rows] += shares[:, None] * offsets
            radii = np.minimum(radii * np.where(shares == 1, 2, np.maximum(shares, 0.25)), 1e5)
            idle = np.where(gains > ties, 0, idle + 1)
            going = ~is_top & (radii > _LEAST_RADIUS) & (idle < 12) & (local.levels > -np.inf)
            going &= abs(places[rows]).max(axis=1) < 1e30
            rows, steps, radii, idle = (own[going] for own in (rows, local.steps, radii, idle))
            if not len(rows):
                break
        return rows

    @np.errstate(all="ignore")
    def rise(self, places: Floats, offsets: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """For which share of each step f rises, and by how much."""
        found = np.column_stack([levels, self.along(places, offsets, _SHARES)])
        count = (found[:, 1:] > found[:, :-1]).cumprod(axis=1).sum(axis=1)
        return np.append(0, _SHARES)[count], found[range(len(count)), count] - levels

    @np.errstate(all="ignore")
    def saddles(self, starts: Floats) -> Floats:
        """The saddles reached by going down the axis of greatest bend and up all others."""
        places, steps, found = starts, None, [starts[:0]]
        radii = np.full(len(starts), _FIRST_RADIUS)
        for _ in range(_MOST_SADDLE_STEPS):
            local = self.differences(places, steps, sharp=True)
            moves, ties = local.moves(radii), self.tie(local.levels) / 1000
            is_still = (moves * local.slopes).sum(axis=1) < ties
            moves[:, -1] *= -1
            offsets = local.offsets(moves)
            is_saddle = is_still & (local.bends[:, -1] > ties) & (local.bends[:, -2] < 1000 * ties)
            found.append((places + offsets)[is_saddle & (abs(moves).max(axis=1) < radii / 4)])
            # A step counts if the parabola has foretold it.
            terms = moves * local.slopes, moves**2 * local.bends / 2
            surprise = abs(self.at(places + offsets) - local.levels - np.sum(terms, axis=(0, 2)))
            is_good = surprise < abs(terms[0]).sum(axis=1) / 8 + 10 * ties
            places = places + is_good[:, None] * offsets
            radii = np.where(is_good, np.minimum(2 * radii, 1e5), abs(moves).max(axis=1) / 4)
            going = ~is_still & (radii > 1e-2)
            places, steps, radii = places[going], local.steps[going], radii[going]
            if not len(places):
                break
        return self.folded(np.vstack(found))

    def summits(self, known: Floats, found: Floats) -> tuple[Floats, Indices]:
        """The known summits followed by the new ones, and the position of each found one.

        A place is no new summit if f never falls below its level on the way to a higher one.
        That also gathers the ascents that have stalled on a plateau, a ridge or an edge.
        """
        positions = [np.empty(0, np.int64)]
        for start in range(0, len(found), _BATCH):
            count, both = len(known), np.vstack([known, found[start : start + _BATCH]])
            levels, new = self.at(both), np.arange(len(known), len(both))
            ties = self.tie(levels)
            ranks = np.argsort(
                -levels - ties * (np.arange(len(both)) < count), kind="stable"
            ).argsort()
            distances = self.distances(both[new], both, both)
            distances[ranks >= ranks[new, None]] = np.inf
            heirs = np.arange(len(both))
            for nearest in np.argsort(distances, axis=1)[:, :_NEAREST].T:
                rows = (heirs[new] == new) & (ranks[nearest] < ranks[new])
                own, other = new[rows], nearest[rows]
                joins = self.stays_above(both[own], both[other], (levels - ties)[own])
                heirs[own[joins]] = other[joins]
            while (heirs != heirs[heirs]).any():
                heirs = heirs[heirs]
            kept, position = np.unique(heirs, return_inverse=True)
            known = both[kept]
            positions.append(position[count:])
        return known, np.concatenate(positions)

    def distances(self, places: Floats, others: Floats, spread: Floats) -> Floats:
        """``[i, j]`` is the squared distance of two places, in units of the ranges of some more."""
        ranges = np.ptp(spread, axis=0) + 1e-300
        return ((self.shortest(places[:, None] - others) / ranges) ** 2).sum(axis=2)

    @np.errstate(all="ignore")
    def stays_above(self, lower: Floats, higher: Floats, floors: Floats) -> Mask:
        """Whether f was seen to stay above a floor on each of some segments."""
        offsets = self.shortest(higher - lower)
        logs = self.along(lower, offsets, _EVENLY)
        # Between its samples, a valley may be deeper by a part of its second difference.
        is_valley = (logs[:, 1:-1] < logs[:, :-2]) & (logs[:, 1:-1] < logs[:, 2:])
        logs[:, 1:-1] -= np.where(is_valley, np.diff(logs, 2) / 2, 0)
        holds = logs.min(axis=1) >= floors
        near = np.flatnonzero(holds & (logs[:, 0] < floors + 2))
        holds[near] = self.along(lower[near], offsets[near], _DIPS).min(axis=1) >= floors[near]
        return holds

    def is_sheer(self, places: Floats) -> Mask:
        """Whether places lie on a plateau or an edge of the support, where slopes say nothing."""
        is_flat = self.at(places[:, None] + 1e3 * self._nudges(places)) == self.at(places)[:, None]
        return is_flat.all(axis=1) | (self._away_from_edges(places) != 0).any(axis=1)

    def _nudges(self, places: Floats) -> Floats:
        return 1e-6 * (abs(places[:, None]) + 1e-3) * np.eye(self.dimension)

    def _away_from_edges(self, places: Floats) -> Floats:
        """A nudge along each axis on which the opposite one would leave the support."""
        nudges = self._nudges(places)
        behind, ahead = self.at(places[:, None] + np.array([-nudges, nudges])) == -np.inf
        return (1 * behind - ahead) * nudges.sum(axis=1)
