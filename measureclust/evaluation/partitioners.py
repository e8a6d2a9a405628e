"""Any clustering method as a function from a resample to its labels at some levels."""

import copy
import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Indices
from .._core.errors import InvalidInput
from .._core.types import Data
from ..engines.sample.forest import SampleForest
from ..engines.sample.method import estimate
from ..hierarchies.ward.method import LINKAGES, agglomerate, observe
from ..hierarchies.ward.observations import Observations
from ..trees.hierarchy import Hierarchy
from ..trees.text import clipped
from .nesting import as_partition

#: From how often each row was drawn and some k, to the drawn rows' labels for each k. A method that
#: chooses its own number gives one entry: under the third argument, or if that is None the number.
Partitioner = Callable[[Indices, list[int], int | None], dict[int, Indices]]

_COUNT_NAMES = ("k", "n_clusters")
_WEIGHT_NAMES = ("weights", "sample_weight")


class _Call(NamedTuple):
    """A function of rows, and its names for the number of clusters and the weights, if any."""

    function: Callable[..., object]
    count_name: str | None
    weight_name: str | None


def partitioner(
    X: Data, method: Any, metric: str | None, seed: int
) -> tuple[str, int, Partitioner]:
    """The name of a method, the number of rows, and the method bound to a copy of them."""
    is_named = isinstance(method, str)
    if is_named and method in LINKAGES:
        data = observe(X, method, metric)
        return method, data.size, partial(_by_linkage, data, method)
    if is_named and method == "estimate":
        data = observe(X, "ward", metric)
        return method, data.size, partial(_by_estimate, data)
    if not hasattr(method, "fit") and not callable(method):
        raise InvalidInput(
            f"method must be a callable, a model, estimate or one of {', '.join(LINKAGES)}, "
            f"not {clipped(repr(method), 40)}"
        )
    name = getattr(method, "__name__", type(method).__name__)
    data = observe(X, "single", metric)
    if hasattr(method, "fit"):
        call = _of_model(method() if isinstance(method, type) else method, metric, seed)
    else:
        call = _of_function(method, metric)
    table = X.copy() if hasattr(X, "iloc") and data.points else None  # type: ignore[union-attr]
    return name, data.size, partial(_by_callable, data, table, call)


def _by_linkage(
    data: Observations, method: str, counts: Indices, levels: list[int], key: int | None
) -> dict[int, Indices]:
    rows = np.flatnonzero(counts)
    tree = agglomerate(data.take(rows), method, counts[rows].astype(float))
    return {k: _cut(tree, k) for k in levels}


def _by_estimate(
    data: Observations, counts: Indices, levels: list[int], key: int | None
) -> dict[int, Indices]:
    rows = np.flatnonzero(counts)
    forest = estimate(_plain(data, None, rows), counts[rows], metric=data.metric)
    return {k: _cut(forest, k) for k in levels}


def _by_callable(
    data: Observations,
    table: Any,
    call: _Call,
    counts: Indices,
    levels: list[int],
    key: int | None,
) -> dict[int, Indices]:
    method, count_name, weight_name = call
    rows = np.arange(data.size).repeat(1 if weight_name else counts)
    # Where each drawn row is among those that the method gets.
    places = rows.searchsorted(np.flatnonzero(counts))

    def run(**options: object) -> Hierarchy | SampleForest | Indices:
        options |= {weight_name: counts.copy()} if weight_name else {}
        return _read_result(method(_plain(data, table, rows), **options), len(rows))

    if count_name:
        return {k: _cut(run(**{count_name: k}), k)[places] for k in levels}
    if isinstance(result := run(), np.ndarray):
        return {int(result.max()) + 1 if key is None else key: result[places]}
    return {k: _cut(result, k)[places] for k in levels}


def _of_function(method: Callable[..., object], metric: str | None) -> _Call:
    try:
        later = list(inspect.signature(method).parameters.values())[1:]
    except ValueError:  # A compiled function may not tell.
        later = []
    later = [one for one in later if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    if options := _metric_option(metric, [one.name for one in later]):
        method, later = partial(method, **options), [one for one in later if one.name != "metric"]
    needed = [one.name for one in later if one.default is one.empty]
    # An optional k is something else, such as a number of neighbours.
    count = next((one.name for one in later if one.name == "n_clusters"), None)
    count = next((name for name in needed if name in _COUNT_NAMES), count)
    weights = [one.name for one in later if one.name in _WEIGHT_NAMES]
    return _Call(method, count, next((name for name in weights + needed if name != count), None))


def _metric_option(metric: str | None, parameters: Collection[str]) -> dict[str, object]:
    """The keyword that hands a metric on. Two of them need none, as they only say what X is."""
    if metric is not None and "metric" in parameters:
        return {"metric": metric}
    if metric not in (None, "euclidean", "precomputed"):
        raise InvalidInput(
            f"method has no parameter metric, so it cannot be given {metric!r}; "
            "leave metric out, and apply it within the method"
        )
    return {}


def _plain(data: Observations, table: Any, rows: Indices) -> Any:
    """A copy of some rows, in the form that the caller gave."""
    if table is not None:
        return table.iloc[rows].copy()
    some = data.take(rows)
    if some.points is not None:
        return some.points.values
    return some.distances if some.sparse is None else some.sparse


def _read_result(result: Any, size: int) -> Hierarchy | SampleForest | Indices:
    """A tree on the rows, or their labels from 0 with -1 for noise."""
    result = getattr(result, "labels_", result)
    if not isinstance(result, Hierarchy | SampleForest):
        if np.ndim(result) == 2 and np.shape(result)[1] == 4:
            result = Hierarchy(result)
        else:
            return as_partition(result, size, "the result of method")
    rows = result.size if isinstance(result, Hierarchy) else len(result.flat_labels())
    if rows != size:
        raise InvalidInput(f"method must give a tree on {size:,} rows, not on {rows:,}")
    return result


def _cut(result: Hierarchy | SampleForest | Indices, k: int) -> Indices:
    """The labels for ``k`` clusters, or for as many as a tree has."""
    if isinstance(result, Hierarchy):
        return result.cut(min(k, result.size))
    if isinstance(result, SampleForest):
        for count in range(k, 0, -1):
            with suppress(InvalidInput):
                return result.flat_labels(assign_all=True, n_clusters=count)
        return result.flat_labels()
    return result


def _of_model(model: Any, metric: str | None, seed: int) -> _Call:
    """A function that fits a copy of a model, with a seed wherever the model has none."""
    given = model.get_params() if hasattr(model, "get_params") else {}
    unseeded = [name for name in given if name.endswith("random_state") and given[name] is None]
    model = copy.deepcopy(model)
    if options := dict.fromkeys(unseeded, seed % 2**32) | _metric_option(metric, given):
        model.set_params(**options)
    counted = [name for name in given if name.endswith("n_clusters") and type(given[name]) is int]
    count_name = counted[-1] if counted else None
    # A fixed graph numbers the rows, so they must stay in place and be resampled by weights.
    graphs = [given[name] for name in given if name.endswith("connectivity")]
    is_fixed = any(graph is not None and not callable(graph) for graph in graphs)
    if is_fixed and "sample_weight" not in inspect.signature(model.fit).parameters:
        raise InvalidInput(
            "method's connectivity is a graph on all rows, which a resample does not fit; "
            "make it a function of X, or use measureclust.estimators.Ward, which takes weights"
        )
    return _Call(
        partial(_fit, model, count_name), count_name, "sample_weight" if is_fixed else None
    )


def _fit(model: Any, count_name: str | None, X: Data, **options: object) -> object:
    model = copy.deepcopy(model)
    if count_name:
        model.set_params(**{count_name: options.pop(count_name)})
    return (model.fit_predict if hasattr(model, "fit_predict") else model.fit)(X, **options)
