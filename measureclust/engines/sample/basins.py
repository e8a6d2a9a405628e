"""What the estimator finds in a sample: levels, basins, and the passes between them."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..grid.passes import Passes
from .balls import Levels, NeighbourBalls


class Basins(NamedTuple):
    """A partition of the points, with finer pieces and the order in which all of them join."""

    #: For each point its basin, and for each basin its highest point.
    of_points: Indices
    peaks: Indices
    passes: Passes
    #: For each pass, its lower point, if that is known.
    saddles: Indices | None = None
    #: If the basins are significant: for each point a piece of its basin, and a tree of pairs of
    #: pieces, from the most strongly linked. Otherwise prominence ranks the basins.
    pieces: Indices | None = None
    joins: Indices | None = None


class Fit(NamedTuple):
    """All that a forest is built from."""

    levels: Levels
    basins: Basins
    is_outlier: Mask
    #: The weight in a ball. Without ``balls``, the levels are averaged from such balls.
    k: float
    balls: NeighbourBalls | None = None
    #: For each significant basin, minus the log of its p-value.
    evidence: Floats | None = None
    #: Otherwise, the variance of a difference of levels, and the number of independent places.
    noise: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def single(cls) -> "Fit":
        """The fit of one distinct point."""
        zero = np.zeros(1, np.int32)
        basins = Basins(zero, zero, Passes.empty(0), zero[:0])
        return cls(Levels(np.zeros(1), np.full(1, 1e-300)), basins, np.zeros(1, bool), 1)
