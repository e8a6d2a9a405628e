"""A hierarchy: its merges and costs, and the data behind its centres and bounds."""

from typing import Any

import numpy as np

from .._core.arrays import Floats
from .._core.tables import ColumnNames
from .._core.validation import ExactPoints, as_weights, exact_points
from ..hierarchies.ward.analysis import WardAnalysis
from ..hierarchies.ward.observations import Observations
from ..neighbours.matrices import METRICS
from ..neighbours.sparse import read_sparse
from ..trees.hierarchy import Analysis, Hierarchy
from .reading import Node
from .writing import Record, narrowed, number


def hierarchy_record(H: Hierarchy) -> Record:
    """Everything that a hierarchy knows. Costs that it has not needed yet stay unknown."""
    return {
        "merges": narrowed(H.linkage[:, :2], 2 * H.size),
        "heights": H.heights,
        "sizes": narrowed(H.linkage[:, 3], H.size),
        "costs": H._costs,
        "objective": H.objective,
        "method": H.method,
        "guarantee": number(H.guarantee),
        "column_names": H.column_names,
        "row_names": H.row_names,
        "data": None if type(H._analysis) is Analysis else _data_record(H._analysis),
    }


def _data_record(analysis: Any) -> Record:
    if isinstance(analysis, WardAnalysis):
        points, sparse = analysis.data.points, analysis.data.sparse
        return {
            "type": "weighted points",
            "metric": analysis.data.metric,
            "points": points and points.values,
            "residues": points and points.residues,
            "sparse": None if sparse is None else _sparse_record(sparse),
            "weights": analysis.weights if (analysis.weights != 1).any() else None,
            "is_sorted": analysis.is_sorted,
            "optima": analysis.optima,
        }
    goal, space = analysis.objective, analysis.objective.space
    with np.errstate(over="ignore"):
        limits, bounds = space.unscaled(analysis.limits), space.unscaled(analysis.bounds)
    given = space.given
    return {
        "type": "metric space",
        "points": given.values,
        "residues": given.residues,
        "metric": space.metric,
        "is_metric": bool(space.is_metric),
        "centers": goal.listed if len(goal.listed) else None,
        "limits": limits,
        "bounds": bounds,
    }


def _sparse_record(rows: Any) -> Record:
    columns = narrowed(rows.indices, rows.shape[1])
    return {"width": rows.shape[1], "starts": rows.indptr, "columns": columns, "values": rows.data}


def read_hierarchy(node: Node) -> Hierarchy:
    """The hierarchy of a `hierarchy_record`."""
    linkage = _read_linkage(node)
    n, objective, data = len(linkage) + 1, node["objective"].text(), node["data"]
    costs = node["costs"].floats((n,), infinite=True) if node["costs"] else None
    guarantee = node["guarantee"].real(1) if node["guarantee"] else None
    names = node.column_names()
    if not data:
        analysis = Analysis()
    elif data["type"].text("weighted points", "metric space") == "metric space":
        analysis = _read_levels(data, objective, n, names)
    else:
        analysis = _read_weighted(data, n, names)
        has_costs = costs is not None or analysis.data.metric != "precomputed"
        node.require(objective == "kmeans" and has_costs, "have the costs of kmeans")
    rows = node["row_names"] if node.version > 1 else None
    row_names = tuple(name.text() for name in rows.list(n)) if rows else None
    method = node["method"].text()
    return Hierarchy(linkage, costs, objective, method, guarantee, analysis, names, row_names)


def _read_points(node: Node, n: int, names: ColumnNames | None) -> ExactPoints:
    """Version 1 kept the digits beyond float64 in the type of the points."""
    shape = (n, None if names is None else len(names))
    points = exact_points(node["points"].array("biuf", shape), "points")
    if node.version == 1 or not node["residues"]:
        return ExactPoints(points.values, points.residues, names)
    residues = node["residues"].floats(points.values.shape)
    is_small = np.abs(residues) <= np.abs(points.values) * 2.0**-52
    node["residues"].require(is_small.all(), "lie below the last digit of the points")
    return ExactPoints(points.values, residues, names)


def _read_linkage(node: Node) -> Floats:
    heights = node["heights"].floats((None,), 0)
    n = len(heights) + 1
    merges = node["merges"].indices((n - 1, 2), 0, 2 * n - 2, None)
    first, second = merges.T
    is_used = np.zeros(2 * n - 2, bool)
    is_used[merges] = True
    exist = np.maximum(first, second) < np.arange(n, 2 * n - 1)
    node["merges"].require(is_used.all() and exist.all(), "unite each node once, after it is made")
    sizes = node["sizes"].indices((n - 1,), 2, n + 1, None)
    counts = np.append(np.ones(n, np.min_scalar_type(-2 * n)), sizes)
    node["sizes"].require(np.array_equal(counts[first] + counts[second], sizes), "count the rows")
    linkage = np.empty((n - 1, 4))
    linkage[:, :2], linkage[:, 2], linkage[:, 3] = merges, heights, sizes
    return linkage


def _read_weighted(node: Node, n: int, names: ColumnNames | None) -> WardAnalysis:
    metric = node["metric"].text(*METRICS, "haversine") if node.version > 1 else "euclidean"
    if node.version > 1 and node["sparse"]:
        data = Observations(
            n, node["metric"].text("euclidean", "cosine"), None, _read_sparse(node["sparse"], n)
        )
        node.require(names is None, "have no names of columns")
    else:
        data = Observations(
            n, metric, None if metric == "precomputed" else _read_points(node, n, names)
        )
    weights = as_weights(node["weights"].floats((n,)) if node["weights"] else None, n)
    optima = node["optima"].floats((n,), 0, infinite=True) if node["optima"] else None
    return WardAnalysis(data, weights, node.version > 1 and node["is_sorted"].flag(), optima)


def _read_sparse(node: Node, n: int) -> Any:
    from scipy.sparse import csr_array

    width, values = node["width"].integer(1, 2**31 - 1), node["values"].floats((None,))
    starts = node["starts"].indices((n + 1,), 0, len(values) + 1)
    is_tiling = starts[0] == 0 and starts[-1] == len(values) and (np.diff(starts) >= 0).all()
    node["starts"].require(is_tiling, "rise from 0 to the number of values")
    columns = node["columns"].indices(values.shape, 0, width)
    return read_sparse(csr_array((values, columns, starts), (n, width)))


def _read_levels(node: Node, objective: str, n: int, names: ColumnNames | None) -> Analysis:
    from ..hierarchies.metric.levels import MetricAnalysis
    from ..hierarchies.metric.objectives import Objective

    points, metric = _read_points(node, n, names), node["metric"].text()
    data = points.values if metric == "precomputed" else points
    centers = node["centers"].floats((None, n)) if node["centers"] else None
    goal = Objective.of(data, objective, metric, centers, is_metric=node["is_metric"].flag())
    # A space may work in a unit of its own, which is a power of two that need not be a float.
    unit = np.frexp(goal.space.unscaled(2.0**479))[1] - 480
    limits = node["limits"].floats((n - 1,), 0, infinite=True)
    bounds = node["bounds"].floats((n,), 0, infinite=True)
    with np.errstate(over="ignore"):
        return MetricAnalysis(goal, np.ldexp(limits, -unit), np.ldexp(bounds, -unit))
