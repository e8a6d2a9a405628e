"""The base of the engines that have yet to become a `Locator`."""

from typing import Any

import numpy as np

from .._core.arrays import Floats, Indices
from .locator import Locator


class Geometry(Locator):
    """A locator without a graph."""

    picture: Any = None

    def uphill(self, points: Floats) -> Indices:
        raise NotImplementedError

    def landmarks(self) -> Floats:
        """Cheap points that tend to hit every leaf."""
        return np.empty((0, self.dimension))
