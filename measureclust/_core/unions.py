"""Union-find inside kernels."""

import numpy as np

from .arrays import Indices
from .kernels import kernel


@kernel(inline="always")
def find_root(link: Indices, item: int) -> int:
    """The representative of ``item``, halving the path to it."""
    item = np.int64(item)  # type: ignore[assignment]
    while link[item] != item:
        link[item] = link[link[item]]
        item = link[item]
    return item
