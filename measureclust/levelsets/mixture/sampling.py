"""Masses and volumes beyond the plane, by importance sampling with quasi-random points."""

import math
from collections.abc import Iterator

import numpy as np

from ..._core.arrays import Floats, Indices
from ...measures.gaussians import Gaussians
from ...trees.walks import subtree_sums
from .basins import Basins
from .flows import Spots

_REPLICATES = 8
# Student's t with 7 degrees of freedom stays within this 99 times in 100.
_STANDARD_ERRORS = 3.5
_MOST_COVERS = 64


def _draws(
    shares: Floats, means: Floats, factors: Floats, samples: int
) -> Iterator[tuple[Floats, Floats]]:
    """Independent sets of points from a mixture, with the logarithms of their volumes."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    # Sobol's points are even in aligned blocks whose lengths are powers of two.
    wanted = np.maximum(shares / shares.sum() * samples / _REPLICATES, 1)
    counts = 2 ** np.round(np.log2(wanted)).astype(np.int64)
    order = np.argsort(-counts, kind="stable")
    proposal = Gaussians.weighted(counts.astype(float), means, factors)
    rng = np.random.default_rng(0)
    for _ in range(_REPLICATES):
        sobol = qmc.Sobol(means.shape[1], rng=rng)
        uniform = sobol.random_base2(math.ceil(math.log2(counts.sum())))[: counts.sum()]
        blocks = np.split(ndtri(uniform + 2.0**-31), counts[order].cumsum()[:-1])
        points = np.vstack(
            [means[i] + z @ factors[i].T for i, z in zip(order, blocks, strict=True)]
        )
        yield points, -proposal.at(points).level


def _covers(spots: Spots, births: Floats) -> tuple[Floats, Floats]:
    """For points above given levels, the Cholesky factors of Gaussians that are about as large
    as the level sets around them, and those sizes in local standard deviations."""
    heights = np.maximum(spots.levels - births, 1e-14)[:, None]
    bends = np.maximum(-spots.bends, np.minimum(0.3 * np.sqrt(heights), 1))
    sizes = np.sqrt(2 * heights / bends / spots.places.shape[1])
    upper = np.linalg.qr((spots.axes * sizes[:, None]).mT).R
    return upper.mT * np.sign(upper.diagonal(0, 1, 2))[:, None], sizes


def masses(basins: Basins, summits: Indices, samples: int) -> tuple[Floats, Floats]:
    """Each cluster's integral of f, and an estimate of its error.

    Points come from f itself and, for a cluster that is smaller than a bump, from a Gaussian of
    that cluster's size. So a small mass has a small relative error too.
    """
    bumps, (parent, _, births) = basins.bumps, basins.tree
    tops = basins.modes.take(summits[1:])
    covers, sizes = _covers(tops, births[1:])
    small = sizes.min(axis=1) < 1
    factors = bumps.factors
    logarithms = bumps.heights + np.log(factors.diagonal(0, 1, 2)).sum(axis=1)
    weights = np.exp(logarithms - logarithms.max())
    shares = np.append(
        weights / weights.sum() + 1 / len(weights), np.full(small.sum(), 2 / len(parent))
    )
    means = np.vstack([bumps.means, tops.places[small]])
    estimates, hits = [], np.zeros(len(parent))
    for points, log_volumes in _draws(shares, means, np.vstack([factors, covers[small]]), samples):
        clusters, parts = basins.locate(points), np.exp(bumps.at(points).level + log_volumes)
        estimates.append(subtree_sums(parent, np.bincount(clusters, parts, len(parent))))
        hits += np.bincount(clusters, minlength=len(parent))
    totals = np.mean(estimates, axis=0)
    errors = _STANDARD_ERRORS * np.std(estimates, axis=0, ddof=1) / math.sqrt(_REPLICATES)
    # Replicates agree on a part that all have missed, and it may be as large as a few points.
    return totals, np.hypot(errors, 4 * totals / np.maximum(subtree_sums(parent, hits), 4))


def log_volume(basins: Basins, clusters: range, inside: Floats, samples: int) -> float:
    """The logarithm of the volume of a cluster, given its subtree and points spread over it."""
    spots = Spots.at(basins.bumps, inside[:: -(-len(inside) // _MOST_COVERS)])
    covers, _ = _covers(spots, basins.tree.births[clusters.start])
    total = -np.inf
    for points, log_volumes in _draws(np.ones(len(covers)), spots.places, covers, samples):
        found = basins.locate(points)
        held = (clusters.start <= found) & (found < clusters.stop)
        total = np.logaddexp.reduce(log_volumes[held], initial=total)
    return float(total - math.log(_REPLICATES))
