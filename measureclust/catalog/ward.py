"""Point sets on which Ward's method is far from the k-means optimum."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Floats, Indices, frozen
from .._core.validation import as_count, as_positive

# Larger instances would take gigabytes.
_MOST_DIMENSIONS = 20
_MOST_BLOCK_AXES = 2000


class WardInstance(NamedTuple):
    """Weighted points, a number of clusters, and ``labels`` that beat Ward's."""

    points: Floats
    weights: Floats
    k: int
    labels: Indices

    def __repr__(self) -> str:
        n, d = self.points.shape
        return f"WardInstance({n:,} points in R^{d}, k={self.k})"


def _instance(points: ArrayLike, weights: ArrayLike, labels: ArrayLike) -> WardInstance:
    arrays = np.array(points, float), np.array(weights, float), np.array(labels)
    points, weights, labels = map(frozen, arrays)
    return WardInstance(points, weights, int(labels.max()) + 1, labels)


def ward_exponential(d: int, *, epsilon: float = 0.001, heavy: float | None = None) -> WardInstance:
    """The instance P_d of Großwendt, Röglin and Schmidt, where Ward's ratio grows as (3/2)^d.

    Each of 2^d light points lies next to a heavy one. Ward instead gathers all the light points in
    one cluster. The paper's heavy points are infinitely heavy and its ties break the wrong way.
    Here they are moved outwards instead, which leaves no tie that matters.

    Parameters
    ----------
    d
        The dimension, from 2 to 20. There are 2^(d+1) points, and k is 2^d.
    epsilon
        How far the heavy points are moved.
    heavy
        Their weight. The default, ``2 * 3**(d - 2) / epsilon``, is enough to mislead Ward.

    Returns
    -------
    WardInstance
        Its labels pair each light point with its heavy one. With the defaults, that is proved
        optimal for d up to 8.

    Examples
    --------
    >>> import measureclust as mc
    >>> X, weights, k, pairs = ward_exponential(4)
    >>> round(mc.ward(X, weights).cost(k) / mc.certify(X, pairs, weights).cost, 3)
    17.196
    """
    d = as_count(d, "d", least=2, most=_MOST_DIMENSIONS)
    epsilon = float(as_positive(epsilon, "epsilon"))
    heavy = 2 * 3 ** (d - 2) / epsilon if heavy is None else float(as_positive(heavy, "heavy"))
    later = np.arange(2, d + 1)
    signs = 2 * (np.arange(2**d)[:, None] >> np.arange(d)[::-1] & 1) - 1
    rest = np.sqrt(3.0 ** (later - 2) / 2.0 ** (later - 1))
    points = np.concatenate([signs * [first, *rest] for first in (1 + epsilon, np.sqrt(2) - 1)])
    return _instance(points, np.repeat([heavy, 1], 2**d), np.tile(np.arange(2**d), 2))


def ward_separated_not_optimal() -> WardInstance:
    """Six points on the line where Ward's 3 clusters are weakly 79-separated, yet not optimal."""
    return _instance([[0], [10], [15], [25], [1000], [1021]], np.ones(6), [0, 0, 1, 1, 2, 2])


def ward_separated_but_bad(q: int = 60, gap: float = 300) -> WardInstance:
    """Points where Ward's 9 clusters are weakly 181-separated, yet cost over twice the optimum.

    A block has ``q`` points at each corner of a box, and Ward keeps it whole so as to part eight
    far outliers. It is cheaper to part the corners and unite the outliers.

    Parameters
    ----------
    q
        The number of points at each corner. There are ``8 * q + 8`` in ``q + 11`` dimensions.
    gap
        The outliers are ``gap * √2`` apart. With ``q=160, gap=560``, Ward's clusters also have a
        centre separation above 2 + 2√2.
    """
    q = as_count(q, "q", least=1, most=_MOST_BLOCK_AXES)
    gap = float(as_positive(gap, "gap"))
    points = np.zeros((8 * q + 8, q + 11))
    points[:-8, :3] = np.repeat(list(product((0, 139), (0, 140), (0, 141))), q, axis=0)
    points[:-8, 3:-8] = np.tile(100 * np.eye(q), (8, 1))
    points[-8:, -8:] = gap * np.eye(8) + 10_000
    return _instance(points, np.ones(len(points)), np.repeat(np.arange(9), [q] * 8 + [8]))
