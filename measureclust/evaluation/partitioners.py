"""Any clustering method as a function from a resample to its labels at some levels."""

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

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
    if hasattr(method, "fit"):
        name = getattr(method, "__name__", type(method).__name__)
        method = _as_function(method() if isinstance(method, type) else method, seed)
    elif callable(method):
        name = getattr(method, "__name__", type(method).__name__)
    else:
        raise InvalidInput(
            f"method must be a callable, a model, estimate or one of {', '.join(LINKAGES)}, "
            f"not {clipped(repr(method), 40)}"
        )
    data = observe(X, "single", metric)
    table = X.copy() if hasattr(X, "iloc") and data.points else None  # type: ignore[union-attr]
    return name, data.size, partial(_by_callable, data, table, method)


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
    method: Callable[..., object],
    counts: Indices,
    levels: list[int],
    key: int | None,
) -> dict[int, Indices]:
    count_name, weight_name = _parameters(method)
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


def _parameters(method: Callable[..., object]) -> tuple[str | None, str | None]:
    """The names under which a callable takes the number of clusters and the weights, if it does."""
    try:
        later = list(inspect.signature(method).parameters.values())[1:]
    except ValueError:  # A compiled function may not tell.
        return None, None
    later = [one for one in later if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    needed = [one.name for one in later if one.default is one.empty]
    # An optional k is something else, such as a number of neighbours.
    count = next((one.name for one in later if one.name == "n_clusters"), None)
    count = next((name for name in needed if name in _COUNT_NAMES), count)
    weights = [one.name for one in later if one.name in _WEIGHT_NAMES]
    return count, next((name for name in weights + needed if name != count), None)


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


def _as_function(model: Any, seed: int) -> Callable[..., object]:
    """A function that fits a copy of a model, with a seed wherever the model has none."""
    given = model.get_params() if hasattr(model, "get_params") else {}
    unseeded = [name for name in given if name.endswith("random_state") and given[name] is None]
    model = copy.deepcopy(model)
    if unseeded:
        model.set_params(**dict.fromkeys(unseeded, seed % 2**32))
    counted = [name for name in given if name.endswith("n_clusters") and type(given[name]) is int]
    return partial(_fit_with, model, counted[-1]) if counted else partial(_fit, model)


def _fit(model: Any, X: Data) -> object:
    model = copy.deepcopy(model)
    return model.fit_predict(X) if hasattr(model, "fit_predict") else model.fit(X)


def _fit_with(model: Any, name: str, X: Data, k: int) -> object:
    return _fit(copy.deepcopy(model).set_params(**{name: k}), X)
