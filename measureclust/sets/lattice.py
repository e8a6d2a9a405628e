"""Where the cells of an array lie in space, and what its axes are called."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Array, CellArray, Floats, Indices
from .._core.errors import InvalidInput
from .._core.tables import ColumnNames, column_order, listed, table_columns
from .._core.types import Data
from .._core.validation import as_count, as_points, finite_floats, real_array
from .._core.wrappers import place, require_no_unit, unwrapped
from .axis import Axis

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Lattice:
    """The closed cells of an array: the products of those of its axes."""

    axes: tuple[Axis, ...]
    #: Each cell's volume, to be broadcast, unless it is the product of the cell's sides.
    given_volumes: Floats | None = None
    #: A DataArray's dimensions, and its coordinates as xarray takes them.
    dims: tuple[Hashable, ...] | None = None
    coords: Mapping[Any, Any] = field(default_factory=dict)
    #: Its name, for pictures.
    quantity: str = ""

    @classmethod
    def of(
        cls,
        array: object,
        shape: tuple[int, ...],
        spacing: object,
        origin: object,
        edges: object,
        volumes: object,
        periodic: Any,
    ) -> Lattice:
        """A lattice from the arguments of `Grid`."""
        lattice = cls(tuple(Axis(count, 0.0, 1.0) for count in shape))
        if is_labelled(array):
            own: Any = array
            lattice = cls(
                lattice.axes, None, own.dims, own.coords.copy(deep=True), str(own.name or "")
            )
        if spacing is not None or origin is not None:
            if edges is not None:
                raise InvalidInput("give either edges, or spacing and origin")
            axes = lattice._even(1 if spacing is None else spacing, 0 if origin is None else origin)
        else:
            axes = lattice._from_coordinates() if edges is None else lattice._between(edges)
        several = np.iterable(periodic) and not isinstance(periodic, str | bytes | Mapping)
        wrap = {lattice.number_of(k, "periodic") for k in (periodic if several else [periodic])}
        axes = [replace(axis, periodic=k in wrap) for k, axis in enumerate(axes)]
        return replace(lattice, axes=tuple(axes)).with_volumes(volumes)

    def _even(self, spacing: object, origin: object) -> list[Axis]:
        d = len(self.axes)
        steps, starts = _for_each_axis(spacing, "spacing", d), _for_each_axis(origin, "origin", d)
        if (given := real_array(spacing, "spacing")).dtype.type in (np.float16, np.float32):
            # The larger of the two readings in `as_tau`, so that a gap of τ stays one.
            steps = np.maximum(steps, given.astype(str).astype(float)).tolist()
        if min(steps) <= 0:
            raise InvalidInput(f"spacing must be positive, not {spacing}; edges may also fall")
        return list(map(Axis.even, self.shape, starts, steps, map(self.title, range(d))))

    def _between(self, edges: Any) -> list[Axis]:
        d, axes = len(self.axes), []
        require_no_unit(edges, "edges")
        given = list(edges) if np.iterable(edges) and not isinstance(edges, Mapping) else []
        given = [edges] if d == 1 and len(given) > 1 and not np.ndim(given[0]) else given
        if len(given) != d:
            raise InvalidInput(f"edges must be a list with an array for each of the {d} axes")
        for k, (count, own) in enumerate(zip(self.shape, given, strict=True)):
            name = f"the edges of {self.title(k)}"
            borders = np.asarray(unwrapped(own, name))
            if borders.shape != (count + 1,):
                raise InvalidInput(f"{name} must have shape ({count + 1},), not {borders.shape}")
            axes.append(Axis.between(borders, name))
        return axes

    def _from_coordinates(self) -> list[Axis]:
        return [
            axis if ticks is None else Axis.around(ticks, f"the coordinates of {self.title(k)}")
            for k, (axis, ticks) in enumerate(zip(self.axes, self.ticks, strict=True))
        ]

    def with_volumes(self, volumes: object) -> Lattice:
        """The same cells with these volumes, or with None the products of their sides."""
        if volumes is None:
            if not 0 < math.prod(abs(axis.step) for axis in self.axes) < math.inf:
                raise InvalidInput("this spacing gives cells a volume beyond the range of floats")
            return self
        found = finite_floats(self.aligned(volumes, "volumes", broadcast=True), "volumes")
        sides = (1,) * (len(self.axes) - found.ndim) + found.shape
        if len(sides) > len(self.axes) or any(
            n not in (1, self.shape[k]) for k, n in enumerate(sides)
        ):
            raise InvalidInput(f"volumes of shape {found.shape} do not broadcast to {self.shape}")
        for cell in np.argwhere(np.atleast_1d(found) < 0)[:1]:
            raise InvalidInput(f"volumes must not be negative, but one is at {place(cell)}")
        return replace(self, given_volumes=found.reshape(sides).copy())

    def __eq__(self, other: object) -> bool:
        """The same cells, and the same names if both have some."""
        return (
            isinstance(other, Lattice)
            and self.axes == other.axes
            and (not self.dims or not other.dims or self.dims == other.dims)
            and bool(np.all(self.volumes() == other.volumes()))
        )

    def __hash__(self) -> int:
        return hash(self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return tuple(axis.count for axis in self.axes)

    @property
    def periodic(self) -> tuple[int, ...]:
        """The axes whose last cell touches their first."""
        return tuple(k for k, axis in enumerate(self.axes) if axis.periodic)

    @property
    def names(self) -> ColumnNames | None:
        """The dimensions as text."""
        return None if self.dims is None else tuple(map(str, self.dims))

    @property
    def ticks(self) -> list[Array | None]:
        """For each axis, the coordinates of its dimension as they were given."""
        dims = self.dims or [None] * len(self.axes)
        return [_values(self.coords[dim]) if dim in self.coords else None for dim in dims]

    def title(self, k: int) -> str:
        """An axis, for a message."""
        return f"axis {k}" if self.dims is None else f"the dimension {self.dims[k]!r}"

    def number_of(self, axis: object, name: str) -> int:
        """An axis, given by its number or by its dimension's name."""
        d = len(self.axes)
        if isinstance(axis, str) and self.names:
            if axis not in self.names:
                raise InvalidInput(f"{name} must be among {listed(self.names)}, not {axis!r}")
            return self.names.index(axis)
        return as_count(axis, f"an axis in {name}", least=-d, most=d - 1) % d

    def volumes(self, start: Indices | int = 0, shape: Sequence[int] | None = None) -> Floats:
        """The volumes of all cells, or of a block from the index ``start``, to be broadcast."""
        sides = zip(np.broadcast_to(start, len(self.axes)), shape or self.shape, strict=True)
        box, given = [slice(first, first + n) for first, n in sides], self.given_volumes
        if given is None:
            return math.prod(np.ix_(*map(Axis.widths, self.axes, box)))  # type: ignore[return-value]
        return given[tuple(s if n > 1 else slice(1) for s, n in zip(box, given.shape, strict=True))]

    @property
    def is_uniform(self) -> bool:
        """Whether one volume serves for all cells."""
        given = self.given_volumes
        return all(axis.is_even for axis in self.axes) if given is None else given.size == 1

    @property
    def unit_volume(self) -> float:
        """That volume, or else 1. Sums are multiplied by it last, so that it adds no rounding."""
        return self.volumes().item() if self.is_uniform else 1.0

    def weighted(self, block: Floats, start: Indices | int) -> Floats:
        """A block's values times their cells' volumes, in the `unit_volume`."""
        with np.errstate(over="ignore", invalid="ignore"):  # The outside may be -inf.
            return block if self.is_uniform else block * self.volumes(start, block.shape)

    def position(self, index: Array) -> Floats:
        """The points at ``(n, d)`` fractional indices."""
        return np.column_stack(list(map(Axis.position, self.axes, index.T)))

    def centres(self, flat: Indices) -> Floats:
        """The ``(n, d)`` points that stand for the cells with these flat indices."""
        return np.transpose(list(map(Axis.centres, self.axes, np.unravel_index(flat, self.shape))))

    def corners(self, first: Indices, stop: Indices) -> tuple[Floats, Floats]:
        """The lower and the upper corners of boxes of cells, whichever way the axes run."""
        ends = self.position(first), self.position(stop)
        return np.minimum(*ends), np.maximum(*ends)

    def touching(self, points: Floats) -> tuple[Indices, Indices]:
        """Each pair of a point's row and the index of a closed cell that holds the point."""
        rows, cells = np.arange(len(points)), np.empty(points.shape, np.int64)
        for k, axis in enumerate(self.axes):
            cells[:, k], twice = axis.find(points[rows, k])
            before = cells[twice]
            before[:, k] -= 1
            rows, cells = np.concatenate([rows, rows[twice]]), np.concatenate([cells, before])
            if axis.periodic:
                cells[:, k] %= axis.count
            within = (cells[:, k] >= 0) & (cells[:, k] < axis.count)
            rows, cells = rows[within], cells[within]
        return rows, cells

    def points(self, values: Data, name: str = "points") -> Floats:
        """Users' points as floats. A table is read by its names, and times become seconds."""
        d, columns = len(self.axes), None
        if any(axis.epoch is not None for axis in self.axes):
            if (table := table_columns(values)) is not None:
                order = self.names and column_order(values, name, self.names)
                columns = [table[k][1] for k in order or range(len(table))]
            else:
                given = unwrapped(values, name)
                rows = np.asarray(given, None if isinstance(given, np.ndarray) else object)
                is_flat = rows.ndim < 2 and (d == 1 or rows.size == d)
                columns = list((rows.reshape(-1, d) if is_flat else np.atleast_2d(rows)).T)
        if columns is not None and len(columns) == d:
            names = (f"the points along {self.title(k)}" for k in range(d))
            values = np.column_stack(list(map(Axis.as_places, self.axes, columns, names)))
        return as_points(values, name, dimension=d, columns=self.names)

    def aligned(self, array: Any, name: str, *, broadcast: bool = False) -> Any:
        """A DataArray's cells in this lattice's order, by names and coordinates. Others stay."""
        if self.dims is None or not is_labelled(array):
            return array
        lacking = [dim for dim in self.dims if dim not in array.dims]
        if set(array.dims) - set(self.dims) or (lacking and not broadcast):
            raise InvalidInput(
                f"{name} must have the dimensions {listed(self.dims)}, not {listed(array.dims)}"
            )
        for dim, ticks in zip(self.dims, self.ticks, strict=True):
            if ticks is not None and dim in array.indexes:
                array = array.isel({dim: _matching(ticks, _values(array[dim]), name, dim)})
        return array.variable.set_dims(self.dims)

    def labelled(self, cells: CellArray) -> CellArray | xr.DataArray:
        """An array of the cells, as a DataArray if the lattice came from one."""
        if self.dims is None:
            return cells
        import xarray as xr

        return xr.DataArray(cells, self.coords, self.dims)


def is_labelled(array: object) -> bool:
    """Whether this is a DataArray."""
    return hasattr(type(array), "coords") and hasattr(type(array), "data")


def _values(coordinate: Any) -> Array:
    """Only the index keeps times with a zone."""
    return np.asarray(coordinate.to_index() if is_labelled(coordinate) else coordinate)


def _matching(wanted: Array, given: Array, name: str, dim: Hashable) -> slice | Indices:
    """Where each wanted coordinate lies among the given ones, up to the rounding of float32."""
    if wanted.shape == given.shape:
        if (wanted == given).all():
            return slice(None)
        order = np.argsort(given)[np.argsort(np.argsort(wanted))]
        if wanted.dtype.kind == given.dtype.kind == "f":
            narrow = min(wanted.dtype, given.dtype)
            nearest = np.diff(np.sort(wanted)).min(initial=np.inf) if len(wanted) > 1 else 0
            if np.allclose(given[order].astype(narrow), wanted.astype(narrow), 0, 1e-3 * nearest):
                return order
        elif (given[order] == wanted).all():
            return order
    raise InvalidInput(f"{name} must have the grid's coordinates along the dimension {dim!r}")


def _for_each_axis(values: object, name: str, dimension: int) -> list[float]:
    array = finite_floats(values, name)
    if array.shape not in ((), (dimension,)):
        raise InvalidInput(f"{name} must be one number or {dimension}, not of shape {array.shape}")
    return np.broadcast_to(array, dimension).tolist()
