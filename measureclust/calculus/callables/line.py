"""A function on the line, sampled on all scales until its mass and its turns are resolved."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._core.arrays import Floats, Indices, Mask
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput
from ..line.sampling import Envelope
from .brackets import borders, extrema
from .function import LogFunction, NothingSeen

# Even nodes over a range, and 1/64 as many in each octave of the distance from an end or from 0.
_NODES, _FIRST_NODES = 8192, 128
_OCTAVES, _FEW_OCTAVES, _MOST_OCTAVES = 40, 12, 330
_PRECISION = 1e-11
_NEW_NODES_FOR_EACH = 16
# This far below the level of half the mass, in the logarithm, values may be all rounding.
_FAINT = 30.0
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_BOOLE_LESS_SIMPSON = _BOOLE - np.array([1, 4, 2, 4, 1]) / 12
_GAUSS = np.polynomial.legendre.leggauss(5)
# Even steps could fall in step with the rounding. Each five have unit weights that cancel cubics.
_UNEVEN = (np.arange(13) + np.sqrt(np.arange(13) + 0.3) * 7 % 0.6) / 12.6
_FOURTH_DIFFERENCES = np.linalg.svd(sliding_window_view(_UNEVEN, 5)[..., None] ** np.arange(4)).U[
    ..., 4
]


class LineScan:
    """Nodes ``x`` with the logarithms ``y``, between which f is monotone and easy to integrate.

    Masses are in units of ``exp(unit)``.
    """

    def __init__(self, function: LogFunction) -> None:
        self.function = function
        self.lo, self.hi = function.box[0].tolist()
        self.x = self.y = np.empty(0)
        # A known mass tells when few nodes are enough, and some of SciPy's densities are slow.
        counts = [_FIRST_NODES, 8 * _FIRST_NODES] if function.hints.is_normalised else []
        for count in [*counts, _NODES]:
            self._cover(count)
            self._integrate(count)
            if not counts or abs(self.log_mass) < 1e-5:
                break

    @property
    def log_mass(self) -> float:
        """The logarithm of the whole mass."""
        return self.unit + float(np.log(self._masses.sum() + self._tails.sum()))

    def logs(self, x: Floats) -> Floats:
        """The logarithm at places of any shape. Beyond an end, the end stands in."""
        return self.function(np.clip(x, self.lo, self.hi)[..., None])

    def mass(self, lo: float, hi: float) -> Floats:
        """The mass of an interval, and an estimate of its error."""
        tails = self._tails @ [lo <= self._edges[0], hi >= self._edges[-1]]
        lo, hi = np.clip([lo, hi], self._edges[0], self._edges[-1])
        first, last = (
            np.searchsorted(self._edges, lo),
            np.searchsorted(self._edges, hi, "right") - 1,
        )
        ends = np.array([[lo, min(self._edges[first], hi)], [max(self._edges[last], lo), hi]])
        ends = ends[: 1 + (first <= last)]
        radii = np.diff(ends) / 2
        stubs = radii * np.exp(self.logs(ends[:, :1] + radii * (1 + _GAUSS[0])) - self.unit)
        mass = tails + self._masses[first:last].sum() + (stubs @ _GAUSS[1]).sum()
        return np.array([mass, self._errors[first:last].sum() + tails / 100 + _PRECISION * mass])

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Independent points. What lies beyond the outermost nodes is put on them."""
        shares = np.array([self._tails[0], self._masses.sum(), self._tails[1]])
        choices = self.x[0], self._envelope.sample(n, rng), self.x[-1]
        return np.choose(rng.choice(3, n, p=shares / shares.sum()), choices)

    def knots(self) -> list[tuple[float, float]]:
        """Places and levels, from end to end, between which f is constant or strictly monotone."""
        x, y = (own[self._trusted()] for own in (self.x, self.y))
        turns = self._turns(x, y)
        signs = 1 - 2 * (np.arange(len(turns)) % 2)
        walls = np.r_[self._finite(0), x, self._finite(1)]
        places, levels = extrema(self.logs, walls[turns], x[turns], walls[turns + 2], signs)
        # Each end is a valley, unless a peak takes its place.
        places = np.r_[walls[0], places, walls[-1]]
        ends = np.where(np.isfinite([self.lo, self.hi]), y[[0, -1]], -np.inf)
        levels = np.r_[ends[0], levels, ends[1]]
        own = np.r_[0 : len(places) - 1, 1 : len(places)]
        beside = np.r_[1 : len(places), 0 : len(places) - 1]
        right, left = np.split(self._flat_until(places[own], levels[own], places[beside]), 2)
        left, right = np.r_[self.lo, left], np.r_[right, self.hi]
        right[0] = self.lo if right[0] <= walls[1] else min(right[0], left[1])
        left[-1] = self.hi if left[-1] >= walls[-2] else max(left[-1], right[-2])
        # Rounding alone makes a smooth turn flat for a little way.
        room = np.minimum(np.diff(places)[:-1], np.diff(places)[1:])
        with np.errstate(invalid="ignore"):
            is_point = (right - left)[1:-1] < 1e-4 * room * np.isfinite(levels[1:-1])
        points = 1 + np.flatnonzero(is_point)
        left[points] = right[points] = (left[points] + right[points]) / 2
        knots = np.maximum.accumulate(np.column_stack([left, right]).ravel())
        return list(zip(knots.tolist(), np.repeat(levels, 2).tolist(), strict=True))

    def border(self, inside: float, outside: float, level: float) -> float:
        """Where f falls to a level, on a monotone stretch."""
        ends = np.clip([inside, outside], self._finite(0), self._finite(1))
        floor = level + self.function.tie(level)
        nodes = np.flatnonzero((self.x > ends.min()) & (self.x < ends.max()))
        nodes = nodes[:: 1 if inside < outside else -1]
        places, first = np.r_[ends[0], self.x[nodes], ends[1]], np.append(self.y[nodes] > floor, 0)
        bracket = places[first.argmin() + np.array([[0], [1]])]
        return borders(lambda x: self.logs(x) > floor, *bracket)[1].item()

    def _finite(self, side: int) -> float:
        end = (self.lo, self.hi)[side]
        return end if np.isfinite(end) else self.x[-side]

    def _flat_until(self, places: Floats, levels: Floats, limits: Floats) -> Floats:
        """How far f keeps its level from some places on, towards some limits."""
        ties = self.function.tie(levels)[:, None]

        def is_level(x: Floats) -> Mask:
            logs = self.logs(x)
            return (logs >= levels[:, None] - ties) & (logs <= levels[:, None] + ties)

        # The nodes narrow each bracket first, since it may span many scales.
        places, limits = places.copy(), limits.copy()
        for row, (level, tie) in enumerate(zip(levels, ties[:, 0], strict=True)):
            lo, hi = np.searchsorted(self.x, np.sort([places[row], limits[row]]))
            way = 1 if places[row] < limits[row] else -1
            x, y = self.x[lo:hi][::way], self.y[lo:hi][::way]
            flat = np.append((y >= level - tie) & (y <= level + tie), False).argmin()
            places[row], limits[row] = np.r_[places[row], x, limits[row]][flat : flat + 2]
        return borders(is_level, places, limits)[0]

    def _add(self, x: Floats, y: Floats | None = None) -> None:
        if y is None:
            x = np.setdiff1d(x[(x > self.lo) & (x < self.hi)], self.x)
            y = self.logs(x)
        self.x, order = np.unique(np.append(self.x, x), return_index=True)
        self.y = np.append(self.y, y)[order]

    @cached_property
    def _anchors(self) -> tuple[Floats, float]:
        """The places around which detail may be fine, and the length from which scales count."""
        starts, ends = self.function.starts[:, 0], self.function.box[0]
        places = np.append(ends[np.isfinite(ends)], np.clip(0, self.lo, self.hi))
        if self.function.hints.is_normalised:
            low, middle, high = np.quantile(starts, [0.25, 0.5, 0.75])
            return np.append(ends[np.isfinite(ends)], middle), high - low or 1.0
        return np.unique(places), self.hi - self.lo if np.isfinite(ends).all() else 1.0

    def _cover(self, count: int) -> None:
        """Even nodes, ladders of scales that go on while there is mass, and nodes around peaks."""
        (anchors, length), starts = self._anchors, self.function.starts[:, 0]
        evenly = (np.arange(count) + 0.382) / count
        for span in self.function.box[0], starts:
            if len(span) and np.isfinite(span).all():
                self._add(np.append(span, span.min() + np.ptp(span) * evenly))
        reach = _OCTAVES if count == _NODES else _FEW_OCTAVES
        rungs = length * 2 ** np.arange(-reach, reach, 64 / count)
        self._add(np.add.outer(anchors, np.append(-rungs, rungs)).ravel())
        for octave in range(reach, _MOST_OCTAVES, 6):
            rungs, shares = octave + np.arange(0, 6, 0.5), self._shares()
            for anchor in anchors:
                by_distance = abs(self.x - anchor).argsort()
                for way, outermost in (-1, by_distance[:4]), (1, [0, -1]):
                    if not shares[outermost].max() < 1e-12:
                        offsets = length * 2 ** (way * rungs)
                        further = anchor + np.append(-offsets, offsets)
                        self._add(further[abs(further - anchor) > 64 * np.spacing(abs(anchor))])
                        shares = self._shares()
                        break
        if self.y.max() == -np.inf:
            raise NothingSeen
        peaks = self._turns(self.x, self.y)[::2]
        peaks = peaks[(peaks > 0) & (peaks < len(self.x) - 1)]
        peaks = peaks[self.y[peaks] > np.minimum(self.y[peaks - 1], self.y[peaks + 1]) + 0.01]
        lo, hi = self.x[peaks - 1], self.x[peaks + 1]
        places, levels = extrema(self.logs, lo, self.x[peaks], hi, np.array(1))
        for place, level, width in zip(places, levels, hi - lo, strict=True):
            rungs = width * 2 ** -np.arange(0, 40 if level == np.inf else 24, 0.5)
            self._add(place + np.r_[-rungs, rungs, [0] * int(level < np.inf)])
        bulk = self.x[np.searchsorted(self._shares().cumsum(), [1e-3, 1 - 1e-3])]
        self._add(bulk.mean() + 2 * np.ptp(bulk) * (evenly - 0.5))

    def _shares(self) -> Floats:
        """Each node's rough share of the mass. NaN while none has been seen."""
        with np.errstate(invalid="ignore"):
            logs = self.y + np.log(np.gradient(self.x))
            shares = np.exp(logs - logs.max())
        return shares / shares.sum()

    def _integrate(self, count: int) -> None:
        """Boole's rule on cells, which are halved until it is precise for each basin's mass."""
        self.unit = float((self.y + np.log(np.gradient(self.x))).max())
        valleys = self.x[self._turns(self.x, self.y)[1::2]]
        rough = np.exp(self.y - self.unit) * np.gradient(self.x)
        allowed = _PRECISION * _NODES / count * np.bincount(valleys.searchsorted(self.x), rough)
        self._tails = np.array([self._tail(0), self._tail(1)])
        x = np.column_stack([self.x[:-1], (self.x[:-1] + self.x[1:]) / 2, self.x[1:]])
        y = np.column_stack([self.y[:-1], self.logs(x[:, 1]), self.y[1:]])
        budget, done, seen = _NEW_NODES_FOR_EACH * max(count, len(x) // 4), list[Floats](), []
        while len(x):
            quarters = (x[:, :-1] + x[:, 1:]) / 2
            x = np.insert(x, [1, 2], quarters, 1)
            y = np.insert(y, [1, 2], self.logs(quarters), 1)
            terms = np.exp(np.minimum(y - self.unit, 600)) * (x[:, 4:] - x[:, :1])
            errors = 15 * abs(terms @ _BOOLE_LESS_SIMPSON)
            is_open = errors > 15 * allowed[valleys.searchsorted(x[:, 0])]
            is_open &= (x[:, 4] - x[:, 0] > 64 * np.spacing(abs(x[:, 0]))) & (len(done) < 60)
            # Noise keeps many cells open, and must leave the rest of the budget to the worst.
            is_open[np.argsort(-errors * is_open)[budget // 8 :]] = False
            budget -= 2 * int(is_open.sum())
            done.append(np.column_stack([x[:, 0], terms @ _BOOLE, errors])[~is_open])
            seen.append(np.column_stack([x.ravel(), y.ravel()]))
            x, y = (np.vstack([own[is_open, :3], own[is_open, 2:]]) for own in (x, y))
        cells = np.vstack(done)
        starts, self._masses, self._errors = cells[cells[:, 0].argsort()].T
        self._edges = np.append(starts, self.x[-1])
        self._add(*np.vstack(seen).T)

    def _tail(self, side: int) -> float:
        """The mass beyond the outermost node, if f goes on as a power of the distance."""
        end, x, y = (self.lo, self.hi)[side], self.x[-side], self.y[-side]
        origin, way = (end, 1) if np.isfinite(end) else (self._anchors[0][-1], -1)
        mass = np.exp(y - self.unit) * abs(x - origin)
        if mass < 1e-30:
            return 0.0
        inner = np.clip(origin + (x - origin) * 16.0**way, self.x[0], self.x[-1])
        power = 1 + (self.logs(np.array(inner)) - y) / np.log((inner - origin) / (x - origin))
        if way * power > 1e-3:
            return float(mass / abs(power))
        if mass < 1e-9 or self.function.hints.is_normalised:
            return 0.0
        raise InvalidInput(f"the density's mass is infinite, or beyond resolving, near x0 = {end}")

    def _trusted(self) -> Mask:
        """All nodes but those so near an anchor that they may see rounding: (1 - cos x)/x²."""
        (anchors, length), shares = self._anchors, self._shares()
        trusted = np.ones(len(self.x), bool)
        for anchor in anchors:
            near = abs(self.x - anchor).argsort()
            is_near = abs(self.x[near] - anchor) < 1e-6 * length
            trusted[near[is_near & (shares[near].cumsum() < 1e-6)]] = False
        return trusted

    def _turns(self, x: Floats, y: Floats) -> Indices:
        """The nodes of a peak, a valley and so on to a last peak, without those made by noise."""
        padded = np.r_[-np.inf, y, -np.inf]
        steps = np.flatnonzero(padded[1:] != padded[:-1])
        rises = padded[steps + 1] > padded[steps]
        changes = np.flatnonzero(rises[1:] != rises[:-1])
        nodes = (steps[changes] + steps[changes + 1] - 1) // 2
        levels = np.r_[-np.inf, y[nodes], -np.inf].tolist()
        ties = np.zeros(len(levels))
        ties[1:-1:2] = self.function.tie(y[nodes[::2]])
        kept = _without_wiggles(levels, ties, range(len(levels)))
        if len(kept) > 3:
            ties[kept[1::2]] += self._noise(x, y, nodes[np.array(kept[1::2]) - 1])
            ties[1 + y[nodes].argmax()] = 0
            kept = _without_wiggles(levels, ties, kept)
        return nodes[np.array(kept[1:-1], int) - 1]

    def _noise(self, x: Floats, y: Floats, peaks: Indices) -> Floats:
        """How high a wiggle at each peak can be. A faint peak has to be smooth to count."""
        hints = self.function.hints
        middle = np.quantile(self.y, 0.5, weights=self._shares(), method="inverted_cdf")
        is_faint = (y[peaks] < middle - _FAINT) & (hints.is_normalised or not hints.log)
        lo, hi = (x[np.clip(peaks + way, 0, len(x) - 1)] - x[peaks] for way in (-1, 1))
        offsets = (lo + np.outer(_UNEVEN, hi - lo)).T / np.where(is_faint, 1, 8)[:, None]
        logs = self.logs(x[peaks, None] + offsets)
        with np.errstate(invalid="ignore"):
            rough = abs((sliding_window_view(logs, 5, axis=1) * _FOURTH_DIFFERENCES).sum(axis=2))
        typical = np.median(np.nan_to_num(rough, posinf=0), axis=1)
        # Among thousands of wiggles some look smooth by chance, but not their neighbours too.
        typical = sliding_window_view(np.pad(typical, 2), 5).max(axis=1)
        if hints.is_normalised:  # Far beyond its quantiles, a pdf may be the error of a quadrature.
            rough[
                (x[peaks] < self.function.starts.min()) | (x[peaks] > self.function.starts.max())
            ] = np.inf
        return 30 * np.where(is_faint, np.where(rough < np.inf, rough, np.inf).max(axis=1), typical)

    @cached_property
    def _envelope(self) -> Envelope:
        values = np.exp(self.y - self.unit)
        lower, upper = np.sort([values[:-1], values[1:]], axis=0)
        cells = np.array([self.x[:-1], self.x[1:], lower, upper])
        return Envelope(cells, lambda x: np.exp(self.logs(x) - self.unit))


def _without_wiggles(levels: list[float], ties: Floats, turns: range | list[int]) -> list[int]:
    """Rainflow counting: drop each two turns that lie within their neighbours and within a tie."""
    kept: list[int] = []
    for turn in turns:
        kept.append(turn)
        while len(kept) > 3:
            a, b, c, d = (levels[own] for own in kept[-4:])
            is_within = min(a, d) <= min(b, c) and max(b, c) <= max(a, d)
            if not (is_within and abs(b - c) <= max(ties[kept[-3]], ties[kept[-2]])):
                break
            del kept[-3:-1]
    return kept
