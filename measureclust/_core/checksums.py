"""An array that is read more than once must be the same each time, since kernels index with it."""

import zlib
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InvalidInput

# Short runs, so that no layout needs a copy of the whole array.
_IN_RUNS: dict[str, Any] = {
    "flags": ["external_loop", "buffered", "zerosize_ok"],
    "order": "C",
    "casting": "same_kind",
    "buffersize": 2**16,
}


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
