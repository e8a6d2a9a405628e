"""Where the cells of an array lie in space."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput
from .._core.validation import as_count, finite_floats, real_array

_ROUNDING = 4 * math.ulp(1.0)


@dataclass(frozen=True)
class Lattice:
    """Closed cells: cell ``i`` reaches from ``origin + i * spacing`` to the start of the next."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...]
    periodic: tuple[int, ...]

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        spacing: object,
        origin: object,
        periodic: Any,
    ) -> Lattice:
        """A lattice from the arguments of `Grid`."""
        d = len(shape)
        sizes = _for_each_axis(spacing, "spacing", d)
        if (given := real_array(spacing, "spacing")).dtype.type in (np.float16, np.float32):
            # The larger of the two readings in `as_tau`, so that a gap of τ stays one.
            sizes = tuple(np.maximum(sizes, given.astype(str).astype(float)).tolist())
        if min(sizes) <= 0:
            raise InvalidInput(f"spacing must be positive, not {spacing}")
        starts = _for_each_axis(origin, "origin", d)
        for axis, (start, size, count) in enumerate(zip(starts, sizes, shape, strict=True)):
            far = max(abs(start), abs(start + count * size))
            if not math.ulp(far) <= size:
                raise InvalidInput(
                    f"floats cannot tell apart {count:,} cells of spacing {size} from the origin "
                    f"{start} on axis {axis}; use other units"
                )
        if not 0 < math.prod(sizes) < math.inf:
            raise InvalidInput(f"spacing {spacing} gives cells a volume beyond the range of floats")
        several = np.iterable(periodic) and not isinstance(periodic, str | bytes | Mapping)
        listed = periodic if several else [periodic]
        axes = {as_count(axis, "an axis in periodic", least=-d, most=d - 1) % d for axis in listed}
        return cls(tuple(shape), sizes, starts, tuple(sorted(axes)))

    @property
    def cell_volume(self) -> float:
        """The volume of one cell."""
        return math.prod(self.spacing)

    def position(self, index: Array) -> Floats:
        """The points at ``(n, d)`` fractional indices. A cell's centre is at its index + 1/2."""
        return np.array(self.origin) + index * np.array(self.spacing)

    def touching(self, points: Floats) -> tuple[Indices, Indices]:
        """Each pair of a point's row and the index of a closed cell that holds the point."""
        origin, spacing = np.array(self.origin), np.array(self.spacing)
        with np.errstate(over="ignore"):
            index = np.clip((points - origin) / spacing, -(2.0**62), 2.0**62)
        nearest = np.rint(index)
        slack = rounding(*self.spacing, *self.origin) * np.maximum(abs(points), abs(origin))
        on_border = abs(self.position(nearest) - points) <= slack
        rows = np.arange(len(points))
        cells = np.where(on_border, nearest, np.floor(index)).astype(np.int64)
        for axis, n in enumerate(self.shape):
            twice = on_border[rows, axis]
            before = cells[twice]
            before[:, axis] -= 1
            rows, cells = np.concatenate([rows, rows[twice]]), np.concatenate([cells, before])
            if axis in self.periodic:
                cells[:, axis] %= n
            within = (cells[:, axis] >= 0) & (cells[:, axis] < n)
            rows, cells = rows[within], cells[within]
        return rows, cells


def rounding(*numbers: float) -> float:
    """The relative error of multiples of these numbers: none for short binary fractions."""
    return 0.0 if all(x.as_integer_ratio()[1] <= 2**20 for x in numbers) else _ROUNDING


def _for_each_axis(values: object, name: str, dimension: int) -> tuple[float, ...]:
    array = finite_floats(values, name)
    if array.shape not in ((), (dimension,)):
        raise InvalidInput(f"{name} must be one number or {dimension}, not of shape {array.shape}")
    return tuple(np.broadcast_to(array, dimension).tolist())
