"""`to_newick`, as read by DendroPy and Biopython."""

import io

import dendropy
import numpy as np
import pytest
from Bio import Phylo

import measureclust as mc
from tests.storage.cases import case

NAMES = ["a b", "it's", "a_b", "[x]", "(p,q):1;", "two\nlines", "ünï☃", "'", "1.5", '"q"\t\\']


def read(text):
    """The root of DendroPy's tree, in which every label is a node's own."""
    options = {"suppress_leaf_node_taxa": True, "suppress_internal_node_taxa": True}
    return dendropy.Tree.get(data=text, schema="newick", **options).seed_node


@pytest.mark.parametrize(
    "name", ["radicals", "grid", "masked grid", "mixture", "atoms", "estimate of one point"]
)
def test_a_forest(name):
    forest = case(name)
    nodes = {node.label: node for node in read(forest.to_newick()).preorder_iter() if node.label}
    assert list(nodes) == [str(cluster.index) for cluster in forest]
    for cluster, node in zip(forest, nodes.values(), strict=True):
        above = node.parent_node and node.parent_node.label
        assert above == (cluster.parent and str(cluster.parent.index))
        top = cluster.children[0].birth if cluster.children else cluster.peak
        length = float(top - cluster.birth)
        assert node.edge.length == (pytest.approx(length, 1e-14) if length < np.inf else None)


def test_a_branch_ends_where_an_atom_is_attached():
    square = 3 * mc.Indicator(mc.Interval(0, 4))
    forest = mc.cluster(square + mc.Dirac(1) + mc.Dirac(2))
    assert [node.edge.length for node in read(forest.to_newick()).preorder_iter()] == [
        3,
        None,
        None,
    ]


def test_an_empty_forest_and_one_row():
    assert not dendropy.TreeList.get(data=case("empty grid").to_newick(), schema="newick")
    root = read(mc.ward([5]).to_newick(["only one"]))
    assert (root.label, root.child_nodes()) == ("only one", [])


def test_a_hierarchy_with_awkward_names():
    H = case("weighted ward")
    members = [frozenset([name]) for name in NAMES]
    for first, second in H.linkage[:, :2].astype(int):
        members.append(members[first] | members[second])
    heights = np.append(np.zeros(H.size), H.heights)
    lengths = [*(heights[H.parents] - heights)[:-1], None]
    found = {
        frozenset(leaf.label for leaf in node.leaf_iter()): node.edge.length
        for node in read(H.to_newick(NAMES)).preorder_iter()
    }
    assert found == dict(zip(members, lengths, strict=True))


def test_biopython_finds_the_cophenetic_distances():
    H, names = case("weighted ward"), [f"row {i}'s [name]_" for i in range(10)]
    tree = Phylo.read(io.StringIO(H.to_newick(names)), "newick")
    leaves = {leaf.name: leaf for leaf in tree.get_terminals()}
    for row in range(1, 10):
        joined = next(k for k in range(10, 0, -1) if H.cut(k)[0] == H.cut(k)[row])
        distance = tree.distance(leaves[names[0]], leaves[names[row]])
        assert distance == pytest.approx(2 * H.heights[-joined])
