"""The one door for graphs: pairs, triangles, adjacency matrices and networkx."""

from typing import Any

import numpy as np

from .arrays import Array, Indices
from .errors import InvalidInput
from .validation import real_array


def as_edges(graph: Any, count: int, name: str) -> Indices:
    """The links among ``count`` vertices, of shape ``(2, m)``. A link may be listed many times.

    A matrix links the row and the column of each entry that is not 0. The nodes of a networkx graph
    are the vertices' numbers if they can be, and otherwise stand for the vertices in their order.
    """
    if hasattr(graph, "tocoo"):
        _require_square(graph.shape, count, name)
        entries = graph.tocoo()
        ends, is_link = np.stack([entries.row, entries.col]), _is_link(entries.data, name)
        ends = ends if is_link.all() else ends.compress(is_link, axis=1)
    elif hasattr(graph, "adjacency"):
        if len(graph) != count:
            raise InvalidInput(f"{name} must have {count:,} nodes, not {len(graph):,}")
        is_numbered = set(graph) == set(range(count))
        numbers = {node: node if is_numbered else place for place, node in enumerate(graph)}
        ends = np.array([(numbers[a], numbers[b]) for a, b in graph.edges()]).reshape(-1, 2).T
    else:
        ends = _from_array(real_array(graph, name), count, name)
    return np.ascontiguousarray(ends, np.int32)


def _from_array(array: Array, count: int, name: str) -> Array:
    if not array.size:
        return np.empty((2, 0))
    is_narrow = array.ndim == 2 and array.shape[1] in (2, 3)
    # Of two or three vertices, a matrix has the shape of a list of pairs or triangles.
    if not is_narrow or (array.shape == (count, count) and np.isin(array, (0, 1)).all()):
        _require_square(array.shape, count, name)
        return np.stack(np.nonzero(_is_link(array, name)))
    is_vertex = (
        (array >= 0) & (array < count) & (array.dtype.kind != "f" or array == np.floor(array))
    )
    if not is_vertex.all():
        row, column = np.argwhere(~is_vertex)[0]
        raise InvalidInput(
            f"{name} must hold whole numbers from 0 to {count - 1:,}, but has "
            f"{array[row, column]} at row {row}"
        )
    return (
        array.T if array.shape[1] == 2 else np.stack([array, np.roll(array, 1, 1)]).reshape(2, -1)
    )


def _require_square(shape: tuple[int, ...], count: int, name: str) -> None:
    if shape != (count, count):
        raise InvalidInput(
            f"{name} must be a matrix of shape {(count, count)}, or list pairs or triangles in its "
            f"rows, but has shape {shape}"
        )


def _is_link(entries: Array, name: str) -> Array:
    if np.isnan(real_array(entries, name)).any():
        raise InvalidInput(f"{name} must not hold NaN")
    return entries != 0
