"""A forest as a graph of networkx."""

from __future__ import annotations

import gc
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Array, Indices

if TYPE_CHECKING:
    import networkx as nx


def digraph(parents: Indices, columns: Mapping[str, Array]) -> nx.DiGraph:
    """The rows as nodes with their columns, and an edge from each parent to each child."""
    import networkx as nx

    graph, children, was_enabled = nx.DiGraph(), np.flatnonzero(parents >= 0), gc.isenabled()
    # Millions of new dicts would set off one search after another for garbage, and none is any.
    gc.disable()
    try:
        graph.add_nodes_from(range(len(parents)))
        rows = [row for _, row in graph.nodes.data()]
        for name, column in columns.items():
            for row, value in zip(rows, column.tolist(), strict=True):
                row[name] = value
        graph.add_edges_from(zip(parents[children].tolist(), children.tolist(), strict=True))
    finally:
        if was_enabled:
            gc.enable()
    return graph
