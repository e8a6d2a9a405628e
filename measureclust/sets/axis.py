"""Where the cells of an array lie along one axis."""

from __future__ import annotations

import datetime
import math
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, Floats, Indices, Mask
from .._core.errors import InvalidInput
from .._core.validation import finite_floats

_ROUNDING = 4 * math.ulp(1.0)
_SECOND = np.timedelta64(1, "s")
# However coarse the type of its coordinates, an even axis is off by less than this share of a cell.
_MOST_UNEVEN = 0.01


@dataclass(frozen=True, eq=False)
class Axis:
    """Closed cells in a row, from ``origin`` on. A cell's centre is at its index + 1/2."""

    count: int
    origin: float
    #: The mean step from a cell to the next. It is negative if the axis falls.
    step: float
    periodic: bool = False
    is_even: bool = True
    #: The borders and the centres, if they were given or found from the other.
    edges: Floats | None = None
    given_centres: Floats | None = None
    #: On an axis of times, the first one as an array. Places are the seconds since then.
    epoch: Array | None = None

    @classmethod
    def even(cls, count: int, origin: float, step: float, name: str) -> Axis:
        """Cell ``i`` reaches from ``origin + i * step`` to the start of the next."""
        if not math.ulp(max(abs(origin), abs(origin + count * step))) <= abs(step):
            raise InvalidInput(
                f"floats cannot tell apart {count:,} cells of spacing {step} from the origin "
                f"{origin} on {name}; use other units"
            )
        return cls(count, origin, step)

    @classmethod
    def between(cls, edges: Array, name: str) -> Axis:
        """Cells with these borders."""
        places, epoch = _monotone(edges, name)
        step, is_even = _step_of(places, edges.dtype)
        return cls(len(places) - 1, float(places[0]), step, False, is_even, places, None, epoch)

    @classmethod
    def around(cls, centres: Array, name: str) -> Axis:
        """Cells that meet halfway between their centres. A lone one is 1 wide."""
        places, epoch = _monotone(centres, name)
        step, is_even = _step_of(places, centres.dtype) if len(places) > 1 else (1.0, True)
        first, last = (step, step) if is_even else np.diff(places)[[0, -1]]
        middles = places[:-1] / 2 + places[1:] / 2
        edges = np.concatenate([[places[0] - first / 2], middles, [places[-1] + last / 2]])
        step = step if is_even else float(edges[-1] - edges[0]) / len(places)
        return cls(len(places), float(edges[0]), step, False, is_even, edges, places, epoch)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Axis)
            and (self.count, self.periodic) == (other.count, other.periodic)
            and np.array_equal(self.epoch, other.epoch)  # type: ignore[arg-type]
            and np.array_equal(self.borders, other.borders)
        )

    def __hash__(self) -> int:
        return hash((self.count, self.origin))

    @property
    def borders(self) -> Floats:
        """The ``count + 1`` places at which cells begin or end."""
        return self.position(np.arange(self.count + 1)) if self.edges is None else self.edges

    @property
    def rounding(self) -> float:
        """The relative error of the borders: none for short binary fractions."""
        if self.edges is None:
            return rounding(self.step, self.origin)
        return _ROUNDING if (self.edges % 2.0**-20).any() else 0.0

    def widths(self, cells: slice = slice(None)) -> Floats:
        """The lengths of some cells, or one length for all."""
        if self.is_even:
            return np.array([abs(self.step)])
        return abs(self.borders[1:][cells] - self.borders[:-1][cells])

    def centres(self, cells: Indices) -> Floats:
        """The places that stand for some cells."""
        given = self.given_centres
        return self.position(cells + 0.5) if given is None else given[cells]

    def position(self, index: Array) -> Floats:
        """The places at fractional indices from 0 to ``count``."""
        if self.edges is None:
            return self.origin + index * self.step
        cell = np.clip(index.astype(np.int64), 0, self.count - 1)
        start, stop = self.edges[cell], self.edges[cell + 1]
        return np.where(index == self.count, stop, start + (index - cell) * (stop - start))

    def find(self, places: Floats) -> tuple[Indices, Mask]:
        """Each place's cell, which may not exist, and whether it lies in the one before too."""
        slack = self.rounding * np.maximum(abs(places), abs(self.origin))
        with np.errstate(over="ignore"):
            index = np.clip((places - self.origin) / self.step, -(2.0**62), 2.0**62)
        if self.edges is None:
            nearest = np.rint(index)
            on_border = abs(self.position(nearest) - places) <= slack
            return np.where(on_border, nearest, np.floor(index)).astype(np.int64), on_border
        if self.periodic:
            places = places - np.floor(index / self.count) * (self.count * self.step)
        sign = math.copysign(1, self.step)
        cells = np.searchsorted(sign * self.edges, sign * places + slack, "right") - 1
        return cells, abs(self.edges[np.maximum(cells, 0)] - places) <= slack

    def as_given(self, places: Floats) -> Array:
        """Places as times, if this is an axis of times. NaN becomes NaT, or None in a calendar."""
        if self.epoch is None:
            return places
        if self.epoch.dtype == object:
            known, times = ~np.isnan(places), np.full(places.shape, None)
            times[known] = self.epoch + [datetime.timedelta(seconds=s) for s in places[known]]
            return times
        # The finest unit that the seconds hold, so that a cell's time comes back as it was given.
        span = max(abs(self.borders[[0, -1]]))
        unit, parts = ("ns", 1e9) if span < 1e6 else ("us", 1e6) if span < 1e9 else ("ms", 1e3)
        return self.epoch + np.rint(places * parts).astype(f"m8[{unit}]")

    def as_places(self, values: Array, name: str) -> Array:
        """The reverse of `as_given`. Numbers stay as they are."""
        if self.epoch is None or not _are_times(values):
            return values
        return _seconds(values, self.epoch, name)


def rounding(*numbers: float) -> float:
    """The relative error of multiples of these numbers: none for short binary fractions."""
    return 0.0 if all(x.as_integer_ratio()[1] <= 2**20 for x in numbers) else _ROUNDING


def _are_times(values: Array) -> bool:
    """Dates and durations of NumPy, pandas, Python or cftime."""
    first = values.flat[0] if values.size else None
    kinds = np.datetime64, np.timedelta64, datetime.timedelta
    return isinstance(first, kinds) or hasattr(first, "timetuple")


def _seconds(times: Array, epoch: Array, name: str) -> Floats:
    try:
        if epoch.dtype == object:
            return np.array([span.total_seconds() for span in times.astype(object) - epoch])
        times = times.astype(f"{epoch.dtype.kind}8") if times.dtype == object else times
        return (times - epoch) / _SECOND
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{name} must be times like {epoch[0]}: {error}") from None


def _monotone(values: Array, name: str) -> tuple[Floats, Array | None]:
    """Coordinates as floats of their own, and their epoch if they are times."""
    if values.dtype in ("M8[Y]", "M8[M]"):  # Years and months have no length in seconds.
        values = values.astype("M8[D]")
    epoch = values[:1].copy() if _are_times(values) else None
    if epoch is None and values.dtype.kind not in "iuf":
        raise InvalidInput(
            f"{name} must be numbers or times, not {values.tolist()[0]!r}; "
            "with spacing=1, a Grid only counts its cells"
        )
    places = finite_floats(values if epoch is None else _seconds(values, epoch, name), name).copy()
    signs = np.sign(np.diff(places))
    for turn in np.flatnonzero((signs == 0) | (signs != signs[:1]))[:1]:
        if values[turn] != values[turn + 1] and not signs[turn]:
            raise InvalidInput(f"floats cannot tell apart {name} near {values[turn]}; shift them")
        raise InvalidInput(
            f"{name} must rise or fall throughout, but go from {values[turn]} to "
            f"{values[turn + 1]} at index {turn}"
        )
    return places, epoch


def _step_of(places: Floats, dtype: np.dtype[np.generic]) -> tuple[float, bool]:
    """The mean step and whether it holds throughout, up to rounding. If so, its shortest form."""
    counts = np.arange(len(places))
    step = float(places[-1] - places[0]) / (len(places) - 1)
    error = np.finfo(dtype.str if dtype.kind == "f" else "f8").eps * abs(places).max()
    # np.arange repeats the rounding of its first step.
    error = min(2 * float(error), _MOST_UNEVEN * abs(step)) + 1e-9 * abs(step)
    if abs(places[0] + counts * step - places).max() > error:
        return step, False
    forms = (float(f"{step:.{digits}g}") for digits in range(1, 18))
    return next(form for form in forms if abs(form - step) * counts[-1] <= error), True
