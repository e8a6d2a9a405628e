"""`ward` and `linkage`: from the user's data to a `Hierarchy`."""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.edges import as_edges
from ..._core.errors import InvalidInput
from ..._core.executors import require_executor
from ..._core.types import Data
from ..._core.validation import as_weights
from ...neighbours.matrices import METRICS, require_metric
from ...trees.hierarchy import Hierarchy
from ...trees.linkage import subtree_totals
from .analysis import WardAnalysis, level_sums
from .chain import follow_in_store
from .dense import dense_merges, merge_parts, single_merges
from .graph import merge_linked
from .merges import Merges, as_linkage, new_merges, reporter
from .observations import EMBEDDED, Observations
from .pairwise import pairwise_merges
from .stores import Means, kmeans_increases, new_store

LINKAGES = ("ward", "single", "average", "complete")


def ward(
    X: Data,
    weights: Data | None = None,
    *,
    metric: str | None = None,
    connectivity: object = None,
    executor: Executor | None = None,
) -> Hierarchy:
    """Ward's hierarchy: each merge raises the k-means cost as little as possible.

    The result is exact up to float64 rounding, and takes memory linear in the input. It does not
    depend on the number of threads, nor, for points without a graph, on the order of the rows.

    Parameters
    ----------
    X
        Points of shape ``(n, d)``, dense or sparse. A flat array is n points on a line, unless
        the metric is ``"precomputed"``.
    weights
        One weight for each row, none negative and not all zero. A whole weight acts as that many
        copies of the row. A row of weight 0 joins the nearest weighted row at height 0.
    metric
        By default ``"euclidean"``. With ``"cosine"``, or ``"haversine"`` for latitudes and
        longitudes in radians, it is Ward's method on the unit vectors. With ``"precomputed"``,
        ``X`` is a square or condensed matrix of up to 25,000 rows, and it is R's ``ward.D2``.
    connectivity
        A graph on the rows: pairs, triangles, an adjacency matrix or a networkx graph. Only
        clusters that it links may merge, until none are linked. Heights may then fall.
    executor
        A Dask ``Client`` or a `concurrent.futures.Executor`, which multiplies all pairs of wide
        dense data, with the same result. It is left idle where a tree is the faster search.

    Returns
    -------
    Hierarchy
        Its heights are √(2 · increase in cost), as SciPy's are. ``cost(k)`` is the weighted sum of
        squared distances to the centroids.

    Raises
    ------
    InvalidInput
        If a value is not a finite real number, a height would exceed the range of a float, or no
        metric is given for what looks like a matrix of distances.

    Examples
    --------
    >>> import measureclust as mc
    >>> H = mc.ward([0, 1, 4, 9])
    >>> H.cut(2)
    array([0, 0, 0, 1])
    >>> round(H.cost(2), 6)
    8.666667
    >>> mc.ward([0, 9, 1, 4], connectivity=[(0, 1), (1, 2), (2, 3)]).cut(2)
    array([0, 1, 1, 1])
    """
    require_executor(executor)
    data = observe(X, "ward", metric)
    edges = None if connectivity is None else as_edges(connectivity, data.size, "connectivity")
    return agglomerate(data, "ward", as_weights(weights, data.size), edges, executor=executor)


def linkage(
    X: Data, method: str, weights: Data | None = None, *, metric: str | None = None
) -> Hierarchy:
    """The hierarchy in which the two nearest clusters merge, for some distance between clusters.

    Ward's, single linkage under the first three metrics, and average linkage under cosine take
    memory linear in the input. The others hold every distance, for up to 25,000 rows.

    Parameters
    ----------
    X, weights
        As for `ward`.
    method
        ``"ward"``, or for the least, mean or greatest distance between two clusters' rows,
        ``"single"``, ``"average"`` or ``"complete"``.
    metric
        ``"euclidean"``, which is the default, ``"cosine"``, ``"haversine"`` or ``"precomputed"``.
        All but Ward's also take SciPy's other names.

    Returns
    -------
    Hierarchy
        Its heights are those distances. ``cost(k)`` is the k-means cost, as for `ward`.

    Examples
    --------
    >>> linkage([0, 1, 4, 9], "complete").heights
    array([1., 4., 9.])
    """
    data = observe(X, method, metric)
    return agglomerate(data, method, as_weights(weights, data.size))


def observe(X: Data, method: str, metric: str | None) -> Observations:
    """Check that a method and a metric go together, and read the rows."""
    if not isinstance(method, str) or method not in LINKAGES:
        raise InvalidInput(f"method must be one of {', '.join(LINKAGES)}, not {method!r}")
    accepted = (*EMBEDDED, "precomputed") if method == "ward" else sorted([*METRICS, "haversine"])
    require_metric(metric, accepted)
    return Observations.of(X, metric)


@np.errstate(over="ignore", under="ignore")
def agglomerate(
    data: Observations,
    method: str,
    weights: Floats,
    edges: Indices | None = None,
    *,
    is_sorted: bool = False,
    executor: Executor | None = None,
) -> Hierarchy:
    """The hierarchy of checked input. ``is_sorted`` numbers its clusters as the estimator does."""
    weights, vectors, linked = weights.copy(), data.vectors, 0
    if edges is not None:
        merges, linked = _constrained_merges(data, weights, edges)
    elif vectors and (method == "ward" or (method, data.metric) == ("average", "cosine")):
        merges = dense_merges(vectors, weights, method == "average", executor)
    elif vectors and method == "single" and data.metric in EMBEDDED:
        merges = single_merges(vectors, weights)
        data.from_chords(merges.heights)
    else:
        merges = pairwise_merges(data, method, weights)
    if merges.heights.max(initial=0) == np.inf:
        raise InvalidInput("the heights exceed the largest float; scale X or weights down")
    tree, costs = as_linkage(merges, linked), None
    if method == "ward":
        costs = level_sums(tree[:, 2] / 2 * tree[:, 2])
    elif data.distances is not None:  # The result keeps no matrix to work them out from later.
        costs = level_sums(kmeans_increases(data, weights, tree[:, :2].astype(np.int64)))
    kept = replace(data, distances=None, row_names=None)
    if not weights.all():
        kept = kept.take(_hosts(weights, Hierarchy(tree).cut(height=0)))
    name, columns = method.replace("ward", "Ward"), data.points.headings if data.points else None
    analysis = WardAnalysis(kept, weights, is_sorted)
    return Hierarchy(tree, costs, "kmeans", name, None, analysis, columns, data.row_names)


def _constrained_merges(data: Observations, weights: Floats, edges: Indices) -> tuple[Merges, int]:
    """The merges along the edges, then plain Ward's on the parts, and the number of the former."""
    merges, (store, units) = new_merges(data.size), new_store(data, weights)
    with reporter(merges, "ward") as report:
        nodes, linked = merge_linked(store, edges, merges, report), int(merges.done[0])
        if linked < len(merges.pairs):
            (merge_parts if isinstance(store, Means) else follow_in_store)(
                store, nodes, merges, report
            )
    np.ldexp(merges.heights, units.length + units.weight, out=merges.heights)
    if not weights.all():
        merges.heights[~subtree_totals(merges.pairs, weights)[merges.pairs].all(axis=1)] = 0
    return merges, linked


def _hosts(weights: Floats, labels: Indices) -> Indices:
    """Each row, or in place of one of weight 0 the row that it joins, so that none is revealed."""
    rows, hosts = np.arange(len(labels)), np.full(len(labels), weights.argmax())
    hosts[labels[weights > 0]] = rows[weights > 0]
    return np.where(weights > 0, rows, hosts[labels])
