"""The sweep against the components of every level set."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from measureclust.trees.graph import PeakGraph
from measureclust.trees.sweep import sweep
from measureclust.trees.walks import Runs, clusters_at


@st.composite
def graphs(draw):
    peaks = draw(st.lists(st.integers(1, 6), min_size=1, max_size=10))
    peak = st.integers(0, len(peaks) - 1)
    passes = draw(st.lists(st.tuples(peak, peak, st.integers(1, 6)), max_size=16))
    return peaks, [(u, v, min(level, peaks[u], peaks[v])) for u, v, level in passes]


def components_above(peaks, passes, level):
    graph = nx.Graph()
    graph.add_nodes_from(p for p, height in enumerate(peaks) if height > level)
    graph.add_edges_from((u, v) for u, v, height in passes if height > level)
    return [frozenset(part) for part in nx.connected_components(graph)]


def clusters_by_definition(peaks, passes):
    clusters = {(part, 0) for part in components_above(peaks, passes, 0)}
    for level in range(1, 7):
        for whole in components_above(peaks, passes, level - 1):
            parts = [part for part in components_above(peaks, passes, level) if part <= whole]
            if len(parts) > 1:
                clusters |= {(part, level) for part in parts}
    return clusters


@settings(max_examples=300)
@given(graphs())
def test_sweep_gives_the_structure_of_the_level_sets(graph):
    peaks, passes = graph
    first, second, levels = np.array(passes, dtype=np.int64).reshape(-1, 3).T
    tree = sweep(np.array(peaks), first, second, levels)
    births = tree.births(levels, 0)
    members = [set() for _ in births]
    for peak, node in enumerate(clusters_at(tree.parent, births, tree.home, np.array(peaks))):
        while node >= 0:
            members[node].add(peak)
            node = tree.parent[node]
    found = [(frozenset(part), birth) for part, birth in zip(members, births, strict=True)]
    assert len(found) == len(set(found))
    assert set(found) == clusters_by_definition(peaks, passes)
    assert tree.summit.tolist() == [min(m, key=lambda p: (-peaks[p], p)) for m in members]

    order = nx.DiGraph([(tree.parent[i], i) for i in np.argsort(tree.summit)])
    assert list(nx.dfs_preorder_nodes(order, -1)) == list(range(-1, len(found)))


@pytest.mark.parametrize(("index", "distinct"), [(np.int32, 9), (np.int64, 9), (np.int32, 300)])
def test_a_graph_of_many_batches(index, distinct):
    """Against SciPy's components, with negative floats for levels."""
    rng = np.random.default_rng(distinct)
    peaks = rng.integers(-distinct, 0, 500) / 7
    first, second = rng.integers(0, len(peaks), (2, 700)).astype(index)
    drops = rng.integers(0, 3, len(first)) / 7
    levels = (np.minimum(peaks[first], peaks[second]) - drops).round(9)
    graph = PeakGraph(peaks := peaks.round(9), first, second, levels, -np.inf)
    tree, births = graph.tree, graph.births

    def parts_above(level):
        links = coo_array((np.ones(len(first)), (first, second)), (500, 500))
        links.data[levels <= level] = 0
        links.eliminate_zeros()
        labels = connected_components(links, directed=False)[1]
        return {frozenset(np.flatnonzero(labels == own)) for own in set(labels[peaks > level])}

    before = parts_above(-np.inf)
    expected = {(part, -np.inf) for part in before}
    for level in np.unique(np.append(peaks, levels)):
        parts, whole = parts_above(level), {peak: own for own in before for peak in own}
        counts = Counter(whole[min(part)] for part in parts)
        expected |= {(part, level) for part in parts if counts[whole[min(part)]] > 1}
        before = parts
    runs = Runs.of(tree.parent, graph.clusters_at(np.arange(500), peaks))
    members = [frozenset(runs.within(cluster)) for cluster in range(len(births))]
    assert Counter(zip(members, births, strict=True)) == Counter(expected)
    assert tree.summit.tolist() == [min(own, key=lambda p: (-peaks[p], p)) for own in members]
    # A cluster is born at a pass of its parent, and not merely at one of the same level.
    for parent, own in zip(tree.parent, tree.birth_pass, strict=True):
        assert own == -1 if parent < 0 else {first[own], second[own]} <= members[parent]
    assert not np.isin(tree.home, tree.parent).any()


@given(graphs())
def test_the_graph_of_a_treeis_swept_to_that_tree(graph):
    peaks, passes = graph
    given = PeakGraph(np.array(peaks), *np.array(passes, dtype=np.int64).reshape(-1, 3).T)
    made = PeakGraph.of_tree(given.tree.parent, given.births, given.peaks)
    swept = PeakGraph(made.peak_levels, made.first, made.second, made.pass_levels)
    for one in made, swept:
        assert one.tree.parent.tolist() == given.tree.parent.tolist()
        assert (one.births.tolist(), one.peaks.tolist()) == (
            given.births.tolist(),
            given.peaks.tolist(),
        )
    assert made.tree.summit.tolist() == swept.tree.summit.tolist()


@pytest.mark.parametrize("offset", [0, 2**53 - 6, 2**53, -(2**62)])
def test_whole_levels_keep_their_order_beyond_the_digits_of_a_float(offset):
    peaks, passes = np.array([5, 4, 3]) + offset, np.array([1, 0]) + offset
    tree = sweep(peaks, np.array([0, 1]), np.array([1, 2]), passes)
    assert tree.parent.tolist() == [-1, 0, 1, 1, 0]
