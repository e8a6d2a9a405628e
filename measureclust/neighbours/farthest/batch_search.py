"""The farthest-first traversal under any distance, in batches that share one pass over the rest."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..metrics.spaces import Space

_MOST_CONTENDERS = 256


class BatchTraversal:
    """Runs the traversal among the longest gaps, for as long as no other point could win."""

    def __init__(self, space: Space, start: int) -> None:
        self.space, self.rows, self.first = space, space.rows, start
        self.owners: Indices = np.full(len(self.rows), start)
        self._gaps = space.between(self.rows[[start]], self.rows)[0]
        self._width = 8

    @property
    def longest(self) -> float:
        """The longest gap."""
        return self._gaps.max()

    def choose(self, floor: float) -> tuple[Indices, Floats]:
        """Choose some of the rows whose gaps exceed ``floor``, and return them with their gaps."""
        contenders, bar = np.flatnonzero(self._gaps > floor), np.nextafter(floor, np.inf)
        if len(contenders) > self._width:
            ranked = np.argpartition(-self._gaps[contenders], self._width)
            bar = self._gaps[contenders[ranked[self._width]]]
            contenders = np.sort(contenders[ranked[: self._width]])
        gaps, owners = self._gaps[contenders], self.owners[contenders]
        distances = self.space.between(contenders, contenders)
        winners, radii = [], []
        while gaps[winner := gaps.argmax()] >= bar:
            winners.append(winner)
            radii.append(gaps[winner])
            gaps[winner] = 0
            owners[distances[winner] < gaps] = contenders[winner]
            np.minimum(gaps, distances[winner], out=gaps)
        self._gaps[contenders], self.owners[contenders] = gaps, owners
        chosen = contenders[winners]
        self.space.adopt(chosen, np.flatnonzero(self._gaps), self._gaps, self.owners)
        self._width = min(16 * len(chosen), _MOST_CONTENDERS)
        return chosen, np.array(radii)
