import numpy as np
import pytest
from pytest import approx
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust.hierarchies.flat import colourings, covers
from measureclust.hierarchies.flat.solver import Effort
from measureclust.hierarchies.metric.balls import enclosing_ball
from tests.hierarchies.price.oracles import OBJECTIVES, Brute, ball_radius


def fewest_sets(sets):
    ones = np.ones(len(sets))
    covered = LinearConstraint(sets.T, lb=1)
    return round(milp(ones, constraints=covered, integrality=ones, bounds=Bounds(0, 1)).fun)


@pytest.mark.parametrize(("n", "d", "k"), [(350, 2, 4), (80, 6, 7), (80, 2, 25)])
def test_covers_agree_with_another_solver(n, d, k):
    X = np.random.default_rng(k).random((n, d))
    best, D = mc.optimal_clustering(X, k, "discrete_radius"), cdist(X, X)
    assert best.optimal
    assert np.linalg.norm(X - best.centers[best.labels], axis=1).max() == approx(best.cost)
    assert fewest_sets(best.cost * (1 - 1e-9) > D) > k


@pytest.mark.parametrize("most_sets", [0, 1000])
@pytest.mark.parametrize("objective", OBJECTIVES[:3])
def test_each_solver_model_is_exact_without_heuristics(objective, most_sets, monkeypatch):
    monkeypatch.setattr(covers, "_searched", lambda *_: None)
    monkeypatch.setattr(colourings, "_searched", lambda *_: None)
    monkeypatch.setattr(colourings, "_MOST_SETS", most_sets)
    for seed in range(4):
        X = np.random.default_rng(seed).normal(
            size=(8, 2 + seed % 2 if objective == "radius" else 6)
        )
        found = [mc.optimal_clustering(X, k, objective).cost for k in range(1, 9)]
        assert found == approx(Brute(X, objective).optima())


@pytest.mark.parametrize("objective", ["diameter", "radius"])
@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("digits", [0, 9])
def test_a_growing_core_agrees_with_the_table_of_subsets(objective, d, digits):
    X = (2 * np.random.default_rng(0).normal(size=(14, d))).round(digits)
    found = [mc.optimal_clustering(X, k, objective).cost for k in range(1, 15)]
    assert found == approx(mc.price_of_hierarchy(X, objective).optima)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("time_limit", [0, 0.2])
def test_a_timeout_gives_bounds(objective, time_limit):
    X = np.random.default_rng(0).random((600, 6))
    best = mc.optimal_clustering(X, 40, objective, time_limit=time_limit)
    assert not best.optimal
    assert 0 < best.lower_bound < best.cost
    assert len(set(best.labels)) == 40


def test_nesting_without_time_claims_only_what_its_bounds_prove():
    X = np.random.default_rng(0).normal(size=(50, 2))
    H = mc.nested_hierarchy(X, "diameter", refine=False, time_limit=0)
    proved = all(H.cost(k) <= (3 + 8**0.5) * H.lower_bound(k) for k in range(1, 51))
    assert (H.guarantee is not None) == proved
    assert mc.nested_hierarchy(X, "diameter", time_limit=0).guarantee == approx(3 + 8**0.5)


@pytest.mark.parametrize("d", [2, 3])
def test_round_balls(d):
    rng = np.random.default_rng(d)
    for _ in range(8):
        X = rng.normal(size=(7, d))
        flat, sphere = X * ([1] * (d - 1) + [1e-9]), X / np.linalg.norm(X, axis=1, keepdims=True)
        for points in (X, X.round(), flat, sphere):
            assert enclosing_ball(points, 2).radius == approx(ball_radius(points), rel=1e-10)


def test_round_balls_with_many_points_on_the_boundary():
    rng = np.random.default_rng(0)
    assert enclosing_ball(np.eye(60), 2).radius == approx((59 / 60) ** 0.5)
    assert enclosing_ball(rng.choice([-1.0, 1.0], (3000, 9)), 2).radius == approx(3)
    for noise in (0, 1e-13, 1e-10, 1e-7):
        X = rng.normal(size=(2000, 4))
        X *= (1 + noise * rng.random((2000, 1))) / np.linalg.norm(X, axis=1, keepdims=True)
        assert enclosing_ball(X, 2).radius == approx(1)


@pytest.mark.parametrize("d", [2, 4])
def test_cityblock_balls(d):
    X = np.random.default_rng(d).normal(size=(40, d))
    signs = np.array(np.meshgrid(*[[-1, 1]] * d)).reshape(d, -1).T
    faces = np.column_stack([-np.ones(len(signs)), -signs])
    radius = linprog(np.eye(d + 1)[0], faces, -(X @ signs.T).max(axis=0), bounds=(None, None)).fun
    best = mc.optimal_clustering(X, 1, "radius", metric="cityblock")
    assert (best.cost, np.abs(X - best.centers).sum(axis=1).max()) == approx((radius, radius))


@pytest.mark.parametrize("d", [3, 7, 20])
def test_both_cityblock_programs_agree(d):
    rng = np.random.default_rng(d)
    for X in (rng.normal(size=(9, d)), rng.integers(0, 3, (30, d)) * 1.0):
        ball = enclosing_ball(X, 1)
        # Constant columns change no radius, but take the points to the program for many axes.
        assert ball.radius == approx(enclosing_ball(np.pad(X, ((0, 0), (0, 40))), 1).radius, 1e-9)
        assert ball.radius == approx(enclosing_ball(X[ball.support], 1).radius, 1e-9)


@pytest.mark.parametrize("density", [0.05, 0.5, 0.95])
def test_containers_are_the_largest_sets(density):
    sets = np.random.default_rng(0).random((400, 14)) < density
    found = covers.containers(sets, Effort.within(None))
    assert (sets <= sets[found]).all()
    kept = sets[np.unique(found)]
    assert np.array_equal((kept[:, None] <= kept).all(axis=2), np.eye(len(kept)))
