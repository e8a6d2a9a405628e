"""A forest: its graph and locator, the clusters that pruning has left, and their columns."""

from typing import get_args

import numpy as np

from .._core.arrays import Indices
from ..engines.joined import JoinedLocator
from ..trees.cuts import CutLocator
from ..trees.forest import Accuracy, ClusterForest, share_of_levels
from ..trees.graph import PeakGraph
from ..trees.locator import Locator
from ..trees.walks import nearest_kept
from .codec import Codec
from .columns import columns_record, read_columns
from .functions import Functions
from .graphs import graph_record, read_graph
from .locators import codec_of
from .reading import Node
from .trees import TreeLocator
from .version_1.locators import migrated
from .writing import Record, Unstorable, narrowed, number

_REQUIRED = "birth", "peak", "mass"
# Sums nest forests only a few deep.
_DEEPEST = 16


def forest_record(forest: ClusterForest) -> Record:
    """Everything that a forest knows. If data cannot describe its locator, the rest."""
    locator = forest.locator
    try:
        answers = _answers(locator)
    except Unstorable:
        answers = _answers(TreeLocator.of(locator))
    is_pruned = forest._origin is not None
    has_colours = is_pruned or forest._colours is not None
    return {
        "origins": forest._origin,
        "columns": columns_record(forest.columns),
        "accuracy": forest.accuracy,
        "tolerance": number(float(forest.tolerance)),
        "relative_tolerance": number(float(forest.relative_tolerance)),
        "colours": narrowed(forest._colour_numbers(), 127) if has_colours else None,
        "column_names": forest.column_names,
        **answers,
    }


def _answers(locator: Locator) -> Record:
    locator = locator.settled() if isinstance(locator, TreeLocator) else locator
    if isinstance(locator, CutLocator):
        whole = _answers(locator.whole)
        cut = {"floor": number(locator.floor), "clusters": np.flatnonzero(locator.is_cut)}
        return {**whole, "locator": {"type": locator.tag, "whole": whole["locator"], **cut}}
    if locator.tag is None:
        raise Unstorable("no file holds this kind of locator")
    if isinstance(locator, JoinedLocator):
        record = _joined_record(locator)
    else:
        record = codec_of(locator.tag).write(locator)
    return {"graph": graph_record(locator.graph), "locator": {"type": locator.tag, **record}}


def read_forest(node: Node, functions: Functions) -> ClusterForest:
    """The forest of a `forest_record`."""
    origins = owner = None
    if node.version == 1:
        parents = node["parents"].structured()
    else:
        graph = read_graph(node["graph"])
        parents = graph.tree.parent
        if node["origins"]:
            origins = node["origins"].indices((None,), 0, len(parents))
            owner = nearest_kept(parents, origins)
            parents = _pruned(node["origins"], owner[parents[origins]], origins)
    columns = read_columns(node["columns"], len(parents))
    for name in _REQUIRED:
        column = columns.get(name, np.array([np.nan]))
        is_sound = column.dtype == object or not np.isnan(column).any()
        node["columns"].require(is_sound, f"have {name}, without NaN")
    if columns.get("prominence", parents).dtype.kind == "f":
        # It is NaN only between two infinite levels.
        is_lost = np.isnan(columns["prominence"]) & (columns["peak"] != np.inf)
        node["columns"].require(not is_lost.any(), "have prominence without NaN")
    accuracy, tolerance = node["accuracy"].text(*get_args(Accuracy)), node["tolerance"].real(0)
    colours = None
    if node["colours"] or origins is not None:
        colours = node["colours"].indices(parents.shape, 0, 2**31)
    if node.version == 1:
        kind, locator = migrated(node["geometry"], parents, columns, tolerance, functions)
    else:
        kind, locator = _read_locator(node["locator"], graph, functions)
    names = node.column_names()
    node.require(names is None or len(names) == locator.dimension, "name each axis once")
    is_old = node.version == 1
    relative = share_of_levels(tolerance, columns) if is_old else node["relative_tolerance"].real(0)
    facts = parents, columns, locator, accuracy, tolerance, origins, owner, None, colours, names
    return kind(*facts, relative_tolerance=relative)


def _pruned(node: Node, parents: Indices, origins: Indices) -> Indices:
    has_chains = (np.bincount(parents + 1)[1:] == 1).any()
    node.require((np.diff(origins) > 0).all() and not has_chains, "rise, and leave no only child")
    return parents


def _read_locator(
    node: Node, graph: PeakGraph, functions: Functions
) -> tuple[type[ClusterForest], Locator]:
    tag, count = node["type"].text(), len(graph.tree.parent)
    if tag == CutLocator.tag:
        node["whole"].require(node["whole"]["type"].text() != tag, "not be cut itself")
        kind, whole = _read_locator(node["whole"], graph, functions)
        node.require(kind is ClusterForest, "not cut a locator that cuts itself")
        is_cut = np.isin(np.arange(count), node["clusters"].indices((None,), 0, count))
        return kind, CutLocator(whole, node["floor"].real(), is_cut)
    codec = Codec(_joined_record, _read_joined) if tag == JoinedLocator.tag else codec_of(tag)
    locator = codec.read(node, graph, functions)
    # A locator that has indices for places checks them itself.
    if type(locator).coordinates is Locator.coordinates:
        for places in graph.peak_places, graph.pass_places:
            fits = places is None or places.shape[1:] == (locator.dimension,)
            node.require(fits, "lie in the space of the graph's places")
    return codec.forest, locator


def _joined_record(locator: JoinedLocator) -> Record:
    """Its parts are forests again, so it cannot be listed with the other codecs."""
    return {
        "parts": list(map(forest_record, locator.parts)),
        "source": locator.source,
        "position": locator.position[:-1],
        "ranges": locator.ranges,
        "lifts": locator.lifts,
    }


def _read_joined(node: Node, graph: PeakGraph, functions: Functions) -> JoinedLocator:
    node.require(node.where.count("parts") < _DEEPEST, "not be nested so deeply")
    parts = [read_forest(part, functions) for part in node["parts"].list()]
    node["parts"].require(len({part.locator.dimension for part in parts}) == 1, "share one space")
    count, total = len(graph.tree.parent), sum(map(len, parts))
    return JoinedLocator(
        graph,
        parts,
        node["source"].indices((count,), 0, total),
        np.append(node["position"].indices((total,), -1, count), -1),
        node["ranges"].floats((2, count), infinite=True),
        node["lifts"].floats((total,), infinite=True) if node["lifts"] else None,
    )
