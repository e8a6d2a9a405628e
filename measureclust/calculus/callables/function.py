"""A user's function as a logarithm that can be asked anywhere in its box."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ..._core.arrays import Floats, Mask
from ..._core.caches import cached_property
from ..._core.errors import InvalidInput

Level = TypeVar("Level", float, Floats)

MOST_DIMENSIONS = 10
_CHUNK = 2**15
# Values this far below zero, relative to the largest, are rounding errors.
_ROUNDING = 1e-12
# Where f has fallen by this much in the logarithm, its formula may break down unpunished.
_FADED = 40.0
_BY_THE_WALL = 1e-6
_BISECTIONS = 24


class Hints(NamedTuple):
    """What is known of a function besides its values."""

    log: bool = False
    periodic: tuple[int, ...] = ()
    starts: Floats | None = None
    #: Whether it is a probability density, against which the search can check itself.
    is_normalised: bool = False
    #: The constant to take off the logarithm, once it has been chosen.
    offset: float | None = None
    #: Whether all its level sets are known to be connected.
    is_unimodal: bool = False


class LogFunction:
    """log f on a ``(d, 2)`` box, which may be infinite. Bad values are refused with their place."""

    def __init__(self, function: Callable[[Floats], Floats], box: Floats, hints: Hints) -> None:
        self._function, self.box, self.hints = function, box, hints
        self.dimension, self.widths = len(box), box[:, 1] - box[:, 0]
        self.is_periodic: Mask = np.isin(np.arange(len(box)), hints.periodic)
        self.starts = np.empty((0, len(box))) if hints.starts is None else hints.starts

    def __call__(self, points: Floats) -> Floats:
        """The logarithm at points of shape ``(..., d)`` in the box."""
        flat = points.reshape(-1, self.dimension)
        logs = self._logs(flat)
        if len(bad := np.flatnonzero(~(logs < np.inf))):
            logs[bad] = self._repaired(flat[bad])
        return logs.reshape(points.shape[:-1])

    def anywhere(self, points: Floats) -> Floats:
        """The logarithm at ``(n, d)`` points, which is -inf outside the box."""
        points = self.wrapped(points)
        inside = ((points >= self.box[:, 0]) & (points <= self.box[:, 1])).all(axis=1)
        logs = np.full(len(points), -np.inf)
        logs[inside] = self(points[inside])
        return logs

    def wrapped(self, points: Floats) -> Floats:
        """The same points, within the bounds of the periodic axes."""
        if not self.hints.periodic:
            return points
        points, (lo, hi) = points.copy(), self.box[self.is_periodic].T
        points[..., self.is_periodic] = lo + (points[..., self.is_periodic] - lo) % (hi - lo)
        return points

    def tie(self, level: Level) -> Level:
        """The greatest difference from a level that is put down to rounding."""
        return 1e-12 + 16 * self.rounding * (1 + np.where(np.isfinite(level), abs(level), 0))  # type: ignore[return-value]

    @cached_property
    def rounding(self) -> float:
        """The relative error of a value. JAX and PyTorch compute in single precision."""
        values = np.unique(self._probes[1][np.isfinite(self._probes[1])])
        with np.errstate(over="ignore"):
            is_single = len(values) > 8 and (values.astype(np.float32) == values).all()
        return float(np.finfo(np.float32 if is_single else np.float64).eps)

    @cached_property
    def glimpse(self) -> Floats:
        """The logarithm at some fixed points."""
        return self(probes(self.box, 1024))

    def place(self, point: Floats) -> str:
        """A point in words."""
        return ", ".join(f"x{axis} = {value:.9g}" for axis, value in enumerate(point))

    @cached_property
    def _probes(self) -> tuple[Floats, Floats]:
        points = np.vstack([self.starts[:: len(self.starts) // 64 + 1], probes(self.box, 64)])
        return points, self._function(points)

    def _logs(self, points: Floats) -> Floats:
        chunks = [self._function(points[i : i + _CHUNK]) for i in range(0, len(points), _CHUNK)]
        values = np.concatenate([np.empty(0), *chunks])
        if self.hints.log:
            return values
        if (values < 0).any():
            seen, worst = np.append(values, self._probes[1]), np.nanargmin(values)
            if values[worst] < -_ROUNDING * seen.max(where=np.isfinite(seen), initial=0):
                raise InvalidInput(
                    f"the density must not be negative, but is {values[worst]:.6g} at "
                    f"{self.place(points[worst])}; if f gives its logarithm, pass log=True"
                )
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(values, 0))

    def _repaired(self, points: Floats) -> Floats:
        """Step aside from single points such as 0/0, and excuse overflows in faded tails."""
        lo, hi = self.box.T
        inward = np.where(points - lo < hi - points, 1, -1) * np.sqrt(np.arange(len(lo)) + 2)
        logs = self._logs(points + inward * np.maximum(4 * np.spacing(abs(points)), 1e-100))
        bad = np.flatnonzero(~(logs < np.inf))
        lengths = np.where(np.isfinite(self.widths), self.widths, 1 + abs(points[bad]))
        aside = self._logs(points[bad] + inward[bad] * 1e-13 * lengths)
        logs[bad], bad = aside, bad[~(aside < np.inf)]
        if len(bad) and not (is_excused := self._have_faded(points[bad])).all():
            wrong = bad[~is_excused]
            worst = wrong[abs(np.log(abs(points[wrong]) + 1e-300)).max(axis=1).argmin()]
            raise InvalidInput(
                f"the density must be a finite real number, but is {logs[worst]} at "
                f"{self.place(points[worst])}"
            )
        logs[bad] = -np.inf
        return logs

    def _have_faded(self, points: Floats) -> Mask:
        """Whether f dies away on the way to points that lie towards infinity or by a wall."""
        seen, logs = self._probes[0], self._logs(self._probes[0])
        logs[~(logs < np.inf)] = -np.inf
        top, gaps = seen[logs.argmax()], abs(points[:, :, None] - self.box).min(axis=2)
        is_remote = (gaps <= _BY_THE_WALL * self.widths).any(axis=1)
        # The odds between the two ends are bisected, which is fine near either.
        odds, last = np.zeros((len(points), 1)), np.full(len(points), logs.max())
        for stride in 64 * 0.5 ** np.arange(_BISECTIONS):
            between = top / (1 + np.exp(odds)) + points / (1 + np.exp(-odds))
            found = self._logs(np.clip(between, *self.box.T))
            last = np.where(found < np.inf, found, last)
            odds += np.where(found < np.inf, stride, -stride)[:, None]
        return is_remote & (last < logs.max() - _FADED)


def window(box: Floats) -> Floats:
    """The box, with a moderate end in the place of each infinite one."""
    lo, hi = box.T
    return np.column_stack(
        [
            np.where(np.isfinite(lo), lo, np.minimum(hi, 0) - 4),
            np.where(np.isfinite(hi), hi, np.maximum(lo, 0) + 4),
        ]
    )


def probes(box: Floats, count: int) -> Floats:
    """Fixed random points in the `window` of a box."""
    lo, hi = window(box).T
    return np.random.default_rng(0).uniform(lo, hi, (count, len(box)))


class NothingSeen(InvalidInput):
    """No positive value of a function was found."""

    def __str__(self) -> str:
        return (
            "the density is zero, or underflows, wherever it was looked at, so it has no mass; "
            "give its logarithm with log=True, or starts at which it is positive"
        )
