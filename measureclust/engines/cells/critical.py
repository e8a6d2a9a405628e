"""The levels at which components of level sets can join."""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Mask
from ...calculus.cells.scale import FAINTEST
from ...calculus.cells.subdivision import Subdivision


class CriticalLevels(NamedTuple):
    """Ranges, by their rising starts, each with the highest stop so far.

    Add a slight slope along the drift, and the density rises from every point of a sloped cell. By
    the deformation lemma of Morse theory, components then join only at levels of the other cells.
    So rough bounds on a join are sharp if they enclose just one such level, as along a whole curve
    of maxima or of passes.
    """

    starts: Floats
    stops: Floats

    @classmethod
    def of(cls, cells: Subdivision, sources: Mask) -> "CriticalLevels":
        level, jumps = cells.field.unseen_passes(cells.jumps)
        if level == np.inf:
            return cls(np.zeros(1), np.full(1, np.inf))
        chosen = np.flatnonzero(sources | ((cells.child < 0) & (jumps | cells.guessed)))
        starts = np.append(0, np.where(cells.guessed[chosen], 0, cells.low[chosen]))
        stops, order = np.append(max(level, FAINTEST), cells.high[chosen]), np.argsort(starts)
        return cls(starts[order], np.maximum.accumulate(stops[order]))

    @property
    def has_gaps(self) -> bool:
        return bool((self.stops[:-1] < self.starts[1:]).any())

    def above(self, levels: Floats) -> Floats:
        """For each level the next critical one, which may be itself."""
        following = np.searchsorted(self.stops, levels).clip(max=len(self.stops) - 1)
        return np.maximum(levels, self.starts[following])

    def below(self, levels: Floats) -> Floats:
        """Likewise downward."""
        return np.minimum(levels, self.stops[np.searchsorted(self.starts, levels, "right") - 1])
