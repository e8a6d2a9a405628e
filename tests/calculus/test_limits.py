"""Every formula gets an answer or a refusal, with any thread and after any interruption."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from sympy import cos, exp, oo, sin, sqrt

import measureclust as mc
from measureclust.calculus.line import algebra, effort
from measureclust.calculus.line.compiler import compiled
from measureclust.calculus.line.constants import X
from measureclust.calculus.line.program import Program
from measureclust.numbers import symbolic
from measureclust.numbers.balls import precision

x, k = sp.symbols("x k")


@pytest.mark.parametrize(
    ("expr", "lo", "hi"),
    [
        (2 + sin(10**9 * x), 0, 1),
        (exp(sin(x)) / (1 + x**2), -oo, oo),
        (sp.floor(100 * sp.frac(x)), 0, 10**4),
        (exp(-x) * (2 + sin((1 + x) ** 10**9)), 0, oo),
    ],
)
def test_work_is_bounded(expr, lo, hi, monkeypatch):
    monkeypatch.setattr(effort, "MOST_WORK", 100_000)
    with pytest.raises(mc.Undecided, match="100,000 steps"):
        mc.Density(expr, (x, lo, hi)).mass  # noqa: B018
    assert mc.Density(exp(x), (x, 0, 1)).mass == pytest.approx(np.e - 1)


def test_sympys_work_is_bounded(monkeypatch):
    monkeypatch.setattr(symbolic, "_MOST_CALLS", 10_000)
    with pytest.raises(mc.Undecided, match="closed form"):
        mc.Density(sp.Sum(x / (1 + k**2), (k, 0, 10**30)), (x, 0, 1))


def test_symmetry_proves_ties_that_are_too_hard_for_algebra(monkeypatch):
    monkeypatch.setattr(algebra, "_LARGEST_RESULTANT", 500)
    even = mc.cluster(mc.Density(2 + sp.legendre(16, x - 1), (x, 0, 2)))
    assert even.accuracy == "exact"
    # The same ties, but the mirror is no straight one.
    bent = mc.cluster(mc.Density(2 + sp.legendre(16, x**2 - 1), (x, 0, sqrt(2))))
    assert bent.accuracy == "certified"
    assert bent.parents.tolist() == even.parents.tolist()


@given(
    st.sampled_from(
        [
            sin(3 * X) * cos(X) - X**3,
            (X - 1) ** -2 - 1 / X,
            sqrt(1 + X**2) * sp.erfc(X) * sp.atan(X),
            sp.log(2 + sp.erf(X)) * exp(-(X**2)),
        ]
    ),
    st.floats(-9, 9),
    st.floats(0, 5),
)
def test_float_intervals_hold_the_values(expr, lo, width):
    points, exact = np.linspace(lo, lo + width, 12), sp.lambdify(X, expr, "mpmath")
    points = points[(points != 0) & (points != 1)]
    with np.errstate(all="ignore"), mpmath.workdps(400):
        ((lower,), (upper,)) = compiled(expr).spans(np.array([lo]), np.array([lo + width]))
        # At a single point, only outward rounding keeps the value between the bounds.
        for point, least, most in zip(points, *compiled(expr).spans(points, points), strict=True):
            assert max(lower, least) <= exact(mpmath.mpf(point)) <= min(upper, most)
    assert lower <= upper


def test_ctrl_c_in_an_integral_stays_itself(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Program, "holomorphic", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mc.Density(exp(cos(x)), (x, 0, 3)).mass  # noqa: B018


def results(P):
    return mc.cluster(P).floats("mass").tolist(), float(P.mass), P.sample(9, rng=0).tolist()


@pytest.mark.parametrize("expr", [9 + x - (x**2 - 1) ** 2 * x**2, exp(cos(5 * x)) + x**2])
def test_threads_share_one_measure(expr):
    P, fresh = (mc.Density(expr, (x, -1.5, 1.5)) for _ in range(2))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(results, [P] * 3)) == [results(fresh)] * 3


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_while_a_thread_computes():
    held, done = threading.Event(), threading.Event()

    def hold():
        with precision(20):
            held.set()
            done.wait()

    threading.Thread(target=hold).start()
    held.wait()
    try:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            mass = pool.apply_async(getattr, (mc.Density(exp(x), (x, 0, 1)), "mass")).get(60)
    finally:
        done.set()
    assert mass == pytest.approx(np.e - 1, rel=1e-14)


def test_levels_beyond_floats_on_a_curve():
    segment = mc.Curve((x, x), (x, -50, 50))
    far = exp(-((x - 40) ** 2)) + exp(-((x + 40) ** 2))
    assert mc.cluster(mc.Density(far, on=segment)).parents.tolist() == [-1, 0, 0]
    for factor, message in ((exp(-1000), "too small"), (exp(1000), "too large")):
        with pytest.raises(mc.InvalidInput, match=message):
            mc.cluster(mc.Density(factor * far, on=segment))
