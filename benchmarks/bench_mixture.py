"""Gaussian mixtures against a fine grid with Higra's max-tree, and `locate` against Ward."""

import string
from functools import partial
from pathlib import Path
from typing import Any

import higra as hg
import numpy as np
from scipy import stats

import measureclust as mc

from .harness import measure, remark, report

# The grid's maxima count as modes if they stand out by this share of the highest density.
_VISIBLE = 1e-4


def _max_tree(values: Any) -> Any:
    graph = hg.get_8_adjacency_implicit_graph(values.shape)
    return hg.component_tree_max_tree(graph, values)


def _visible_peaks(tree: Any, levels: Any) -> Any:
    heights = hg.attribute_dynamics(tree, levels, "decreasing")
    is_mode = hg.attribute_extrema(tree, levels) & (heights > _VISIBLE * levels.max())
    return np.sort(levels[is_mode])


def _agreement(forest: mc.ClusterForest, max_tree: Any) -> str:
    ours = np.sort([leaf.peak for leaf in forest.leaves])
    theirs = _visible_peaks(*max_tree)
    visible = forest.prune(min_prominence=_VISIBLE * ours.max())
    assert len(theirs) == len(visible.leaves)
    assert (abs(theirs[:, None] - ours).min(axis=1) < 1e-3 * ours.max()).all()
    return f"the same {len(theirs)} visible mode{'s' * (len(theirs) > 1)}"


def _grid(P: mc.GaussianMixture, side: int) -> Any:
    reaches = 4 * np.sqrt(P.covariances.diagonal(0, 1, 2))
    axes = np.linspace((P.means - reaches).min(axis=0), (P.means + reaches).max(axis=0), side).T
    return np.stack(np.meshgrid(*axes), axis=-1)


def _on_the_line(case: str, kde: Any) -> None:
    P = mc.GaussianMixture.from_kde(kde)
    ours = measure(lambda: mc.cluster(mc.GaussianMixture.from_kde(kde)))
    theirs = measure(partial(_max_tree, P.density(_grid(P, 10**6))[None]))
    peer = "Higra alone, on 10⁶ values that are given"
    report(case, ours, peer, theirs, _agreement(ours.result, theirs.result))


def _grid_and_max_tree(P: mc.GaussianMixture) -> Any:
    points = _grid(P, 1024)
    return _max_tree(P.density(points.reshape(-1, 2)).reshape(1024, 1024))


def _in_the_plane(case: str, P: mc.GaussianMixture) -> None:
    ours, theirs = measure(partial(mc.cluster, P)), measure(partial(_grid_and_max_tree, P))
    report(case, ours, "1024² grid and Higra", theirs, _agreement(ours.result, theirs.result))


def _locate(case: str, P: mc.GaussianMixture) -> None:
    forest, X = mc.cluster(P), P.sample(10**6, rng=0)
    forest.locate(X[:10_000])
    ours = measure(partial(forest.locate, X))
    shares = np.bincount(ours.result, minlength=len(forest))[forest.is_leaf] / len(X)
    assert np.allclose(shares, forest.floats("mass")[forest.is_leaf], atol=2e-3)
    theirs = measure(partial(mc.ward, X))
    report(f"locate 10⁶ points, {case}", ours, "our Ward", theirs, "shares match the masses")


def _in_twenty_dimensions() -> None:
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(50, 20, 40))
    weights, means = rng.dirichlet(np.full(50, 3)), 1.5 * rng.normal(size=(50, 20))
    ours = measure(
        partial(mc.cluster, mc.GaussianMixture(weights, means, factors @ factors.mT / 40))
    )
    error = ours.result.floats("mass_error").max()
    remark("50 components in R²⁰", ours, f"{len(ours.result.leaves)} modes, masses to {error:.1g}")


def run(data: Path | None) -> None:
    quadrimodal = mc.catalog.wand_jones("L")
    mc.cluster(mc.catalog.marron_wand(10))
    mc.cluster(quadrimodal)
    mc.cluster(mc.GaussianMixture([1, 1], [[0, 0, 0], [3, 0, 0]], [np.eye(3)] * 2))
    mc.ward(quadrimodal.sample(10_000, rng=0))

    claw = mc.catalog.marron_wand(10).sample(1000, rng=0)[:, 0]
    _on_the_line("KDE of 1,000 points on the line", stats.gaussian_kde(claw, 0.05))
    for letter in string.ascii_uppercase[:12]:
        _in_the_plane(f"Wand–Jones {letter}", mc.catalog.wand_jones(letter))
    _locate("Wand–Jones L", quadrimodal)
    _in_twenty_dimensions()
    if data is not None:
        read = partial(np.loadtxt, delimiter=",", skiprows=1, unpack=True)
        eruptions = read(data / "classic/faithful.csv", usecols=1)
        _on_the_line("KDE of Old Faithful's eruptions", stats.gaussian_kde(eruptions))
        positions = read(data / "classic/quakes.csv", usecols=(2, 1))
        quakes = mc.GaussianMixture.from_kde(stats.gaussian_kde(positions))
        _in_the_plane("KDE of 1,000 quakes", quakes)
        _locate("KDE of the quakes", quakes)
