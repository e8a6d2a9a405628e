"""A measure as weighted points, from which cuts and moments are summed."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.arrays import Array, Floats, Indices
from .._core.kernels import kernel
from .walks import subtree_sums


class Nodes(NamedTuple):
    """The atoms, vertices or cells of a measure, or the nodes of a quadrature rule."""

    #: For each node, its deepest cluster or -1.
    clusters: Indices
    levels: Floats
    #: SymPy numbers where they are exact.
    masses: Array
    volumes: Floats
    #: None if a node is more than a point.
    points: Floats | None = None

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """All the nodes of several, with points if each has them."""
        return cls._make(
            None if any(own is None for own in column) else np.concatenate(column)
            for column in zip(*pieces, strict=True)
        )

    def above(self, level: float) -> Self:
        """The nodes in the clusters that are above a level."""
        kept = np.flatnonzero((self.levels > level) & (self.clusters >= 0))
        columns: list[Any] = [own if own is None else own[kept] for own in self]
        return type(self)(*columns)

    def within(self, owner: Indices | None) -> Self:
        """The same nodes, in the clusters that pruning has left."""
        return self if owner is None else self._replace(clusters=owner[self.clusters])

    def sums(self, parents: Indices, values: Array) -> Array:
        """For each cluster, the sum of its nodes' values, descendants included."""
        own = np.zeros(len(parents) + 1, values.dtype)
        np.add.at(own, self.clusters, values)
        return subtree_sums(parents, own[:-1])

    def level_keeping(self, ceilings: Floats, mass: float) -> float:
        """The highest level with this mass above it. No node outlasts its cluster's ceiling."""
        levels = np.minimum(self.levels, np.append(ceilings, -np.inf)[self.clusters])
        masses = np.where(self.clusters >= 0, self.masses.astype(float), 0)
        # Halving by medians takes linear time.
        while len(levels):
            middle = np.partition(levels, len(levels) // 2)[len(levels) // 2]
            is_higher = levels > middle
            if (higher := (masses * is_higher).sum()) >= mass:
                rest = np.flatnonzero(is_higher)
            elif (mass := mass - higher - masses[levels == middle].sum()) > 0:
                rest = np.flatnonzero(levels < middle)
            else:
                break
            levels, masses = levels[rest], masses[rest]
        return float(np.nextafter(middle, -np.inf))

    def above_birth(
        self,
        parents: Indices,
        births: Floats,
        masses: Floats,
        modes: Floats,
        volumes: Floats | None = None,
    ) -> dict[str, Array]:
        """The mass, centroid and widths of each cluster's density minus its birth."""
        n, d = len(parents), 0 if self.points is None else self.points.shape[1]
        points = np.empty((len(self.levels), 0)) if self.points is None else self.points
        weights = np.column_stack([self.masses.astype(float), self.volumes])
        sums, modes = np.zeros((n, 2, 3, d + 1)), np.nan_to_num(modes[:, :d])
        _add_moments(parents, births, modes, self.clusters, weights, points, sums)
        with np.errstate(all="ignore"):
            under = np.where(births[:, None, None] != 0, births[:, None, None] * sums[:, 1], 0)
            total, first, second = (sums[:, 0] - under).transpose(1, 2, 0)
            means = first[:d] / total[d]
            widths = np.sqrt(np.maximum(second[:d] / total[d] - means**2, 0))
            masses = masses - np.where(
                births != 0, births * (sums[:, 1, 0, d] if volumes is None else volumes), 0
            )
        return {
            "mass": np.where(births != 0, np.maximum(masses, 0), masses),
            **{f"centroid_{axis}": modes[:, axis] + means[axis] for axis in range(d)},
            **{f"width_{axis}": widths[axis] for axis in range(d)},
        }


def highest_level(kept: Callable[[float], float], guess: float, mass: float, slack: float) -> float:
    """The highest level that keeps a mass, give or take the share ``slack`` above it."""
    from scipy.optimize import brentq

    @cache
    def surplus(level: float) -> float:
        share = kept(level) / mass - 1
        return 0.0 if 0 <= share <= slack else share - slack / 2

    low, high, factor = guess, guess, 1.01
    while surplus(high) > 0 and high < np.inf:
        low, high, factor = high, high * factor, factor * factor
    while surplus(low) < 0 < low:
        low, high, factor = low / factor, low, factor * factor
    if surplus(low) < 0 or surplus(high) > 0 or low == high:
        return low
    level, step = brentq(surplus, low, high, xtol=1e-300, rtol=1e-14, disp=False), 1e-14
    # On a plateau the mass jumps, and the search may end on either side of it.
    while surplus(level) < 0:
        level, step = max(level * (1 - step), low), 4 * step
    return float(level)


@kernel
def _add_moments(
    parents: Indices,
    births: Floats,
    modes: Floats,
    clusters: Indices,
    weights: Floats,
    points: Floats,
    sums: Floats,
) -> None:
    """``sums[cluster, weight, power, axis]`` is about the mode, where little cancels.

    The power 0 stands after the last axis.
    """
    d = points.shape[1]
    for node, own in enumerate(clusters):
        for kind in range(2 if own >= 0 else 0):
            sums[own, kind, 0, d] += weights[node, kind]
            for axis in range(d):
                offset = points[node, axis] - modes[own, axis]
                sums[own, kind, 1, axis] += weights[node, kind] * offset
                sums[own, kind, 2, axis] += weights[node, kind] * offset**2
    for own in range(len(parents) - 1, -1, -1):
        up = parents[own]
        # A child of lower dimension is born at 0, and has no volume in its parent.
        for kind in range(0 if up < 0 else 1 + (births[own] > births[up])):
            total = sums[own, kind, 0, d]
            sums[up, kind, 0, d] += total
            for axis in range(d):
                shift, first = modes[own, axis] - modes[up, axis], sums[own, kind, 1, axis]
                sums[up, kind, 1, axis] += first + shift * total
                sums[up, kind, 2, axis] += sums[own, kind, 2, axis] + shift * (
                    2 * first + shift * total
                )
