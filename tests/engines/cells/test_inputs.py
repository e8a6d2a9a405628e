"""Bad and extreme input to mixtures, formulas in the plane and callables."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import measureclust as mc
from measureclust import GaussianMixture as Mixture

x, y = sp.symbols("x y")
EYE, NAN = np.eye(2), float("nan")


def pair(apart=4.0, variance=1.0, weight=1.0):
    return Mixture([weight] * 2, [[0, 0], [apart, 0]], [variance * EYE] * 2)


def given(f, bounds=((0, 1), (0, 1))):
    return mc.cluster(mc.Density.from_function(f, bounds))


def ones(points):
    return np.ones(len(points))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mixture([], [], []), "means"),
        (lambda: Mixture(None, [0], [1]), "weights"),
        (lambda: Mixture(["a"], [0], [1]), "weights.*text"),
        (lambda: Mixture([1], [1j], [1]), "means.*complex"),
        (lambda: Mixture([1], [0], [NAN]), "covariances.*finite"),
        (lambda: Mixture([1], [0, 0], [[1, 0], [0]]), "covariances is ragged"),
        (lambda: Mixture([1], [0, 0], [[1e-308, 1e308], [1e308, 1e-308]]), "positive definite"),
        (lambda: Mixture.from_sklearn(None), "model"),
        (lambda: Mixture.from_kde("kde"), "kde"),
        (lambda: Mixture(*np.ones((3, 10**5))).as_density(), "too large for a formula"),
        (lambda: pair().log_density([[1, 2, 3]]), "points"),
        (lambda: pair().sample(10**13), "n must"),
        (lambda: mc.cluster(pair(), mass_tolerance=0), "mass_tolerance"),
        (lambda: mc.cluster(pair(1), tau=1, max_cells="many"), "max_cells"),
        (lambda: mc.cluster(pair(1), tau=1, tolerance=-1), "tolerance"),
        (lambda: mc.cluster(mc.catalog.ring(), max_cells=0), "max_cells"),
        (lambda: given(lambda p: p), "shape"),
        (lambda: given(lambda p: None), "result of f"),
        (lambda: given(lambda p: p[:, 0] + 1j), "complex"),
        (lambda: given(lambda p: np.where(p[:, 0] < 0.5, NAN, 1)), "is nan at x0"),
        (lambda: given(lambda p: p[:, 0] - 0.5), "negative"),
        (lambda: given(lambda p: p[:, 0] * 1e308), "scale it down"),
        (lambda: given(lambda a, b: a * b), "one argument"),
        (lambda: given(ones, [(-1e308, 1e308)] * 2), "change the unit"),
        (lambda: given(ones, [(0, 1e-200)] * 2), "change the unit"),
        (lambda: given(ones, [(1e15, 1e15 + 1), (0, 1)]), "shift the origin"),
    ],
)
def test_invalid(call, message):
    with pytest.raises(mc.InvalidInput, match=message):
        call()


@pytest.mark.parametrize(
    ("P", "tau", "message"),
    [
        (pair(1e200), None, "too narrow"),
        (Mixture([1, 1], [-1e308, 1e308], [1, 1]), None, "too narrow"),
        (Mixture([1, 1], [0, 1], [5e-324, 1e308]), None, "too narrow"),
        (Mixture([1, 1], [[1e12, 0], [1e12, 5]], [EYE] * 2), 1, "too narrow"),
        (pair(5e-10, 1e-20, 1e300), 1e-10, "scale it down"),
    ],
)
def test_undecided(P, tau, message):
    with pytest.raises(mc.Undecided, match=message):
        mc.cluster(P, tau=tau)


@pytest.mark.parametrize(
    ("call", "leaves"),
    [
        (lambda: mc.cluster(pair(1e155, 1e308)), 2),
        (lambda: mc.cluster(pair(1e-159, 1e-320), mass_tolerance=1e308), 2),
        (lambda: mc.cluster(pair(), tau=1e308), 1),
        (lambda: mc.cluster(mc.catalog.lemniscate(), tau=5e-324, max_cells=10**30), 2),
        (lambda: given(lambda p: np.log(p[:, 0]) ** 2 * p[:, 0], [(0, 2)]), 2),
        (lambda: given(lambda p: np.subtract(p, 0.5, out=p)[:, 0] ** 2, [(0, 1)]), 2),
    ],
)
def test_extreme(call, leaves):
    assert len(call().leaves) == leaves


def test_a_callable_keeps_its_own_error():
    with pytest.raises(ZeroDivisionError):
        given(lambda p: 1 // 0)


def test_formulas_beyond_floats_and_beyond_expanding():
    expr = Mixture([1e300], [0], [1e-300]).as_density().expr
    top = expr.subs(*expr.free_symbols, 0)
    assert float(sp.log(top)) == pytest.approx(450 * np.log(10) - np.log(2 * np.pi) / 2)
    assert mc.Density(1 + x**10**9 * y, (x, 0, 1), (y, 0, 1)).mass == pytest.approx(1)


@pytest.mark.parametrize(
    "hold",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda a: a.astype(">f4"),
        lambda a: np.broadcast_to(a, a.shape),
        lambda a: pd.DataFrame(a) if a.ndim < 3 else a,
    ],
)
def test_a_mixture_as_users_hold_it(hold):
    P = pair()
    forest = mc.cluster(Mixture(*map(hold, (P.weights, P.means, P.covariances))))
    assert forest.floats("mass").tolist() == mc.cluster(P).floats("mass").tolist()


def summary(P):
    forest = mc.cluster(P)
    return forest.floats("mass").tolist(), forest.locate(P.sample(50, rng=0)).tolist()


def test_threads_and_a_forked_child_agree():
    measures = [pair(), mc.catalog.bullseye()] * 2
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(summary, measures))
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert results == child.map(summary, measures[:2]) * 2
