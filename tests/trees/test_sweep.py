"""The sweep against the components of every level set."""

import networkx as nx
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from measureclust.trees.sweep import sweep
from measureclust.trees.walks import clusters_at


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
    skeleton = sweep(np.array(peaks), first, second, levels)
    births = skeleton.births(levels, 0)
    members = [set() for _ in births]
    for peak, node in enumerate(
        clusters_at(skeleton.parent, births, skeleton.home, np.array(peaks))
    ):
        while node >= 0:
            members[node].add(peak)
            node = skeleton.parent[node]
    found = [(frozenset(part), birth) for part, birth in zip(members, births, strict=True)]
    assert len(found) == len(set(found))
    assert set(found) == clusters_by_definition(peaks, passes)
    assert skeleton.summit.tolist() == [min(m, key=lambda p: (-peaks[p], p)) for m in members]

    tree = nx.DiGraph([(skeleton.parent[i], i) for i in np.argsort(skeleton.summit)])
    assert list(nx.dfs_preorder_nodes(tree, -1)) == list(range(-1, len(found)))
