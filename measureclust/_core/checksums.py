"""An array or a function that is read again must still be the same, since results rest on it."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array, Floats
from .errors import InvalidInput

# Short runs, so that no layout needs a copy of the whole array.
_IN_RUNS: dict[str, Any] = {
    "flags": ["external_loop", "buffered", "zerosize_ok"],
    "order": "C",
    "casting": "same_kind",
    "buffersize": 2**16,
}
_PROBES = 32
_ROUNDING = 1e-6


def checksum(block: Array) -> int:
    """A CRC of the cells and the mask. The memory layout and the masked values do not count."""
    total = 0
    parts = [np.ma.filled(block, 0), np.ma.getmask(block)] if np.ma.is_masked(block) else [block]
    for part in parts:
        # A long double is padded with arbitrary bytes.
        dtype = part.dtype if part.itemsize <= 8 else np.dtype(float)
        with np.errstate(over="ignore"):
            for run in np.nditer(part, op_dtypes=dtype, **_IN_RUNS):
                total = zlib.crc32(np.ascontiguousarray(run).data, total)
    return total


def unchanged(block: Array, expected: int | Array) -> Array:
    """The block, if it still has its `checksum`."""
    require_same(checksum(block) == expected)
    return block


def require_same(is_same: bool | np.bool_) -> None:
    """Refuse an array of which two readings differ."""
    if not is_same:
        raise InvalidInput(
            "the array has changed since it was first read; make a new Grid of it, and if it "
            "differs at each reading, compute or store it first"
        )


class CheckedFunction:
    """A vectorised function on a ``(d, 2)`` box, which is refused once its values have changed.

    A user's function may read variables and arrays that no copy would reach. So with each call it
    is asked again for some fixed points, of which the last is near the highest that it has shown.
    """

    def __init__(self, function: Callable[[Floats], Floats], box: Floats) -> None:
        self._function = function
        probes = np.random.default_rng(0).uniform(box[:, 0], box[:, 1], (_PROBES, len(box)))
        # One attribute, so that other threads never see points with the values of others.
        self._known: tuple[Floats, Floats | None] = probes, None

    def __call__(self, points: Floats) -> Floats:
        probes, expected = self._known
        values, found = self._function(points), self._function(probes)
        if expected is None:
            self._known = probes, found
        elif not (is_same := np.isclose(found, expected, _ROUNDING, 0, equal_nan=True)).all():
            row = is_same.argmin()
            raise InvalidInput(
                f"f has changed since it was first called: at {probes[row].tolist()} it gives "
                f"{found[row]:.9g} instead of {expected[row]:.9g}; make a new Density of it"
            )
        if len(values) and values.max() > found.item(-1) + min(abs(found.item(-1)), 1e300):
            probes = np.vstack([probes[:-1], points[values.argmax()]])
            self._known = probes, self._function(probes)
        return values
