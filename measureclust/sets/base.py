"""What every set, and every region of a cluster, can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Floats, Mask, Seed
from .._core.caches import cached_property
from .._core.errors import InvalidInput, Undecided
from .._core.types import Coordinates, Data, Number
from .._core.validation import MOST_ROWS, MOST_VALUES, as_count, as_generator, as_points
from ..numbers.coordinates import FARTHEST, compare, to_float

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from shapely import Geometry

_LARGEST_BATCH = 2**20
_MOST_MISSES = 2**25


class Immutable:
    """Refuses changes. A constructor writes to ``vars(self)``, as `cached_property` does."""

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    __delattr__ = __setattr__


class Set(ABC):
    """A non-empty, immutable subset of R^d.

    A subclass gives `dimension`, `bounds`, `volume`, `_contains` and, in the plane, `to_shapely`.
    """

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The dimension d of the surrounding space."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[Any, Any]:
        """``(lo, hi)``: numbers on the line, and otherwise the corners of the bounding box."""

    @property
    @abstractmethod
    def volume(self) -> Number:
        """The Lebesgue measure in R^d: a SymPy number where it is exact."""

    @abstractmethod
    def _contains(self, points: Floats) -> Mask: ...

    def contains(self, points: Data) -> Mask:
        """For ``(n, d)`` points, whether each lies in the set, in floating point."""
        return self._contains(as_points(points, "points", dimension=self.dimension))

    def __contains__(self, point: Any) -> bool:
        held = self.contains(point)
        if len(held) != 1:
            raise InvalidInput(f"`in` takes one point, not {len(held)}; use contains(points)")
        return bool(held[0])

    def to_shapely(self) -> Geometry:
        """A set in the plane as a shapely geometry. Curved boundaries become polygons."""
        raise InvalidInput(f"to_shapely needs a set in the plane, not one in R^{self.dimension}")

    @property
    def parts(self) -> tuple[Set, ...]:
        """The sets of which this is the union. None of them is itself a union."""
        return (self,)

    @property
    def pieces(self) -> tuple[Set, ...]:
        """The balls and boxes of a region that consists of them; any other part is one piece."""
        return (self,)

    @property
    def hausdorff_dimension(self) -> int:
        """0 for points, 1 for curves, and d for a set with interior."""
        return self.dimension

    @property
    def content(self) -> Number:
        """The Hausdorff measure in the set's own dimension: a count, a length or the volume."""
        return self.volume

    @property
    def is_exact(self) -> bool:
        """Whether the set was given without any float."""
        return False

    @cached_property
    def float_bounds(self) -> tuple[float, ...]:
        """The d lower and then the d upper bounds, as floats."""
        lo, hi = self.bounds
        return tuple(map(to_float, map(_scalar, (lo, hi) if self.dimension == 1 else (*lo, *hi))))

    def sample(self, n: int, rng: Seed = None) -> Floats:
        """``n`` independent uniform points, of shape ``(n, d)``."""
        require_bounded(self)
        count = as_count(n, "n", most=min(MOST_ROWS, MOST_VALUES // self.dimension))
        return self._sample(count, as_generator(rng))

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        lo, hi = np.reshape(self.float_bounds, (2, -1))
        return by_rejection(
            n, lambda count: rng.uniform(lo, hi, (count, len(lo))), self._contains, len(lo)
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a set on the line or in the plane, and return the Matplotlib axes."""
        from ..plot.steps import draw_set

        return draw_set(self, ax)

    def __or__(self, other: Set) -> Set:
        return joined(self, other) if isinstance(other, Set) else NotImplemented


class Shape(Immutable, Set):
    """A set given by a few numbers. Shapes of one type are equal if their numbers are."""

    @property
    @abstractmethod
    def _numbers(self) -> Coordinates: ...

    @cached_property
    def _rounded(self) -> Any:
        """The numbers as floats, in a form that can be hashed."""
        return tuple(map(to_float, self._numbers))

    def __hash__(self) -> int:
        return hash(self._rounded)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Shape):
            return NotImplemented
        return self is other or (
            type(self) is type(other)
            and self._rounded == other._rounded
            and not any(map(compare, self._numbers, other._numbers))
        )


@singledispatch
def joined(first: Set, *others: Set) -> Set:
    """``first | ...``. Sets need their union, and it needs them: `union` registers the work."""
    raise NotImplementedError


def require_bounded(A: Set) -> None:
    """Refuse a set that can carry no uniform distribution."""
    for part in A.parts:
        if (farthest := max(map(abs, part.float_bounds))) > 4 * FARTHEST:
            fault = "is unbounded" if farthest == np.inf else f"reaches beyond {FARTHEST}"
            raise InvalidInput(f"{part!r} {fault}, so it has no uniform measure")


def _scalar(value: Number) -> Number:
    return value.item() if isinstance(value, np.generic) else value


def by_rejection(
    n: int, propose: Callable[[int], Floats], accept: Callable[[Floats], Mask], dimension: int
) -> Floats:
    """The first ``n`` points from batches ``propose(count)`` that ``accept(points)`` keeps."""
    kept, found, tried = [np.empty((0, dimension))], 0, 0
    while found < n:
        if tried > _MOST_MISSES and not found:
            raise Undecided(f"none of {tried:,} trial points fell into the set")
        count = min(int(1.1 * (n - found) * (tried + 1) / (found + 1)) + 16, _LARGEST_BATCH)
        points = propose(count)
        kept.append(points[accept(points)])
        found, tried = found + len(kept[-1]), tried + count
    return np.concatenate(kept)[:n]


def by_mixing(
    n: int, masses: Floats, draw: Callable[[int, int], Floats], rng: np.random.Generator
) -> Floats:
    """``n`` points in random order, of which ``draw(i, count)`` gives the share of each mass."""
    counts = rng.multinomial(n, masses / masses.sum()).tolist()
    draws = [draw(i, count) for i, count in enumerate(counts) if count] or [draw(0, 0)]
    return np.concatenate(draws)[rng.permutation(n)]
