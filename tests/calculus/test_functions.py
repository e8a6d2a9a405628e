"""Every function that a formula may use, against mpmath, on the line, in the plane and in space."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from sympy.codegen import cfunctions

import measureclust as mc

x, y, z = sp.symbols("x y z")
R = sp.Rational
ACROSS_ZERO, POSITIVE, ABOVE_ONE = (R(-1, 2), R(4, 5)), (R(1, 5), R(9, 10)), (R(6, 5), 2)


def same_name(names, ends):
    return [(getattr(sp, name)(x), getattr(mp, name), ends) for name in names.split()]


#: A formula, the same function in mpmath, and where to compare them.
ON_THE_LINE = [
    *same_name("exp sin cos tan sec sinc asin acos atan sinh cosh tanh sech asinh", ACROSS_ZERO),
    *same_name("atanh erf erfc factorial sign floor frac", ACROSS_ZERO),
    *same_name("log sqrt cbrt cot csc coth csch acot gamma loggamma digamma", POSITIVE),
    (sp.acosh(x), mp.acosh, ABOVE_ONE),
    (sp.acot(x), mp.acot, (-2, -1)),
    (sp.gamma(x), mp.gamma, (R(-4, 5), R(-1, 5))),
    (sp.ceiling(x), mp.ceil, ACROSS_ZERO),
    (sp.Mod(x, 1), lambda t: t % 1, ACROSS_ZERO),
    (sp.Heaviside(x), lambda t: t > 0, ACROSS_ZERO),
    (sp.Max(x, 0) + sp.Min(2 * x, 0) + abs(x), lambda t: t + abs(t) + min(t, 0), ACROSS_ZERO),
    (sp.atan2(x, -1), lambda t: mp.atan2(t, -1), POSITIVE),
    (sp.beta(x, 2), lambda t: mp.beta(t, 2), POSITIVE),
    (sp.binomial(3, x), lambda t: mp.binomial(3, t), ACROSS_ZERO),
    (sp.binomial(x, R(1, 3)), lambda t: mp.binomial(t, 1 / mp.mpf(3)), ACROSS_ZERO),
    (sp.besseli(1, x), lambda t: mp.besseli(1, t), ACROSS_ZERO),
    (sp.besselj(1, x), lambda t: mp.besselj(1, t), ACROSS_ZERO),
    (x * sp.factorial(R(-1, 2)), lambda t: t * mp.sqrt(mp.pi), ACROSS_ZERO),
    (x * sp.LambertW(R(-1, 5), -1), lambda t: t * mp.lambertw(-0.2, -1), ACROSS_ZERO),
    (x * sp.bessely(1, 2), lambda t: t * mp.bessely(1, 2), ACROSS_ZERO),
    (x * sp.zeta(3, R(3, 2)), lambda t: t * mp.zeta(3, 1.5), ACROSS_ZERO),
]
OFF_THE_LINE = [
    *same_name("erfi erfinv airyai airybi fresnels fresnelc", ACROSS_ZERO),
    *same_name("acoth asec acsc acsch zeta", ABOVE_ONE),
    (sp.Si(x) + 2 * sp.Ci(x) + sp.Ei(x), lambda t: mp.si(t) + 2 * mp.ci(t) + mp.ei(t), POSITIVE),
    (sp.LambertW(x), mp.lambertw, POSITIVE),
    (sp.polygamma(1, x), lambda t: mp.psi(1, t), POSITIVE),
    (sp.besselk(1, x) + sp.bessely(0, x), lambda t: mp.besselk(1, t) + mp.bessely(0, t), POSITIVE),
    (sp.lowergamma(R(1, 3), x), lambda t: mp.gammainc(1 / mp.mpf(3), 0, t), POSITIVE),
    (sp.uppergamma(R(1, 3), x), lambda t: mp.gammainc(1 / mp.mpf(3), t), (3, 4)),
    (sp.betainc(2, 3, 0, x), lambda t: mp.betainc(2, 3, 0, t), POSITIVE),
    (sp.rf(x, R(3, 2)), lambda t: mp.rf(t, 1.5), ACROSS_ZERO),
    (sp.ff(x, R(1, 3)), lambda t: mp.ff(t, 1 / mp.mpf(3)), ACROSS_ZERO),
    (sp.legendre(R(3, 2), x), lambda t: mp.legendre(1.5, t), ACROSS_ZERO),
    (cfunctions.log1p(x) + cfunctions.expm1(x), lambda t: mp.log1p(t) + mp.expm1(t), ACROSS_ZERO),
]
ALL = ON_THE_LINE + OFF_THE_LINE


def integral(function, lo, hi):
    cuts = [lo, 0, hi] if lo < 0 < hi else [lo, hi]
    return float(mp.quad(lambda t: 9 + function(t), cuts, method="gauss-legendre"))


@pytest.mark.parametrize(("f", "oracle", "ends"), ALL, ids=[str(case[0]) for case in ALL])
def test_values_and_masses(f, oracle, ends):
    places, mass = np.linspace(*map(float, ends), 6)[1:-1], integral(oracle, *ends)
    values = [float(9 + oracle(mp.mpf(t))) for t in places]
    for d in (1, 2, 3):
        P = mc.Density(9 + f, *[(x, *ends), (y, 0, 1), (z, 0, 1)][:d])
        assert P.density(np.c_[places, np.full((4, d - 1), 0.5)]) == pytest.approx(values, 1e-12)
        if d == 2 or (d == 1 and (f, oracle, ends) in ON_THE_LINE) or f.has(sp.factorial):
            assert float(P.mass) == pytest.approx(mass, rel=1e-5 if d > 1 else 1e-11)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize(
    ("f", "places"),
    [
        (x**700 * sp.exp(-300 * x), [0.9, 2.3, 2.6, 3.5, 7]),
        ((x**701 + (-x) ** 700) / sp.factorial(700) * sp.exp(-x), [650, 700.5, 800]),
        (sp.Piecewise((sp.exp(-300 * x), x > 1), (0, True)) * sp.Max(x**700, 1), [0.5, 2.6, 3.5]),
        (x**20 * sp.exp(-x), [750, 800]),
        (100**x * sp.exp(-100) / sp.factorial(x), [100.5, 240.5]),
        (sp.erfc(x) * sp.exp(x**2 / 2), [1, 28, 30]),
        (sp.besseli(0, x) * sp.exp(-x), [1, 800]),
        (sp.exp(x - 800) / sp.cosh(x - 20) * sp.exp(799 + sp.sin(x)), [3, 800]),
        (sp.sqrt(1 + x**400) * sp.log(2 + x**400) / x**200, [1, 30]),
    ],
    ids=range(9),
)
def test_steps_may_leave_the_range_of_floats(f, places, d, monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)
    P = mc.Density(f, *[(x, 0.1, 900), (y, 0, 1)][:d])
    expected = [float(f.subs(x, R(t)).evalf(30)) for t in places]
    found = P.density(np.c_[places, np.ones((len(places), d - 1))])
    assert found == pytest.approx(expected, rel=1e-11, abs=0)


def test_samples_of_a_likelihood_without_long_doubles(monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)
    X = mc.Density(x**700 * sp.exp(-300 * x), (x, 0, sp.oo)).sample(20_000, rng=0)
    assert (X.mean(), X.std()) == pytest.approx((701 / 300, 701**0.5 / 300), abs=3e-3)


NEGATIVE = {
    "constant": lambda: mc.Density(-1, (x, 0, 1)),
    "faint": lambda: mc.Density(-1e-30 * sp.exp(x), (x, 0, 1)),
    "in part": lambda: mc.Density(x - 0.7, (x, 0, 3)),
    "complex": lambda: mc.Density(sp.sqrt(x - 0.7), (x, 0, 1)),
    "plane": lambda: mc.Density(x + y - 1.5, (x, 0, 3), (y, 0, 3)),
    "complex plane": lambda: mc.Density(sp.sqrt(x + y - 1.5), (x, 0, 1), (y, 0, 1)),
    "complex loggamma": lambda: mc.Density(9 + sp.loggamma(x - 1), (x, 0.2, 0.8), (y, 0, 1)),
    "complex Ci": lambda: mc.Density(9 + sp.Ci(x - 1), (x, 0.2, 0.8), (y, 0, 1)),
    "function": lambda: mc.Density.from_function(lambda p: p[:, 0] - 0.7, [(0, 3)]),
    "NaN": lambda: mc.Density.from_function(lambda p: np.log(p[:, 0] - 0.7) ** 2, [(0, 1)]),
    "sum": lambda: mc.Density(-1, (x, 0, 1)) + mc.Indicator(mc.Interval(2, 3)),
}
CALLS = {
    "density": lambda P: P.density([[0.5] * P.dimension]),
    "mass": lambda P: P.mass,
    "sample": lambda P: P.sample(5, rng=0),
    "cluster": mc.cluster,
    "reference": lambda P: mc.cluster(
        mc.Indicator(mc.Ball([0.5] * P.dimension, 0.1)), mc.ClusteringBase(mc.Balls(2), measures=P)
    ),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", NEGATIVE)
def test_a_negative_or_undefined_density_is_refused(name, call):
    with pytest.raises(mc.InvalidInput, match=r"negative|real|undefined"):
        CALLS[call](NEGATIVE[name]())


def test_rounding_at_a_zero_and_single_points_are_not_refused():
    square = sp.expand((x - y) ** 4 + (x - 0.3) ** 2)
    near = 0.3 + 1e-10 * np.random.default_rng(0).normal(size=(200, 2))
    assert 0 <= mc.Density(square, (x, 0, 1), (y, 0, 1)).density(near).min() < 1e-15
    assert mc.Density(0.1 - x * y, (x, 0, 0.1), (y, 0, 1)).density([(0.1, 1)]) == pytest.approx(0)
    r = sp.sqrt(x**2 + y**2)
    assert mc.Density(sp.sin(r) / r, (x, -1, 1), (y, -1, 1)).density([(0, 0)]) == pytest.approx(1)
