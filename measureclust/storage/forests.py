"""A forest: its tree and columns, and one of five records of where its clusters lie.

A pruned forest is written as if it had never had other clusters.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any, get_args

import numpy as np

from .._core.arrays import Array, Indices
from ..trees.colours import colour_numbers
from ..trees.forest import Accuracy, ClusterForest
from ..trees.geometry import Geometry
from ..trees.walks import nearest_kept
from .columns import columns_record, read_columns
from .functions import Functions
from .graphs import graph_record, read_graph
from .locators import codec_of
from .reading import Node
from .writing import Unstorable, narrowed, number

_REQUIRED = "birth", "peak", "mass"


def forest_record(forest: ClusterForest) -> dict[str, Any]:
    """Everything that a forest knows."""
    is_pruned = forest._origin is not None or forest._colours is not None
    return {
        "parents": forest.parents,
        "columns": columns_record(forest.columns),
        "accuracy": forest.accuracy,
        "tolerance": number(float(forest.tolerance)),
        "colours": narrowed(colour_numbers(forest), len(forest)) if is_pruned else None,
        "column_names": forest.column_names,
        **(_answers(forest) if forest.locator.tag else {"geometry": _geometry_record(forest)}),
    }


def _answers(forest: ClusterForest) -> dict[str, Any]:
    tag = forest.locator.tag
    assert tag
    return {
        "origins": forest._origin,
        "graph": graph_record(forest.graph),
        "locator": {"type": tag, **codec_of(tag).write(forest.locator)},
    }


def _geometry_record(forest: Any) -> dict[str, Any]:
    # Going by name spares the user of one engine the libraries of the others.
    name = type(forest.geometry).__name__
    if name == "GridGeometry":
        from .grids import cells_record

        return cells_record(forest)
    if name == "SampleGeometry":
        from .samples import sample_record

        return sample_record(forest)
    with suppress(Unstorable):
        if name == "SetsGeometry":
            from .steps import steps_record

            return steps_record(forest)
    from .rebuilt import source_record

    return source_record(forest)


def read_forest(node: Node, functions: Functions) -> ClusterForest:
    """The forest of a `forest_record`."""
    parents = node["parents"].preorder()
    children = np.bincount(parents + 1)[1:]
    node["parents"].require((children != 1).all(), "give no cluster an only child")
    columns = read_columns(node["columns"], len(parents))
    for name in _REQUIRED:
        column = columns.get(name, np.array([np.nan]))
        is_sound = column.dtype == object or not np.isnan(column).any()
        node["columns"].require(is_sound, f"have {name}, without NaN")
    accuracy, tolerance = node["accuracy"].text(*get_args(Accuracy)), node["tolerance"].real(0)
    colours = node["colours"].indices(parents.shape, 0, 2**31) if node["colours"] else None
    if "locator" in node.value:
        graph, codec = read_graph(node["graph"]), codec_of(node["locator"]["type"].text())
        locator = codec.read(node["locator"], graph, functions)
        origins = owner = None
        if node["origins"]:
            origins = node["origins"].indices(parents.shape, 0, len(graph.tree.parent))
            owner = nearest_kept(graph.tree.parent, origins)
        return codec.forest(
            parents, columns, locator, accuracy, tolerance, origins, owner,
            _colours=colours, column_names=node.column_names(),
        )
    kind, geometry = _read_geometry(node["geometry"], parents, columns, tolerance, functions)
    names = node.column_names()
    node.require(names is None or len(names) == geometry.dimension, "name each axis once")
    return kind(
        parents, columns, geometry, accuracy, tolerance, _colours=colours, column_names=names
    )


def _read_geometry(
    node: Node, parents: Indices, columns: dict[str, Array], tolerance: float, functions: Functions
) -> tuple[type[ClusterForest], Geometry]:
    name = node["type"].text("grid", "sample", "intervals", "steps", "source")
    if name == "grid":
        from .grids import GridForest, read_cells

        return GridForest, read_cells(node, parents, columns)
    if name == "sample":
        from .samples import SampleForest, read_sample

        return SampleForest, read_sample(node, parents, columns)
    if name == "intervals":
        from .version_1 import line_locator

        return ClusterForest, line_locator(node, parents, columns, functions)
    if name == "steps":
        from .steps import read_steps

        return ClusterForest, read_steps(node, parents)
    from .rebuilt import read_source

    return ClusterForest, read_source(node, parents, columns, tolerance, functions)
