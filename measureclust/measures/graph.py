"""A density on the vertices of a graph."""

from __future__ import annotations

import copy

import numpy as np

from .._core.arrays import Floats, frozen
from .._core.edges import as_edges
from .._core.errors import InvalidInput
from .._core.tables import ColumnNames, column_names
from .._core.types import Data, Number
from .._core.validation import as_points, finite_floats
from .base import Measure
from .cells import CellReader, as_cells, may_outgrow_floats
from .weights import Weight, in_one_unit, product


class GraphDensity(Measure):
    """A value at each vertex of a mesh, a network or a sky map.

    Parameters
    ----------
    values
        One number for each vertex. It may be masked.
    edges
        Pairs or triangles of vertices' numbers, a SciPy sparse matrix or a networkx graph.
    volumes
        Each vertex's volume, or one for all. Its mass is its value times its volume.
    positions
        ``(n, d)`` places of the vertices. A point then stands for its nearest vertex. By default,
        a vertex's place is its number.
    floor
        Vertices that are NaN, masked or at most ``floor`` are outside. None means 0, and a
        negative value is then an error.

    Examples
    --------
    >>> GraphDensity([3, 1, 2], [(0, 1), (1, 2)], volumes=0.5).mass
    3.0
    """

    kind = "graph"

    def __init__(
        self,
        values: Data,
        edges: object,
        *,
        volumes: Data = 1,
        positions: Data | None = None,
        floor: Number | None = None,
    ) -> None:
        reader = CellReader.of(floor)
        self.floor = float(reader.floor or 0)
        # The factor of ``w * P`` stays apart from the values, so that sums keep their ties.
        self._values, self._weight = frozen(_read_values(values, reader)), 1.0
        count = len(self._values)
        self.edges = frozen(as_edges(edges, count, "edges").copy())
        sizes = np.array(finite_floats(volumes, "volumes"))
        if sizes.shape not in ((), (count,)) or not (sizes > 0).all():
            raise InvalidInput(f"volumes must be one positive number, or {count:,} of them")
        self.volumes = np.broadcast_to(sizes, count)
        self.positions, self._names = None, column_names(positions)
        if positions is not None:
            self.positions = frozen(np.array(as_points(positions, "positions")))
            if len(self.positions) != count:
                raise InvalidInput(
                    f"positions must have {count:,} rows, not {len(self.positions):,}"
                )

    @property
    def levels(self) -> Floats:
        """The density at each vertex, and -inf outside."""
        return self._values if self._weight == 1 else frozen(self._values * self._weight)

    @property
    def dimension(self) -> int:
        return 1 if self.positions is None else self.positions.shape[1]

    @property
    def column_names(self) -> ColumnNames | None:
        return self._names

    @property
    def mass(self) -> float:
        return float(self._masses.sum())

    @property
    def _masses(self) -> Floats:
        return np.where(self.levels > -np.inf, self.levels, 0) * self.volumes

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        masses = self._masses
        if masses.min() < 0 or not masses.any():
            raise InvalidInput("sampling needs values that are not negative, and not all 0")
        vertices = rng.choice(len(masses), n, p=masses / masses.sum())
        return (
            vertices[:, None].astype(float) if self.positions is None else self.positions[vertices]
        )

    def _scaled(self, weight: Weight) -> Measure:
        scaled = copy.copy(self)
        scaled._weight = float(product(self._weight, weight))
        scaled.floor = self.floor * float(weight)
        return scaled

    def _plus(self, other: Measure) -> Measure:
        if not isinstance(other, GraphDensity) or not all(
            np.array_equal(getattr(self, name), getattr(other, name))
            for name in ("edges", "volumes", "positions")
        ):
            raise InvalidInput("a GraphDensity adds only to another on the same graph")
        if self.floor or other.floor:
            raise InvalidInput("a GraphDensity with a floor cannot be added; add the values")
        unit, first, second = in_one_unit(self._weight, other._weight)
        values = first * self._values.clip(0) + second * other._values.clip(0)
        total = copy.copy(self)
        total._values, total._weight = frozen(np.where(values > 0, values, -np.inf)), unit
        return total

    def __repr__(self) -> str:
        return f"GraphDensity({len(self._values):,} vertices, {self.edges.shape[1]:,} edges)"


def _read_values(values: Data, reader: CellReader) -> Floats:
    floor, given = reader.floor, np.ma.asarray(as_cells(values, "values"))
    if given.ndim != 1:
        raise InvalidInput(f"values must have one axis, but has shape {given.shape}")
    plain = given.filled(0)
    if (is_bad := (plain == np.inf) | (plain < (0 if floor is None else -np.inf))).any():
        vertex = is_bad.argmax()
        rule = "be finite" if plain[vertex] > 0 else "not be negative without a floor"
        raise InvalidInput(f"values is {float(plain[vertex])} at vertex {vertex}, but must {rule}")
    levels = reader.values(given)
    if may_outgrow_floats(given.dtype) and (given.dtype.kind == "f" or abs(plain).max() > 2**53):
        inside = levels > -np.inf
        if len(np.unique(levels[inside])) < len(np.unique(plain[inside])):
            raise InvalidInput(
                f"values has {given.dtype} numbers that float64 cannot tell apart; "
                "subtract their offset, or pass values.astype(float)"
            )
    return levels
