"""What all overlays share, and unions of their cells as sets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import fmpq

from ..._core.arrays import Array, Floats, Indices, Mask
from ..._core.caches import cached_property
from ..._core.types import Number
from ...numbers.exact import to_sympy, total
from ...numbers.reals import objects
from ..base import Set
from ..solids import Point
from .levels import StepLevels
from .passes import CellPasses, labelled, spread

if TYPE_CHECKING:
    import sympy as sp

Terms = list[tuple[Number, Set]]


class Blocks(NamedTuple):
    """The building blocks of a family of base sets, which decide what a contact joins."""

    #: "convex", "balls" or "dyadic".
    name: str = "convex"
    p: Number = 2
    tau: Number | None = None

    @property
    def are_boxes(self) -> bool:
        """Whether the blocks are parallel to the axes."""
        return self.name == "dyadic" or (self.name == "balls" and self.p == np.inf)


class Overlay(ABC):
    """The step function Σ weight·1_set, as closed cells on each of which it is constant.

    Attributes
    ----------
    rank
        For each cell, the index of its level in ``levels``.
    is_exact
        Whether the sets were given without floats.
    is_proved
        Whether contacts were decided exactly and volumes are right up to rounding.
    """

    dimension: int
    rank: Indices
    levels: StepLevels
    is_exact: bool
    is_proved: bool = True

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.dimension = terms[0][1].dimension
        self.is_exact = all(member.is_exact for _, member in terms)

    def __reduce__(self) -> tuple[object, ...]:
        # Exact numbers are computed on demand by closures, and cutting again gives the same cells.
        return type(self), (self.terms,)

    @abstractmethod
    def passes(self, blocks: Blocks) -> CellPasses:
        """Enough passes to connect what unions of the blocks connect, at each level."""

    @abstractmethod
    def volumes(self, cells: Indices, group: Indices, count: int) -> Array:
        """The volume of each of ``count`` groups of the cells: SymPy numbers, or else floats."""

    @abstractmethod
    def cells_at(self, points: Floats) -> tuple[Indices, Indices]:
        """The index of a point and of a cell, for each cell that contains a point."""

    @abstractmethod
    def cells_around(self, points: Sequence[Point]) -> tuple[Indices, Indices]:
        """`cells_at` for points that need not be floats, decided exactly."""

    @abstractmethod
    def region(self, cells: Indices, origin: object = None) -> Set:
        """The union of some cells. See `Patch` for ``origin``."""

    @abstractmethod
    def middles(self) -> Floats:
        """For each cell a point that is likely to lie in it."""

    def highest_at(self, points: Floats) -> Indices:
        """The highest cell that contains each point, or -1."""
        (point, cell), count = self.cells_at(points), len(self.rank)
        keys = np.full(len(points), -1)
        np.maximum.at(keys, point, self.rank[cell] * count + cell)
        return np.where(keys < 0, -1, keys % count)

    def masses(self, group: Indices, count: int) -> Array:
        """The integral over each of ``count`` groups, given the group of each cell."""
        cells, size = np.flatnonzero(self.rank > 0), len(self.levels.multiples)
        keys, layer = np.unique(group[cells] * size + self.rank[cells], return_inverse=True)
        volumes, (group, rank) = self.volumes(cells, layer, len(keys)), np.divmod(keys, size)
        if volumes.dtype != object or not self.levels.is_exact:
            with np.errstate(over="ignore", invalid="ignore"):
                products = volumes.astype(np.float64) * self.levels.floats(rank)
            return np.bincount(group, products, count)
        products = objects(map(_product, volumes, self.levels.column(rank)))
        return symbolic_sums(group, count, products)

    def total_mass(self) -> Number:
        """The integral over the whole space."""
        return self.masses(np.zeros(len(self.rank), np.int64), 1).item(0)

    @cached_property
    def contacts(self) -> CellPasses:
        """Passes between whatever touches."""
        return self.passes(Blocks()).sorted()

    def components(self, passes: CellPasses, cells: Indices) -> list[Set]:
        """The components of a part of a level set, from its cells and `CellPasses.sorted`."""
        own = spread(*(np.searchsorted(passes.first, cells, side) for side in ("left", "right")))[1]
        own = own[(passes.rank[own] >= self.rank[cells].min()) & np.isin(passes.second[own], cells)]
        label = labelled(len(cells), *(np.searchsorted(cells, end[own]) for end in passes[:2]))
        order = np.argsort(label, kind="stable")
        groups = np.split(cells[order], np.flatnonzero(np.diff(label[order])) + 1)
        return [self.region(group, passes) for group in groups]


def _product(volume: sp.Expr, level: sp.Expr) -> sp.Expr:
    if level == 1:
        return volume
    return volume * level if level.is_Rational else (volume * level).expand()


class Patch(Set):
    """A closed union of cells of an overlay: the region of a cluster, or a part of a level set.

    Patches with the same ``origin`` are components of level sets under one base. Unless they share
    cells they count as disjoint, even if they touch at a point through which no block fits.
    """

    def __init__(self, overlay: Overlay, cells: Indices, origin: object) -> None:
        self.overlay, self.cells, self.origin = overlay, np.sort(cells), origin

    @property
    def dimension(self) -> int:
        return self.overlay.dimension

    @property
    def is_exact(self) -> bool:
        return self.overlay.is_exact

    @cached_property
    def volume(self) -> Number:
        return self.overlay.volumes(self.cells, np.zeros(len(self.cells), np.int64), 1).item(0)

    def _contains(self, points: Floats) -> Mask:
        lo, hi = np.reshape(self.float_bounds, (2, -1))
        near = np.flatnonzero(((points >= lo) & (points <= hi)).all(axis=1))
        point, cell = self.overlay.cells_at(points[near])
        return np.bincount(near[point[np.isin(cell, self.cells)]], minlength=len(points)) > 0

    def is_related(self, other: Set) -> bool:
        """Whether the other set is a patch with the same origin."""
        return isinstance(other, Patch) and self.origin is not None and self.origin is other.origin

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Patch):
            return NotImplemented
        return self.overlay is other.overlay and np.array_equal(self.cells, other.cells)

    def __hash__(self) -> int:
        return hash(self.cells.tobytes())

    def __repr__(self) -> str:
        lo, hi = np.reshape(self.float_bounds, (2, -1))
        return "region in " + " x ".join(f"[{a:.6g}, {b:.6g}]" for a, b in zip(lo, hi, strict=True))


def symbolic_sums(group: Indices, count: int, amounts: Array) -> Array:
    """The sum of each group of exact or SymPy numbers, in SymPy."""
    import sympy

    order = np.argsort(group, kind="stable")
    items, ends = (
        amounts[order].tolist(),
        np.searchsorted(group[order], np.arange(count + 1)).tolist(),
    )
    sums = np.empty(count, object)
    for index in range(count):
        own = items[ends[index] : ends[index + 1]]
        if len(own) == 1 and isinstance(own[0], sympy.Expr):
            sums[index] = own[0]
            continue
        rest = [x if isinstance(x, sympy.Expr) else to_sympy(x) for x in own if type(x) is not fmpq]
        rational = to_sympy(total([x for x in own if type(x) is fmpq]))
        sums[index] = sympy.Add(rational, *rest) if rest else rational
    return sums


def parts_of(terms: Terms) -> tuple[list[Set], Indices]:
    """The full-dimensional parts of all terms, and the term of each."""
    d = terms[0][1].dimension
    owned = [
        (piece, term)
        for term, (_, member) in enumerate(terms)
        for part in member.parts
        if part.hausdorff_dimension == d
        for piece in part.pieces
    ]
    return [piece for piece, _ in owned], np.array([term for _, term in owned], np.int64)
