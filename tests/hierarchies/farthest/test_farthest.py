import pickle
import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust.hierarchies.farthest import method
from measureclust.hierarchies.farthest.parents import link
from measureclust.hierarchies.farthest.traversal import Traversal, traverse
from measureclust.hierarchies.metric.balls import enclosing_ball
from measureclust.hierarchies.metric.objectives import Objective
from tests.hierarchies.price.oracles import OBJECTIVES, Brute

SAMPLES = {
    "plane": lambda rng: rng.normal(size=(600, 2)),
    "space": lambda rng: rng.random((500, 3)),
    "wide": lambda rng: rng.normal(size=(400, 20)),
    "lattice": lambda rng: rng.integers(1, 20, (600, 2)),
    "growing gaps": lambda rng: 1.05 ** np.arange(400)[:, None],
    "far groups": lambda rng: rng.integers(0, 2, (400, 1)) * 1e9 + rng.normal(size=(400, 12)),
}


def space_of(X, metric="euclidean"):
    return Objective.of(X, "diameter", metric, None, is_metric=None).space


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "canberra"])
@pytest.mark.parametrize("kind", SAMPLES)
def test_the_traversal_follows_its_definition(kind, metric):
    X = SAMPLES[kind](np.random.default_rng(0))
    space = space_of(X, metric)
    order, radii, nearest, elders = traverse(space, 5)
    D, radii = cdist(X[order], X[order], metric), space.unscaled(radii)
    assert (order[0], sorted(order)) == (5, list(range(len(X))))
    gaps, later = np.minimum.accumulate(D), np.arange(1, len(X))
    assert radii[1:] == approx(gaps[:-1].max(axis=1))
    assert radii[1:] == approx(gaps.diagonal(1))
    assert radii[1:] == approx(D[later, nearest[1:]])
    assert (nearest[1:] < later).all()
    for point in np.flatnonzero(radii)[1:]:
        top = radii[1] / 2 ** np.sum(radii[point] <= radii[1] / 2.0 ** np.arange(1, 60))
        coarser = np.count_nonzero(radii > top)
        assert elders[point] < coarser
        assert D[point, elders[point]] == approx(D[point, :coarser].min())


def test_a_chain_that_strays_is_reattached():
    n, space = 9, space_of(np.arange(9))
    order, unit = np.arange(n), space.points[1, 0]
    chain = Traversal(order, np.full(n, unit), np.maximum(order - 1, 0), np.zeros(n, int))
    hosts, _ = link(space, chain, textbook=False)
    assert hosts.tolist() == link(space, chain, textbook=True)[0].tolist()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_costs_on_demand_are_those_of_the_cuts(objective):
    X = np.random.default_rng(1).normal(size=(1100, 2)).round(2)
    H = pickle.loads(pickle.dumps(mc.farthest_first(X, objective, metric="chebyshev")))
    brute = Brute(X, objective, "chebyshev")
    assert is_valid_linkage(H.linkage)
    assert is_monotonic(H.linkage)
    for k in (1, 2, 7, 90, 1000, 1100):
        assert H.cost(k) == approx(brute.cost(H.cut(k)))
        assert H.costs[k - 1] == approx(H.cost(k))
    bounds = np.array([H.lower_bound(k) for k in range(1, 1101)])
    assert (bounds <= H.costs * (1 + 1e-12)).all()
    assert (H.costs <= 8 * bounds).all()
    assert H.heights == approx(np.maximum.accumulate(H.costs[-2::-1]))


def test_no_cliff_where_the_search_stops_covering_every_level():
    X = np.random.default_rng(0).random((1025, 2))
    counts = []
    for n in (1024, 1025):
        H = mc.farthest_first(X[:n], metric="chebyshev")
        assert H.heights == approx(np.maximum.accumulate(H.costs[-2::-1]))
        labels = H.cut(height=0.1)
        counts.append(labels.max() + 1)
        brute = Brute(X[:n], "radius", "chebyshev")
        assert brute.cost(labels) <= 0.1 < brute.cost(H.cut(counts[-1] - 1))
    assert counts[1] == approx(counts[0], rel=0.15)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("options", [{}, {"rng": 0}, {"refine": False}], ids=str)
@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        ("plane", "euclidean"),
        ("lattice", "cityblock"),
        ("wide", "chebyshev"),
        ("far groups", "euclidean"),
        ("space", "precomputed"),
    ],
)
def test_a_height_is_the_largest_cost_so_far_beyond_the_search(
    kind, metric, options, objective, monkeypatch
):
    monkeypatch.setattr(method, "_MOST_REFINED_BY_DEFAULT", 20)
    X = SAMPLES[kind](np.random.default_rng(0))[:260]
    X = cdist(X, X) if metric == "precomputed" else X
    H = mc.farthest_first(X, objective, metric=metric, **options)
    assert is_valid_linkage(H.linkage)
    assert H.heights == approx(np.maximum.accumulate(H.costs[-2::-1]))
    assert all(H.costs[k - 1] <= H.guarantee * H.lower_bound(k) for k in range(1, len(X) + 1))


@pytest.mark.parametrize("refine", [None, False])
@pytest.mark.parametrize(("d", "metric"), [(25, "euclidean"), (200, "euclidean"), (9, "cityblock")])
def test_where_balls_are_dear_a_height_is_just_above_the_cost(d, metric, refine, monkeypatch):
    X = np.random.default_rng(d).normal(size=(100, d))
    for most in (100, 99):
        monkeypatch.setattr(method, "_MOST_REFINED_BY_DEFAULT", most)
        with monkeypatch.context() as patch:
            patch.delattr(Objective, "ball")
            H = mc.farthest_first(X, metric=metric, refine=refine)
        excess = H.heights / np.maximum.accumulate(H.costs[-2::-1])
        assert 1 - 1e-9 < excess.min() <= excess.max() < 1.05
        assert all(H.lower_bound(k) <= H.cost(k) <= 8 * H.lower_bound(k) for k in (1, 2, 9, 99))


def test_heights_need_no_triangle_inequality():
    X = np.random.default_rng(0).normal(size=(1030, 3))
    H = mc.farthest_first(X, "diameter", metric="sqeuclidean", refine=False)
    brute = Brute(X, "diameter", "sqeuclidean")
    for k in (1, 5, 200):
        assert H.heights[-k] == approx(brute.cost(H.cut(k)))


@pytest.mark.parametrize("shape", [(24, 40), (25, 40), (40, 24), (40, 25), (400, 30)])
@pytest.mark.parametrize("kind", ["normal", "unit", "binary", "flat"])
def test_a_ball_is_the_smallest_by_either_method(shape, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    X = {
        "normal": X,
        "unit": X / np.linalg.norm(X, axis=1, keepdims=True),
        "binary": (X > 1.5) * 1.0,
        "flat": X[:, :2] @ rng.normal(size=(2, shape[1])),
    }[kind]
    ball = enclosing_ball(X, 2)
    distances = np.linalg.norm(X - ball.centre, axis=1)
    assert distances.max() == approx(ball.radius, rel=1e-12)
    # A ball is the smallest just if its centre is a mean of the points that touch it.
    touching = X[distances > ball.radius * (1 - 1e-6)] - ball.centre
    system = np.vstack([touching.T, np.ones(len(touching))])
    assert nnls(system, np.eye(len(system))[-1])[1] < 1e-4
    assert enclosing_ball(X[ball.support], 2).radius == approx(ball.radius, rel=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("d", [2, 5])
def test_the_diameter_of_a_large_round_cluster(d, metric):
    X = np.random.default_rng(d).normal(size=(1100, d))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    H = mc.farthest_first(X, "diameter", metric=metric)
    assert H.cost(1) == approx(cdist(X, X, metric).max(), rel=1e-12)


@pytest.mark.parametrize(("d", "metric"), [(2, "euclidean"), (16, "euclidean"), (3, "cosine")])
def test_memory_is_linear(d, metric):
    X = np.random.default_rng(0).normal(size=(5000, d))
    mc.farthest_first(X[:1100], "diameter", metric=metric)
    tracemalloc.start()
    mc.farthest_first(X, "diameter", metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(X) ** 2


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_no_lower_bound_exceeds_the_cost_that_attains_it_by_a_last_digit(objective):
    H = mc.farthest_first(np.random.default_rng(0).normal(size=(3000, 33)), objective)
    assert all(H.lower_bound(k) <= H.cost(k) for k in range(2940, 3000))
