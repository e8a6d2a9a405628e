"""A function of several variables: its modes, from starts on all scales, and weighted points."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from ..._core.arrays import Floats, Indices
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput, Undecided
from .function import LogFunction, NothingSeen
from .surface import Surface

REPLICATES = 16
MOST_MODES = 1000
_MOST_ROUNDS = 5
# This far below the top, in the logarithm, rounding stops ascents at no mode.
_DEEPEST = 1e6
_FREEDOM = 5
_DRAWS = 2048
_MOST_PARTS, _MOST_MODES_FITTED, _HEAVY = 32, 48, 32
_WALKERS, _CHAIN_STEPS, _MOST_FITS = 2048, 96, 12


class Probes(NamedTuple):
    """Places with their levels and nearest neighbours, and the top that each reaches by those."""

    places: Floats
    levels: Floats
    neighbours: Indices
    tops: Indices


class Proposal(NamedTuple):
    """A mixture of Student's distributions, whose heavy tails keep the weights of draws bounded."""

    shares: Floats
    centres: Floats
    factors: Floats

    def draw(self, surface: Surface, count: int, rng: np.random.Generator) -> Floats:
        """Quasi-random places. Those that go more than halfway round an axis come back as NaN."""
        from scipy.stats import qmc

        d = surface.dimension
        cube = (
            qmc.Sobol(d + 2, rng=rng).random_base2(math.ceil(math.log2(count)))[:count] + 2.0**-31
        )
        parts = np.searchsorted(self.shares.cumsum()[:-1], cube[:, 0])
        lengths = np.sqrt(_FREEDOM / special.chdtri(_FREEDOM, cube[:, 1:2]))
        offsets = lengths * (self.factors[parts] @ special.ndtri(cube[:, 2:, None]))[:, :, 0]
        offsets[(surface.shortest(offsets) != offsets).any(axis=1)] = np.nan
        return self.centres[parts] + offsets

    def logs(self, surface: Surface, places: Floats) -> tuple[Floats, Floats]:
        """For each part and place, the logarithm of its density, and the squared distance."""
        d = surface.dimension
        squares = np.empty((len(self.shares), len(places)))
        for part, inverse in enumerate(np.linalg.inv(self.factors)):
            white = surface.shortest(places - self.centres[part]) @ inverse.T
            np.einsum("ij,ij->i", white, white, out=squares[part])
        constant = math.lgamma((_FREEDOM + d) / 2) - math.lgamma(_FREEDOM / 2)
        constant -= d / 2 * math.log(_FREEDOM * math.pi)
        heights = np.log(self.shares) - np.linalg.slogdet(self.factors)[1] + constant
        return heights[:, None] - (_FREEDOM + d) / 2 * np.log1p(squares / _FREEDOM), squares


class Draws(NamedTuple):
    """Places in the support, with the logarithm of the volume that each stands for."""

    places: Floats
    levels: Floats
    log_volumes: Floats
    #: Each of `REPLICATES` independent sets estimates any integral on its own.
    replicates: Indices


class Weighing(NamedTuple):
    """A proposal for weighted draws, and places that are distributed about as the measure is."""

    proposal: Proposal
    walkers: Floats
    #: The share of the walkers in places where draws are too rare to count the mass.
    missed: float


class SpaceScan:
    """The modes of a function, and the clouds of places from which they were found."""

    def __init__(self, function: LogFunction, rounds: int = _MOST_ROUNDS) -> None:
        self.surface = surface = Surface(function)
        self.modes, d = np.empty((0, function.dimension)), function.dimension
        #: Each cloud, with the mode above each of its tops, or -1.
        self.clouds: list[tuple[Probes, Indices]] = []
        self._count, self._ascents = (2**14, MOST_MODES) if d <= 3 else (2**12, 128)
        rng = np.random.default_rng(0)
        if function.hints.is_unimodal:
            self.modes = surface.ascend(surface.enter(function.starts[:1]))[0]
            return
        if len(starts := function.starts):
            starts = np.unique(starts, axis=0)
            self._search(surface.enter(rng.permutation(starts)[: self._count]))
        self._search(surface.enter(_on_all_scales(function, self._count, rng)))
        if not len(self.modes):
            raise NothingSeen
        highest = self.modes[[surface.at(self.modes).argmax()]]
        if abs(surface.spreads(highest)).max() > 1e30:
            place = function.place(surface.leave(highest)[0])
            raise InvalidInput(f"the density's mass is infinite: it does not fall off from {place}")
        for _ in range(rounds):
            count = len(self.modes)
            self._search(self._around_modes(rng))
            if len(self.modes) == count:
                break

    def has_mode_within(self, share: float) -> bool:
        """Whether f falls by a factor of e on both sides of a mode, within a share of its box."""
        function, points = self.surface.function, self.surface.leave(self.modes)
        steps = np.multiply.outer(np.outer([1, 1e-6], [1, -1]), share * np.diag(function.widths))
        around = (points[:, None] + steps[:, :, None]).reshape(-1, function.dimension)
        logs = function.anywhere(around).reshape(2, 2, *points.shape)
        far, near = function(points)[:, None] - logs.max(axis=1)
        # The tip of a plateau is no such mode.
        return bool(((far > 1) & (near < 0.1)).any())

    def _search(self, places: Floats) -> None:
        """Ascend from the places that are higher than their neighbours."""
        surface, d = self.surface, self.surface.dimension
        levels = surface.at(places)
        if levels.max() == -np.inf:
            return
        # Ranks measure nearness alike on all scales.
        ranks = places.argsort(axis=0).argsort(axis=0) / len(places)
        tree = KDTree(ranks, boxsize=np.where(surface.function.is_periodic, 1, 3))
        neighbours = tree.query(ranks, np.arange(min(10, len(places))) + 1, eps=d > 3)[1]
        order = levels.argsort().argsort()
        tops = neighbours[range(len(places)), order[neighbours].argmax(axis=1)]
        while (tops != tops[tops]).any():
            tops = tops[tops]
        best = np.unique(tops[levels > -np.inf])
        best = best[np.argsort(-levels[best])]
        if len(best) > self._ascents:  # Half are the highest, and the others of all heights.
            half = self._ascents // 2
            best = best[np.r_[:half, np.linspace(half, len(best) - 1, half).astype(int)]]
        homes = np.full(len(places), -1)
        # The first few are enough to refuse a function with poles.
        for rows in filter(len, np.split(best, [16 * (len(best) > 256)])):
            ends, is_at_rest = surface.ascend(places[rows])
            reached = surface.at(ends)
            top = np.append(reached, surface.at(self.modes)).max()
            counts = (is_at_rest | (reached == top)) & (reached > top - _DEEPEST)
            self.modes, homes[rows[counts]] = surface.summits(self.modes, ends[counts])
            require_few(surface, self.modes)
        self.clouds.append((Probes(places, levels, neighbours, tops), homes))

    def _around_modes(self, rng: np.random.Generator) -> Floats:
        """Places near each mode on many scales, and over the range of all modes."""
        surface, modes, count = self.surface, self.modes, self._count // 2
        axes = surface.axes(surface.differences(modes))
        own = rng.integers(len(modes), size=count)
        noise = rng.standard_normal((count, surface.dimension, 1))
        near = modes[own] + (axes[own] @ noise)[:, :, 0] * 2 ** rng.uniform(-1, 5, (count, 1))
        reaches = np.ptp(modes, axis=0) / 4 + 3 * np.median(np.linalg.norm(axes, axis=2), axis=0)
        spread = rng.uniform(modes.min(axis=0) - reaches, modes.max(axis=0) + reaches, near.shape)
        return surface.folded(np.vstack([near, spread]))

    @cached_property
    def weighing(self) -> Weighing:
        """Fit a proposal to Metropolis walkers, until they find no mass that its draws miss."""
        surface, rng = self.surface, np.random.default_rng(0)
        chosen = np.argsort(-surface.at(self.modes))[:_MOST_MODES_FITTED]
        own = Proposal(
            np.full(len(chosen), 1 / len(chosen)),
            self.modes[chosen],
            surface.spreads(self.modes[chosen]),
        )
        starts = surface.enter(surface.function.starts)
        starts = starts[surface.at(starts) + surface.log_volumes(starts) > -np.inf]
        parts = [(1.0, own._replace(factors=own.factors * size)) for size in (1 / 4, 1, 4)]
        if len(starts) > 1 and (spread := starts.std(axis=0)).all():
            parts.append(
                (1, Proposal(np.ones(1), starts.mean(axis=0)[None], np.diag(spread)[None]))
            )
        proposal = blend(parts)
        draws = weighted_draws(surface, proposal, _DRAWS // 4, rng)
        weights = special.softmax(draws.levels + draws.log_volumes)
        walkers = draws.places[rng.choice(len(weights), _WALKERS, p=weights)]
        if len(starts):
            walkers[::2] = rng.choice(starts, _WALKERS // 2)
        walkers = _walked(surface, walkers, np.vstack([walkers, draws.places[:64]]), proposal, rng)
        for _ in range(_MOST_FITS):
            # The heaviest draws lie where the proposal is too thin, as at the tips of a ridge.
            heavy = draws.places[np.argsort(draws.levels + draws.log_volumes)[-_HEAVY:]]
            fitted = _fitted(surface, np.vstack([walkers, *[heavy] * 8]), own, rng)
            proposal = blend([(0.1, own), (0.9, fitted)])
            walkers = _walked(surface, walkers, walkers, proposal, rng)
            draws = weighted_draws(surface, proposal, _DRAWS, rng)
            logs = draws.levels + draws.log_volumes + math.log(_DRAWS)
            missed = np.mean(sum(_weighed(surface, proposal, walkers)) > logs.max())
            if missed < 2e-3 and special.softmax(logs).max() < 1e-3:
                break
        return Weighing(proposal, walkers, float(missed))

    @cached_property
    def log_mass(self) -> float:
        """The logarithm of the whole mass."""
        draws = weighted_draws(
            self.surface, self.weighing.proposal, 4 * _DRAWS, np.random.default_rng(1)
        )
        return float(special.logsumexp(draws.levels + draws.log_volumes)) - math.log(REPLICATES)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """The ends of separate Metropolis chains, which start at the walkers."""
        proposal, walkers, _ = self.weighing
        places = (
            _walked(self.surface, rng.choice(walkers, n), walkers, proposal, rng)
            if n
            else walkers[:0]
        )
        return self.surface.leave(places)


def _walked(
    surface: Surface, places: Floats, others: Floats, proposal: Proposal, rng: np.random.Generator
) -> Floats:
    """Places after Metropolis steps: draws of a proposal, and differences of other places."""
    n, places = len(places), places.copy()
    logs = surface.at(places) + surface.log_volumes(places)
    for step in range(_CHAIN_STEPS):
        if step % 12 == 0:
            offers = rng.permutation(proposal.draw(surface, n, rng))
            gains = sum(_weighed(surface, proposal, offers)) - sum(
                _weighed(surface, proposal, places)
            )
            moves = np.flatnonzero(gains > -rng.exponential(size=n))
            offers = surface.folded(offers[moves])
            places[moves], logs[moves] = offers, surface.at(offers) + surface.log_volumes(offers)
            continue
        shifts = surface.shortest(np.subtract(*rng.choice(others, (2, n))))
        offers = surface.function.wrapped(places + shifts * 2 ** rng.uniform(-6, 0.5, (n, 1)))
        found = surface.at(offers) + surface.log_volumes(offers)
        moves = np.flatnonzero(found - logs > -rng.exponential(size=n))
        places[moves], logs[moves] = offers[moves], found[moves]
    return places


def require_few(surface: Surface, modes: Floats) -> None:
    """Refuse a function whose ascents run away, or end in too many places."""
    if abs(modes).max() >= 1e30:
        place = surface.function.place(surface.leave(modes)[abs(modes).max(axis=1).argmax()])
        raise InvalidInput(f"the density's mass is infinite: it still rises at {place}")
    if len(modes) > 1 and (is_pole := surface.has_wall_pole(modes)).any():
        place = surface.function.place(surface.leave(modes)[is_pole.argmax()])
        raise Undecided(
            f"the density has a pole at the bound {place}, along which modes cannot be told apart; "
            "cluster it in an unbounded variable, such as a logarithm or a logit"
        )
    if len(modes) > 1 and surface.is_sheer(modes).any():
        # On a convex edge, each ascent may stall a little higher than the last.
        modes = surface.summits(modes[:0], modes)[0]
    if len(modes) > 1 and (is_sheer := surface.is_sheer(modes)).any():
        place = surface.function.place(surface.leave(modes)[is_sheer.argmax()])
        raise Undecided(
            f"ascents end on a plateau or an edge of the support, as at {place}, where modes "
            "cannot be told apart; state constraints as bounds, or use a finite box in the plane "
            "or in space"
        )
    if len(modes) > MOST_MODES:
        raise Undecided(f"this function has over {MOST_MODES:,} modes, or its values are noisy")


def weighted_draws(
    surface: Surface, proposal: Proposal, count: int, rng: np.random.Generator
) -> Draws:
    """So many draws for each replicate."""
    places = np.vstack([proposal.draw(surface, count, rng) for _ in range(REPLICATES)])
    levels, log_volumes = _weighed(surface, proposal, places)
    kept = np.flatnonzero(levels > -np.inf)
    if not len(kept):
        raise Undecided("no mass was found around the modes of this function")
    return Draws(places[kept], levels[kept], log_volumes[kept] - math.log(count), kept // count)


def _weighed(surface: Surface, proposal: Proposal, places: Floats) -> tuple[Floats, Floats]:
    """The levels of draws, and the logarithms of the volumes for which a single one would stand."""
    levels, log_volumes = np.full(len(places), -np.inf), surface.log_volumes(places)
    is_valid = ~np.isnan(places[:, 0]) & (log_volumes > -np.inf)
    log_volumes[~is_valid] = -np.inf
    for rows in np.array_split(np.flatnonzero(is_valid), len(places) // 8192 + 1):
        levels[rows] = surface.at(places[rows])
        logs = proposal.logs(surface, places[rows])[0]
        top = logs.max(axis=0)
        log_volumes[rows] -= top + np.log(np.exp(logs - top).sum(axis=0))
    return levels, log_volumes


def blend(parts: list[tuple[float, Proposal]]) -> Proposal:
    """The mixture of some proposals by their weights."""
    weighted = (one._replace(shares=weight * one.shares) for weight, one in parts)
    shares, centres, factors = map(np.concatenate, zip(*weighted, strict=True))
    return Proposal(shares / shares.sum(), centres, factors)


def _fitted(surface: Surface, places: Floats, own: Proposal, rng: np.random.Generator) -> Proposal:
    """A few rounds of the EM algorithm, from the shapes of the modes nearest to random places."""
    d = surface.dimension
    count = min(max(48 // d, 8) + len(own.shares), _MOST_PARTS)
    centres = places[rng.choice(len(places), count)]
    factors = own.factors[own.logs(surface, centres)[0].argmax(axis=0)]
    fit = Proposal(np.full(count, 1 / count), centres, factors)
    for _ in range(12):
        members = special.softmax(fit.logs(surface, places)[0], axis=0)
        sizes, offsets = members.sum(axis=1) + 1, surface.shortest(places - fit.centres[:, None])
        shifts = members[:, None] @ offsets / sizes[:, None, None]
        # The old shape counts as some more places, which keeps the new one from collapsing.
        rows = np.hstack([(offsets - shifts) * members[:, :, None] ** 0.5, fit.factors.mT * d**0.5])
        factors = np.linalg.qr(rows).R.mT / np.sqrt(sizes + d)[:, None, None]
        fit = Proposal(sizes / sizes.sum(), fit.centres + shifts[:, 0], factors)
    # Small parts lie in the tails, where more draws are needed than there is mass.
    return fit._replace(shares=0.7 * fit.shares + 0.3 / count)


def _on_all_scales(function: LogFunction, count: int, rng: np.random.Generator) -> Floats:
    """Points spread evenly, and points whose distances from a wall or from 0 are of any order."""
    (lo, hi), shape = function.box.T, (count, function.dimension)
    is_finite = np.isfinite(function.widths)
    # Half of the points have one order for all axes.
    orders = np.where(rng.random((count, 1)) < 0.5, rng.random((count, 1)), rng.random(shape))
    signs, spread = rng.choice([-1, 1], shape), np.tan(2.6 * (orders - 0.5))
    distances = np.where(is_finite, function.widths * 1e-9 ** (orders**2), 10 ** (0.5 + 2 * spread))
    walls = np.where(signs > 0, lo, hi)
    origins = np.where(np.isfinite(walls) & (rng.random(shape) < 0.5), walls, np.clip(0, lo, hi))
    points = origins + signs * distances * rng.random(shape)
    points = np.where((points < lo) | (points > hi), 2 * origins - points, points)
    evenly = np.where(is_finite, lo, 0) + np.where(is_finite, function.widths, 0) * rng.random(
        shape
    )
    is_even = is_finite & ((rng.random((count, 1)) < 0.5) | (points < lo) | (points > hi))
    return np.clip(np.where(is_even | function.is_periodic, evenly, points), lo, hi)
