"""Finite unions of sets."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Floats, Mask
from .._core.caches import cached_property
from .._core.concatenation import Concatenation
from .._core.errors import InvalidInput
from .._core.geometries import geometries_of, is_geo_table, is_geometry
from .._core.types import Number
from ..numbers.coordinates import SLACK, by_value
from .base import Immutable, Set, Shape, by_mixing, by_rejection, joined
from .interval import Interval, merged
from .polygon import converted, not_a_set, of_geometries
from .search import holders

if TYPE_CHECKING:
    from shapely import Geometry

_MOST_SHOWN = 4


class Union(Immutable, Set):
    """A finite union, as made by ``A | B`` and `union`.

    Its `parts` are canonical: intervals and overlapping arcs are merged, repeats are dropped, and
    the order is that of their bounds. Other parts may overlap. Equal parts make equal unions.
    """

    _members: Concatenation
    _dimension: int

    def __init__(self, members: Concatenation, dimension: int) -> None:
        vars(self).update(_members=members, _dimension=dimension)

    @cached_property
    def parts(self) -> tuple[Set, ...]:
        parts = list(dict.fromkeys(self._members.items(repeats=False)))
        if self.dimension == 1:
            given = {as_interval(part): part for part in parts if isinstance(part, Shape)}
            pieces = [part if part.hausdorff_dimension else given[part] for part in merged(given)]
            return (*pieces, *(part for part in parts if not isinstance(part, Shape)))
        curves: list[Any] = [part for part in parts if hasattr(type(part), "stretch")]
        if len(curves) > 1:
            from .curve import overlapping

            parts = [part for part in parts if not hasattr(type(part), "stretch")]
            parts += [whole for whole, _ in overlapping(curves)]
        return tuple(sorted(parts, key=lambda part: (part.float_bounds, hash(part))))

    @property
    def pieces(self) -> tuple[Set, ...]:
        return tuple(piece for part in self.parts for piece in part.pieces)

    @property
    def dimension(self) -> int:
        return self._dimension

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        d, rounded = self.dimension, np.array([part.float_bounds for part in self.parts])
        corners, size = [], np.abs(rounded[np.isfinite(rounded)]).max(initial=0)
        for end, extreme in enumerate((min, max)):
            for axis in range(d):
                column = rounded[:, end * d + axis]
                far = column.max() if end else column.min()
                near = np.flatnonzero(np.isclose(column, far, 0, SLACK * size))
                ends = [self.parts[i].bounds[end] for i in near]
                corners.append(extreme((e if d == 1 else e[axis] for e in ends), key=by_value))
        return (corners[0], corners[1]) if d == 1 else (tuple(corners[:d]), tuple(corners[d:]))

    @cached_property
    def hausdorff_dimension(self) -> int:
        return max(part.hausdorff_dimension for part in self.parts)

    @cached_property
    def _main_parts(self) -> list[Set]:
        """The parts that carry the union's Hausdorff measure."""
        return [p for p in self.parts if p.hausdorff_dimension == self.hausdorff_dimension]

    @cached_property
    def volume(self) -> Number:
        if self.dimension == 1 or self.hausdorff_dimension < self.dimension:
            return sum(part.volume for part in self.parts)
        from .pairs import union_volume

        return union_volume(self)

    @property
    def content(self) -> Number:
        if self.hausdorff_dimension == self.dimension:
            return self.volume
        return sum(part.content for part in self._main_parts)

    @cached_property
    def is_exact(self) -> bool:
        return all(part.is_exact for part in self.parts)

    def _contains(self, points: Floats) -> Mask:

        return np.bincount(holders(self.parts, points)[0], minlength=len(points)) > 0

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:

        parts = self._main_parts
        contents = np.array([float(part.content) for part in parts])

        def propose(count: int) -> Floats:
            return by_mixing(count, contents, lambda i, k: parts[i]._sample(k, rng), rng)

        def accept(points: Floats) -> Mask:
            # A point in k parts is proposed k times too often.
            depth = np.bincount(holders(parts, points)[0], minlength=len(points))
            return rng.random(len(points)) * depth < 1

        return by_rejection(n, propose, accept, self.dimension)

    def to_shapely(self) -> Geometry:
        import shapely

        return shapely.union_all([part.to_shapely() for part in self.parts])

    def __eq__(self, other: object) -> bool:
        return set(self.parts) == set(other.parts) if isinstance(other, Set) else NotImplemented

    @cached_property
    def _hash(self) -> int:
        return hash(self.parts[0] if len(self.parts) == 1 else frozenset(self.parts))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return union, (self.parts,)

    def _listed(self, text: Callable[[Set], str]) -> str:
        shown = " | ".join(map(text, self.parts[:_MOST_SHOWN]))
        return shown + (f" | ... ({len(self.parts):,} parts)" * (len(self.parts) > _MOST_SHOWN))

    def __str__(self) -> str:
        return self._listed(str)

    def __repr__(self) -> str:
        return self._listed(repr)


def union(sets: Iterable[Set]) -> Set:
    """The union of many sets at once, as ``A | B | ...`` would give it.

    Parameters
    ----------
    sets
        Sets in one space, or shapely's polygons and points: single, multiple, or in GeoPandas.

    Returns
    -------
    Set
        In canonical form: intervals and overlapping arcs are merged, and repeats are dropped. If
        one part remains, it is that part.

    Examples
    --------
    >>> print(union([Interval(4, 5), Interval(0, 2), Interval(1, 3)]))
    [0, 3] | [4, 5]
    """
    members = as_sets(sets, "sets")
    whole = Union(Concatenation(*map(_members_of, members)), members[0].dimension)
    return whole if len(whole.parts) > 1 else whole.parts[0]


@joined.register(Set)
def _joined(*sets: Set) -> Set:
    """A union is extended in constant time, and made canonical on first use."""
    whole = Union(Concatenation(*map(_members_of, sets)), common_dimension(sets))
    is_extended = any(isinstance(member, Union) for member in sets)
    return whole if is_extended or len(whole.parts) > 1 else whole.parts[0]


def _members_of(member: Set) -> Set | Concatenation:
    return member._members if type(member) is Union else member


def common_dimension(sets: Iterable[Set]) -> int:
    """The dimension of the space in which all the sets lie."""
    least, *others = sorted({member.dimension for member in sets})
    if others:
        raise InvalidInput(f"sets in R^{least} and R^{others[0]} cannot be combined")
    return least


def as_set(value: object, name: str) -> Set:
    """A set as it is, or the union of any number of shapely's polygons and points."""
    if isinstance(value, Set):
        return value
    if (geometries := geometries_of(value, name)) is None:
        raise not_a_set(name, type(value).__name__)
    return of_geometries(geometries, name)


def as_sets(values: Any, name: str) -> list[Set]:
    """One set or a collection of them, as at least one set in one space."""
    if isinstance(values, Set) or is_geometry(values):
        return [as_set(values, name)]
    values = values.geometry if is_geo_table(values) else values
    if not np.iterable(values):
        raise InvalidInput(f"{name} must be a collection of sets, not {type(values).__name__}")
    given = list(values)
    if not given:
        raise InvalidInput(f"{name} must hold at least one set")
    if all(map(is_geometry, given)):
        given = converted(given, name)
    each = f"each member of {name}"
    sets = [as_set(member, each) for member in given]
    common_dimension(sets)
    return sets


def as_interval(part: Set) -> Interval:
    """A connected set on the line as an `Interval`."""
    return part if isinstance(part, Interval) else Interval(*part.bounds)
