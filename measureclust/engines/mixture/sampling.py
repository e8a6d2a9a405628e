"""Masses and volumes beyond the plane, by importance sampling with quasi-random points."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from ..._core.arrays import Floats, Indices
from ...calculus.gaussians import Gaussians
from ...trees.walks import subtree_sums
from .basins import AscentBasins
from .newton import Expansions

_REPLICATES = 16
# Student's t with 15 degrees of freedom stays within this 999 times in 1,000.
_STANDARD_ERRORS = 4.0
_MOST_COVERS = 64
_VOLUME_SAMPLES = 2**17
_LEADING_AXES = 3
_PILOTS = 64
# Points times the cost of each, divided by the tolerance. At 1e-3 that takes a few seconds.
_MOST_WORK = 2**22
_MOST_COORDINATES = 2**26


@cache
def _chi_quantiles(degrees: int) -> tuple[Floats, Floats]:
    """A table of normal scores, and of the lengths of normal vectors that have the same ranks."""
    from scipy.special import chdtri, ndtr

    scores = np.linspace(-6.5, 6.5, 4096)
    return scores, np.sqrt(chdtri(degrees, ndtr(-scores)))


def _normals(count: int, d: int, rng: np.random.Generator) -> Floats:
    """Standard normal points, which are most even in their lengths and their first coordinates.

    Those nearly decide which cluster holds a point, however many dimensions there are.
    """
    from scipy.special import ndtri
    from scipy.stats import qmc

    uniform = qmc.Sobol(d + 2, rng=rng).random_base2(math.ceil(math.log2(count)))[:count]
    scores, k = ndtri(uniform + 2.0**-31), min(_LEADING_AXES, d)

    def stretched(vectors: Floats, ranks: Floats) -> Floats:
        lengths = np.interp(ranks, *_chi_quantiles(vectors.shape[1]))
        return vectors * (lengths / np.linalg.norm(vectors, axis=1))[:, None]

    points = scores[:, 1 : k + 1]
    if d > k:
        points = np.hstack([points, stretched(scores[:, k + 2 :], scores[:, k + 1])])
    return stretched(points, scores[:, 0])


def _turned(bumps: Gaussians, means: Floats, factors: Floats) -> Floats:
    """Other factors of the same Gaussians, whose first axes are where f is least like them."""
    noise = np.random.default_rng(0).standard_normal((_PILOTS, means.shape[1]))
    points = means[:, None] + noise @ factors.mT
    gradients = bumps.at(points.reshape(-1, means.shape[1]), 1).gradient
    surprises = gradients.reshape(points.shape) @ factors + noise
    return factors @ np.linalg.eigh(surprises.mT @ surprises).eigenvectors[:, :, ::-1]


def _draws(
    bumps: Gaussians, shares: Floats, means: Floats, factors: Floats, samples: int
) -> Iterator[tuple[Floats, Floats]]:
    """Independent sets of points from a mixture, with the logarithms of their volumes."""
    # Sobol's points are even in aligned blocks whose lengths are powers of two.
    wanted = np.maximum(shares / shares.sum() * samples / _REPLICATES, 1)
    counts = 2 ** np.round(np.log2(wanted)).astype(np.int64)
    order = np.argsort(-counts, kind="stable")
    proposal = Gaussians.weighted(counts.astype(float), means, factors)
    axes, large = factors.copy(), counts >= _PILOTS
    axes[large] = _turned(bumps, means[large], factors[large])
    rng = np.random.default_rng(0)
    for _ in range(_REPLICATES):
        noise = _normals(int(counts.sum()), means.shape[1], rng)
        blocks = np.split(noise, counts[order].cumsum()[:-1])
        points = np.vstack([means[i] + z @ axes[i].T for i, z in zip(order, blocks, strict=True)])
        yield points, -proposal.at(points).level


def covers(spots: Expansions, births: Floats) -> tuple[Floats, Floats]:
    """For points above given levels, the Cholesky factors of Gaussians that are about as large
    as the level sets around them, and those sizes in local standard deviations."""
    heights = np.maximum(spots.levels - births, 1e-14)[:, None]
    bends = np.maximum(-spots.bends, np.minimum(0.3 * np.sqrt(heights), 1))
    sizes = np.sqrt(2 * heights / bends / spots.places.shape[1])
    upper = np.linalg.qr((spots.axes * sizes[:, None]).mT).R
    return upper.mT * np.sign(upper.diagonal(0, 1, 2))[:, None], sizes


def masses(basins: AscentBasins, tolerance: float) -> tuple[Floats, Floats]:
    """Each cluster's integral of f and an estimate of its error, which is within a share of the
    whole integral unless that takes too long."""
    m, d = basins.bumps.sketch.means.shape
    most = min(_MOST_WORK / tolerance / (m * (d * d + 20) + 2000), _MOST_COORDINATES / d)
    samples = max(min(32 / tolerance, _MOST_COORDINATES / d), 512)
    while True:
        totals, errors = _estimates(basins, int(samples))
        excess = errors[1:].max() / (tolerance * totals[0])
        if excess <= 1 or 2 * samples > most:
            return totals, errors
        # The error falls a little faster than with the square root.
        samples = min(samples * max(2, 1.5 * excess**1.8), most)


def _estimates(basins: AscentBasins, samples: int) -> tuple[Floats, Floats]:
    """`masses` from about so many points.

    Points come from f itself and, for a cluster that is smaller than a bump, from a Gaussian of
    that cluster's size. So a small mass has a small relative error too.
    """
    bumps, (parent, _, births) = basins.bumps, basins.tree
    tops = basins.modes.take(basins.graph.tree.summit[1:])
    shapes, sizes = covers(tops, births[1:])
    small = sizes.min(axis=1) < 1
    factors = bumps.sketch.factors
    logarithms = bumps.sketch.heights + np.log(factors.diagonal(0, 1, 2)).sum(axis=1)
    weights = np.exp(logarithms - logarithms.max())
    shares = np.append(
        2 * weights / weights.sum() + 0.5 / len(weights), np.full(small.sum(), 1 / len(parent))
    )
    means = np.vstack([bumps.sketch.means, tops.places[small]])
    factors = np.vstack([factors, shapes[small]])
    estimates, hits = [], np.zeros(len(parent))
    for points, log_volumes in _draws(bumps, shares, means, factors, samples):
        clusters, parts = basins.locate(points), np.exp(bumps.at(points).level + log_volumes)
        estimates.append(subtree_sums(parent, np.bincount(clusters, parts, len(parent))))
        hits += np.bincount(clusters, minlength=len(parent))
    return mass_errors(parent, estimates, hits)


def mass_errors(parent: Indices, estimates: list[Floats], hits: Floats) -> tuple[Floats, Floats]:
    """The means of replicates and their errors, given how many points each cluster has itself."""
    totals = np.mean(estimates, axis=0)
    errors = _STANDARD_ERRORS * np.std(estimates, axis=0, ddof=1) / math.sqrt(len(estimates))
    # Replicates agree on a part that all have missed, and it may be as large as a few points.
    return totals, np.hypot(errors, 4 * totals / np.maximum(subtree_sums(parent, hits), 4))


def log_volume(basins: AscentBasins, clusters: range, inside: Floats) -> float:
    """The logarithm of the volume of a cluster, given its subtree and points spread over it."""
    spots = Expansions.at(basins.bumps, inside[:: -(-len(inside) // _MOST_COVERS)])
    shapes, _ = covers(spots, basins.tree.births[clusters.start])
    total = -np.inf
    shares = np.ones(len(shapes))
    for points, log_volumes in _draws(basins.bumps, shares, spots.places, shapes, _VOLUME_SAMPLES):
        found = basins.locate(points)
        held = (clusters.start <= found) & (found < clusters.stop)
        total = np.logaddexp.reduce(log_volumes[held], initial=total)
    return float(total - math.log(_REPLICATES))
