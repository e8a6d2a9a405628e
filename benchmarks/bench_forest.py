"""A forest's answers against building it, graphs against Higra, and the export to networkx."""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from pathlib import Path

import higra
import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

import measureclust as mc

from .bench_grid import grey, smooth
from .harness import measure, report

QUESTIONS = {
    "`table()`": lambda level: methodcaller("table"),
    "`persistence()`": lambda level: methodcaller("persistence"),
    "`above(level)`": lambda level: methodcaller("above", level),
    "`above(mass=0.9)`": lambda level: methodcaller("above", mass=0.9),
}


def against_higra(case: str, values: NDArray[np.float64], edges: NDArray[np.int64]) -> None:
    """Higra gets its graph ready-made, and ours is read from the pairs."""
    graph = higra.UndirectedGraph(len(values))
    graph.add_edges(*edges.T)
    run = measure(lambda: mc.cluster(mc.GraphDensity(values, edges)))
    peer = measure(lambda: higra.component_tree_max_tree(graph, values)[0])
    parents = peer.result.parents()[len(values) : -1]
    areas = higra.attribute_area(peer.result)[len(values) : -1][np.bincount(parents)[parents] > 1]
    assert np.array_equal(np.sort(run.result.columns["size"])[:-1], np.sort(areas))
    report(case, run, "Higra", peer, f"same {len(run.result):,} sizes")


def against_building(case: str, build: Callable[[], mc.ClusterForest]) -> None:
    """Each question goes to a new forest, so that nothing is remembered."""
    built = measure(build)
    level = float(np.median(built.result.floats("peak"))) / 1.01
    for name, question in QUESTIONS.items():
        runs = [measure(partial(question(level), build()), 0) for _ in range(4)]
        report(f"{case}, {name}", min(runs, key=lambda run: run.seconds), "building", built, "")


def against_networkx(forest: mc.ClusterForest) -> None:
    """networkx gets its nodes, attributes and edges ready-made."""
    exported = forest.to_networkx()
    nodes, edges = list(exported.nodes(data=True)), list(exported.edges)
    assert len(edges) == len(forest) - len(forest.roots)
    del exported

    def theirs() -> nx.DiGraph:
        graph = nx.DiGraph()
        graph.add_nodes_from(nodes)
        graph.add_edges_from(edges)
        return graph

    run, peer = measure(forest.to_networkx), measure(theirs)
    report(f"`to_networkx()`, {len(forest):,} clusters", run, "networkx alone", peer, "")


def run(data: Path | None) -> None:
    camera = grey("camera")
    against_building("camera, faces", lambda: mc.cluster(mc.Grid(camera), mc.Balls(2)))
    against_networkx(mc.cluster(mc.Grid(np.tile(camera, (4, 4))), mc.Balls(2)))
    rng, image = np.random.default_rng(0), smooth((1000, 1000))
    lattice = np.column_stack(higra.get_4_adjacency_graph(image.shape).edge_list()).astype(np.int64)
    against_higra("lattice of 10⁶ vertices, smooth field", image.ravel(), lattice)
    against_higra("lattice of 10⁶ vertices, white noise", 1 + rng.random(image.size), lattice)
    points = np.indices(image.shape).reshape(2, -1).T + rng.random((image.size, 2))
    starts, stops = Delaunay(points).vertex_neighbor_vertices
    mesh = np.column_stack([np.repeat(np.arange(image.size), np.diff(starts)), stops])
    against_higra("mesh of 10⁶ vertices, smooth field", image.ravel(), mesh[np.less(*mesh.T)])
    against_building("lattice", lambda: mc.cluster(mc.GraphDensity(image.ravel(), lattice)))
    against_building("image 1000²", lambda: mc.cluster(mc.Grid(image)))
    noise = 10 + rng.normal(size=2_000_000)
    against_building("white noise of 2,000,000", lambda: mc.cluster(mc.Grid(noise)))
    against_building("sample", partial(mc.estimate, mc.catalog.marron_wand(10).sample(10**5, 0)))
    mixture = partial(mc.GaussianMixture, [1] * 8, 8 * rng.random((8, 2)), [np.eye(2) / 2] * 8)
    against_building("8 Gaussians in the plane", lambda: mc.cluster(mixture()))
