"""The global precisions of mpmath and python-flint neither leak nor reach a result."""

import sys
from concurrent.futures import ThreadPoolExecutor

import flint
import mpmath
import pytest
import sympy as sp

import measureclust as mc

x = sp.Symbol("x")


def settings():
    return mpmath.mp.prec, flint.ctx.prec, flint.ctx.cap


def exact_answers(k):
    """Each k has constants of its own, so that SymPy's caches spare no evaluation."""
    constant = sp.gamma(sp.Rational(1, 3 + k)) + sp.erf(k)
    forest = mc.cluster(mc.Density(constant * (2 - (x**2 - 1) ** 2), (x, -1.5, 1.5)))
    ball = mc.cluster(mc.Uniform(mc.Ball((0, 0, 0), 1, 3 + k)))
    digits = [str(one.mass.evalf(30 + 40 * k)) for one in forest for _ in range(5)]
    return str(forest), forest.floats("peak").tolist(), float(ball[0].peak), digits


def test_threads_change_no_result_and_no_setting():
    before, interval = settings(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            together = list(pool.map(exact_answers, range(6)))
    finally:
        sys.setswitchinterval(interval)
    assert settings() == before
    assert together == list(map(exact_answers, range(6)))


@pytest.mark.parametrize(
    "f",
    [20 + x - 9 * x**2 + 6 * x**4 - x**6, sp.exp(-(x**2)) * (2 + sp.sin(5 * x)), abs(x) ** -0.5],
    ids=["exact", "certified", "pole"],
)
def test_the_callers_precision_changes_no_result(f, monkeypatch):
    def answers(variable):
        P = mc.Density(f.subs(x, variable), (variable, -2, 2))
        forest = mc.cluster(P, tau=0.1)
        columns = [forest.floats(name).tolist() for name in ("birth", "peak", "mass")]
        return columns, forest.tolerance, P.sample(5, rng=0).tolist(), P.density([0.3]).tolist()

    with monkeypatch.context() as low, mpmath.workprec(5):
        low.setattr(flint.ctx, "prec", 3)
        low.setattr(flint.ctx, "cap", 1)
        found = answers(sp.Symbol("s"))
        assert settings() == (5, 3, 1)
    assert found == answers(x)
