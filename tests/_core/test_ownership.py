"""No result holds on to the caller's arrays and lists, or lets the caller write to its own."""

import gc
import types

import numpy as np
import pytest
import sympy as sp
from scipy.spatial.distance import cdist
from scipy.stats import gaussian_kde

import measureclust as mc

t = sp.Symbol("t")
X = np.array([[0.0, 0], [1, 0], [0, 2], [7, 7], [8, 7], [7, 9]])
W, LABELS, D = np.arange(1.0, 7), np.repeat([0, 1], 3), cdist(X, X)
SQUARE = np.array([[0.0, 0], [9, 0], [9, 9], [0, 9]])
NESTED = [mc.Interval(0, 3), mc.Interval(1, 2)]
GRID = mc.Grid([[3, 1, 2]] * 2, spacing=5)
CODE = type | types.ModuleType | types.FunctionType | sp.Basic

CALLS = {
    "Ball": (mc.Ball, X[1], np.array(2.0)),
    "Box": (mc.Box, X[0], X[3]),
    "Point": (mc.Point, X[1]),
    "Interval": (mc.Interval, np.array(0.0), np.array(1.0)),
    "Polygon": (mc.Polygon, SQUARE, X[None, :3] + 1),
    "Curve": (mc.Curve, [t, t**2], [t, 0, 1]),
    "union": (mc.union, NESTED),
    "Dirac": (mc.Dirac, X[1]),
    "Density": (lambda limit: mc.Density(t, limit), [t, 0, 1]),
    "from_function": (lambda bounds: mc.Density.from_function(np.exp, bounds), W[None, :2]),
    "GaussianMixture": (mc.GaussianMixture, W[:2], X[2:4], np.array([np.eye(2)] * 2)),
    "from_kde": (
        lambda data, w: mc.GaussianMixture.from_kde(gaussian_kde(data, weights=w)),
        X.T,
        W / 21,
    ),
    "weight": (lambda w: w * (mc.Dirac(0) + mc.Dirac(1)), np.array(2.0)),
    "Grid": (lambda a, s, o, p: mc.Grid(a, spacing=s, origin=o, periodic=p), D, X[3], X[4], [0]),
    "cluster": (lambda a, tau: mc.cluster(mc.Grid(a), tau=tau), D, np.array(1.5)),
    "options": (
        lambda v: mc.cluster(mc.GaussianMixture([1], X[:1], [np.eye(2)]), mass_tolerance=v),
        np.array(0.1),
    ),
    "select": (lambda wanted: mc.cluster(GRID).select(wanted), np.ones(3, bool)),
    "FiniteFamily": (mc.FiniteFamily, NESTED),
    "SimpleMeasure": (lambda w: mc.SimpleMeasure(mc.Intervals(), w), dict.fromkeys(NESTED, 1)),
    "Hierarchy": (mc.Hierarchy, np.array([[0.0, 1, 1, 2]])),
    "ward": (mc.ward, X, W),
    "ward of integers": (mc.ward, X.astype(int), W.astype(int)),
    "ward on a line": (mc.ward, W),
    "estimate": (lambda points, w: mc.estimate(points, w, k=2), X, W),
    "estimate on a line": (lambda points: mc.estimate(points, k=2), W),
    "certify": (mc.certify, X, LABELS, W),
    "optimum": (lambda points, w: mc.optimal_clustering(points, 2, "kmeans", weights=w), X, W),
    "optimal radius": (lambda points: mc.optimal_clustering(points, 2, "radius"), X),
    "farthest_first": (mc.farthest_first, X),
    "precomputed": (
        lambda d, c: mc.farthest_first(d, "radius", metric="precomputed", centers=c),
        D,
        cdist(SQUARE, X),
    ),
    "nested_hierarchy": (lambda points: mc.nested_hierarchy(points, "diameter"), X),
    "price": (lambda points: mc.price_of_hierarchy(points, "kmeans"), X),
    "judge": (
        lambda points, tree: mc.judge(points, tree, "kmeans"),
        X,
        np.array([[0.0, 1, 1, 2], [3, 4, 1, 2], [2, 6, 2, 3], [5, 7, 2, 3], [8, 9, 9, 6]]),
    ),
    "compare": (lambda points: mc.compare(mc.cluster(GRID), points, mc.ward(X)), X),
    "study": (lambda m, sizes: mc.study(GRID, m, sizes, repeats=1, rng=0), ["ward"], np.array([9])),
    "Ward": (lambda points, w: mc.estimators.Ward(2).fit(points, sample_weight=w), X, W),
}


def reachable(root):
    """The data that an object holds, short of classes and code."""
    seen, waiting = {}, [root]
    while waiting:
        value = waiting.pop()
        if id(value) not in seen and not isinstance(value, CODE):
            seen[id(value)] = value
            waiting += gc.get_referents(value)
    return list(seen.values())


@pytest.mark.parametrize("as_lists", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_arguments_are_neither_kept_nor_changed(name, as_lists):
    call, *originals = CALLS[name]
    given = [a.tolist() if as_lists and isinstance(a, np.ndarray) else a.copy() for a in originals]
    before = repr(given)
    held = reachable(call(*given))
    assert repr(given) == before
    mutable = [a for a in reachable(given) if isinstance(a, list | np.ndarray)]
    mutable = [*mutable, *(a for a in given if isinstance(a, dict))]
    assert not {*map(id, mutable)} & {*map(id, held)}
    for mine in (a for a in given if isinstance(a, np.ndarray)):
        assert not any(isinstance(a, np.ndarray) and np.may_share_memory(a, mine) for a in held)


@pytest.mark.parametrize("name", [name for name in CALLS if name != "Ward"])
def test_attributes_are_read_only_or_fresh(name):
    call, *given = CALLS[name]
    result = call(*given)
    for attribute in (a for a in dir(result) if not a.startswith("_")):
        try:
            first, second = getattr(result, attribute), getattr(result, attribute)
        except (mc.MeasureClustError, AttributeError):
            continue
        if isinstance(first, np.ndarray) and first.flags.writeable:
            assert not np.may_share_memory(first, second), attribute


@pytest.mark.parametrize("width", [1, 1e-3])
def test_a_function_whose_state_changes_is_refused(width, tmp_path):
    centre = np.zeros(1)

    def hill(points):
        return np.maximum(1 - ((points[:, 0] - centre) / width) ** 2, 0)

    P = mc.Density.from_function(hill, [(-2, 2)])
    forest = mc.cluster(P)
    region, centre[0] = forest[0].region, 1
    for use in [
        lambda: forest.above(0.5),
        lambda: (2 * P).density([0]),
        lambda: mc.save(tmp_path / "forest", forest),
    ]:
        with pytest.raises(mc.InvalidInput, match="f has changed"):
            use()
    # Intervals need no function.
    assert forest.locate([0, 1.5]).tolist() == [0, -1]
    assert 0 in region
