"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
#: A NumPy array, or a Dask array that stands for one.
CellArray = Any
Seed = int | np.random.SeedSequence | np.random.Generator | None


def frozen(array: Array) -> Array:
    """A read-only view, so that a result can hand out its storage."""
    view = array.view()
    view.setflags(write=False)
    return view
