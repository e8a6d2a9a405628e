"""`estimate`: the cluster tree of the density behind a sample."""

import math
from typing import Any

import numpy as np

from ..._core.errors import InvalidInput
from ..._core.validation import as_count, as_real, as_weights, exact_points
from ...trees.sweep import sweep
from ...trees.walks import subtree_sums
from ..grid.labelling import BirthIndex
from .balls import Balls, evened
from .evidence import log_p_values
from .forest import SampleForest, SampleGeometry, densities
from .relief import bridged, relief_of
from .rows import Sample

_MOST_PAIRS = 2**39
_USUAL_K = 30
_LARGEST_DEFAULT_K = 300
# Log levels closer than this, for each dimension, differ only by rounding.
_ROUNDING = 1e-7


def estimate(
    X: Any, weights: Any = None, *, k: int | None = None, significance: float | None = 0.05
) -> SampleForest:
    """Estimate the cluster tree of the density from which ``X`` was drawn.

    The levels are those of the k-nearest-neighbour density, and the clusters are the components
    of its level sets on the neighbour graph. The order of the rows, an offset and a common scale
    do not matter; the columns' relative scales do.

    Parameters
    ----------
    X : array of shape (n, d)
        The sample. A flat array is n points on a line. Integers beyond 2^53 are refused if
        rounding them to floats would matter.
    weights : array of shape (n,), optional
        Whole numbers stand for repeated rows. Other weights are relative.
    k : int, optional
        The number of rows in each ball, its centre included. The default grows like n^0.55 to
        n^0.6, up to 300. Its product with the number of distinct rows may be at most 2^39.
    significance : float or None
        The accepted chance that noise alone makes a split. None keeps every split.

    Returns
    -------
    SampleForest
        A `ClusterForest` with the column ``p_value`` and the method ``flat_labels``. Densities and
        masses are those of a probability distribution.

    Examples
    --------
    >>> estimate([0, 1, 2, 4, 6, 7, 8], k=2, significance=None).flat_labels().tolist()
    [0, 0, 0, -1, 1, 1, 1]
    """
    given = exact_points(X)
    rows = given.values
    significance = None if significance is None else as_real(significance, "significance")
    if significance is not None and not 0 < significance < 1:
        raise InvalidInput(f"significance must be between 0 and 1, or None, not {significance}")
    sample = Sample.of(rows, as_weights(weights, len(rows)))
    balls = Balls.of(sample, _ball_weight(sample, k))
    squares, levels, edges = balls.around_points()
    if given.residues is not None:
        sample.require_unharmed(given.residues, squares)
    relief, d = relief_of(levels, edges), sample.frame.dimension
    del edges
    if significance is not None:
        relief = bridged(relief, sample.cloud, squares, levels, d)
        levels, heights = np.split(
            evened(np.append(levels, relief.passes.levels), d), [len(levels)]
        )
        relief = relief._replace(passes=relief.passes._replace(levels=heights))

    skeleton = sweep(levels[relief.peaks], *relief.passes)
    parents, summits = skeleton.parent.astype(np.int64), relief.peaks[skeleton.summit]
    births, peaks = skeleton.births(relief.passes.levels, -np.inf), levels[summits]
    clusters = BirthIndex.of(births).labels(relief.basins, levels, skeleton.home)
    weightless = sample.frame.place(rows[sample.slots < 0])
    geometry = SampleGeometry(
        balls,
        squares,
        levels,
        relief,
        parents,
        births,
        skeleton.home,
        summits,
        clusters,
        weightless,
    )
    masses = subtree_sums(parents, np.bincount(clusters, sample.weights, len(parents)))
    sizes = np.bincount(geometry.labels(None) + 1, minlength=len(parents) + 1)[1:]
    evidence = log_p_values(balls, squares, relief, skeleton, significance or 1)
    columns = {
        "birth": densities(births),
        "peak": densities(peaks),
        "mass": masses / sample.weights.sum(),
        "size": subtree_sums(parents, sizes),
        "log_birth": births,
        "log_peak": peaks,
        "p_value": np.exp(evidence),
    }
    wanted = peaks - births > _ROUNDING * d
    if significance is not None:
        wanted &= evidence <= math.log(significance)
    return SampleForest(parents, columns, geometry, "estimated").select(wanted)


def _ball_weight(sample: Sample, k: Any) -> float:
    if k is None:
        usual = np.clip(_USUAL_K, sample.size**0.55, sample.size**0.6)
        observations = np.clip(np.rint(usual), 2, _LARGEST_DEFAULT_K)
        return float(min(observations * sample.unit, sample.weights.sum()))
    # A point's ball holds about k / mean weight of the others.
    total, count = sample.weights.sum(), len(sample.weights)
    return float(as_count(k, "k", least=1, most=round(total * min(_MOST_PAIRS / count**2, 1))))
