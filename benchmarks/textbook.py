"""Bivariate densities from textbooks, with trees that are known without the engine.

A tree is given by its leaves' peaks and the levels of its splits, each from calculus. Where no
closed form is at hand, the density has one summit, which `climb` finds with SciPy.
"""

# ruff: noqa: E501

from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy import optimize
from sympy import Abs, Rational, cos, erf, exp, log, oo, pi, sin, sqrt

import measureclust as mc

x, y = sp.symbols("x y")
HALF, INF, E = Rational(1, 2), np.inf, np.e
LINE, RAY, UNIT, TURN = (-oo, oo), (0, oo), (0, 1), (-pi, pi)
r2 = x**2 + y**2


class Case(NamedTuple):
    expr: sp.Expr
    xs: tuple[sp.Expr, sp.Expr]
    ys: tuple[sp.Expr, sp.Expr]
    #: The leaves' peaks, or a point from which to climb to each.
    peaks: list[float | tuple[float, float]]
    #: The birth of each cluster that is no root.
    births: tuple[float, ...] = ()
    mass: float | None = None

    @property
    def density(self) -> mc.Density:
        return mc.Density(self.expr, (x, *self.xs), (y, *self.ys))

    def climb(self, start: tuple[float, float]) -> float:
        f = sp.lambdify([(x, y)], self.expr)
        options = {"xatol": 1e-9, "fatol": 1e-13}
        found = optimize.minimize(
            lambda p: -np.log(f(p)), start, method="Nelder-Mead", options=options
        )
        return float(np.exp(-found.fun))

    def faults(self, forest: mc.ClusterForest) -> list[str]:
        """What a forest gets wrong: levels beyond its own tolerance, or the mass by 0.1%."""
        peaks = [self.climb(peak) if isinstance(peak, tuple) else peak for peak in self.peaks]
        rtol = 1e-8 + forest.relative_tolerance
        checks = {
            "peaks": ([leaf.peak for leaf in forest.leaves], peaks, rtol),
            "births": ([c.birth for c in forest if c.parent is not None], self.births, rtol),
        }
        if self.mass is not None:
            checks["mass"] = [sum(root.mass for root in forest.roots)], [self.mass], 1e-3
        return [
            f"{name} {sorted(found)[:5]}, not {sorted(known)}"
            for name, (found, known, error) in checks.items()
            if len(found) != len(known)
            or not np.allclose(sorted(found), sorted(map(float, known)), rtol=error, atol=0)
        ]


def where(condition: sp.Basic, expr: sp.Expr) -> sp.Expr:
    return sp.Piecewise((expr, condition), (0, True))


def dirichlet(*alphas: sp.Expr, peak: float) -> Case:
    a, b, c = map(sp.S, alphas)
    expr = where(x + y < 1, x ** (a - 1) * y ** (b - 1) * (1 - x - y) ** (c - 1))
    mass = sp.gamma(a) * sp.gamma(b) * sp.gamma(c) / sp.gamma(a + b + c)
    return Case(expr, UNIT, UNIT, [peak], mass=mass)


def copula(C: sp.Expr, peaks: list[float], saddle: tuple[float, float] | None = None) -> Case:
    """The density of a symmetric copula. Its pass is the lowest point of its diagonal."""
    return on_diagonal(sp.factor_terms(C.diff(x, y)), peaks, saddle)


def on_diagonal(c: sp.Expr, peaks: list[float], saddle: tuple[float, float] | None) -> Case:
    if saddle is None:
        return Case(c, UNIT, UNIT, [*peaks], mass=1)
    diagonal = sp.lambdify(x, c.subs(y, x))
    level = optimize.minimize_scalar(diagonal, bounds=saddle, options={"xatol": 1e-10}).fun
    return Case(c, UNIT, UNIT, [*peaks], (level, level), 1)


def _gumbel() -> sp.Expr:
    s, t = -log(x), -log(y)
    w = sqrt(s**2 + t**2)
    return exp(-w) * s * t * (w + 1) / (x * y * w**3)


def _sine_model(coupling: int) -> sp.Expr:
    return exp(cos(x) + cos(y) + coupling * sin(x) * sin(y))


# The saddle lies on the diagonal, where x³ + x = 4.
_MENG = optimize.brentq(lambda t: t**3 + t - 4, 1, 2, xtol=1e-14)
_U, _V = sp.erfinv(2 * x - 1), sp.erfinv(2 * y - 1)
_INSIDE = 0.05, 0.95
_FRANK = 5 / (1 - np.exp(-5))
_LOGISTIC = sp.Mul(
    *(1 / (1 + exp(-s * (x + t * y))) for s, t in [(1, 1), (-1, -1), (1, 2), (-1, HALF)])
)

# fmt: off
CASES = {
    # Conjugate and other posteriors.
    "normal, mean and deviation": Case(y**-11 * exp(-(9 + 10 * x**2) / (2 * y**2)), (-5, 5), (0, 10), [(9 / 11) ** -5.5 * E**-5.5]),
    "normal-inverse-gamma": Case(y ** -Rational(9, 2) * exp(-(4 + x**2) / (2 * y)), LINE, RAY, [(4 / 9) ** -4.5 * E**-4.5], mass=sqrt(2 * pi) / 4),
    "normal-gamma": Case(y ** Rational(5, 2) * exp(-y * (2 + x**2 / 2)), LINE, RAY, [1.25**2.5 * E**-2.5], mass=sqrt(2 * pi) / 4),
    "two binomials": Case(x**30 * (1 - x) ** 70 * y**5 * (1 - y) ** 15, UNIT, UNIT, [0.3**30 * 0.7**70 * 0.25**5 * 0.75**15], mass=sp.beta(31, 71) * sp.beta(6, 16)),
    "Poisson rate, 700 events": Case(x**700 * exp(-300 * x) * exp(-(y**2)), RAY, LINE, [np.exp(700 * np.log(7 / 3) - 700)], mass=sp.factorial(700) / sp.S(300) ** 701 * sqrt(pi)),
    "logistic regression": Case(_LOGISTIC * exp(-r2 / 8), LINE, LINE, [(0, 1)]),
    "Weibull likelihood": Case(x**3 * y**3 * 6 ** (x - 1) * exp(-y * (1 + 2**x + 3**x)), (0, 10), (0, 5), [(2.5, 0.1)]),
    "Bayesian lasso": Case(exp(-((x - 2) ** 2) / 2 - (y - HALF) ** 2 / 2 - Abs(x) - Abs(y)), LINE, LINE, [E**-1.625]),
    "Jeffreys prior, two rates": Case(1 / sqrt(x * (1 - x) * y * (1 - y)), UNIT, UNIT, [INF], mass=pi**2),
    "inverse gammas": Case((x * y) ** -4 * exp(-1 / x - 2 / y), RAY, RAY, [8**4 * E**-8], mass=HALF),
    # Copulas.
    "Gaussian copula": on_diagonal(2 / sqrt(3) * exp(-(_U**2 + _V**2 - 4 * _U * _V) / 3), [INF, INF], _INSIDE),
    "Clayton": on_diagonal(3 * (x * y) ** -3 * (x**-2 + y**-2 - 1) ** -Rational(5, 2), [INF, 3], _INSIDE),
    "Gumbel": on_diagonal(_gumbel(), [INF, INF], _INSIDE),
    "Frank": on_diagonal(5 * (1 - exp(-5)) * exp(-5 * (x + y)) / (1 - exp(-5) - (1 - exp(-5 * x)) * (1 - exp(-5 * y))) ** 2, [_FRANK] * 2, _INSIDE),
    "Farlie-Gumbel-Morgenstern": copula(x * y * (1 + (1 - x) * (1 - y) / 2), [1.5, 1.5], _INSIDE),
    "Ali-Mikhail-Haq": copula(x * y / (1 - (1 - x) * (1 - y) / 2), [2, 1.5], _INSIDE),
    "Plackett": on_diagonal(4 * (1 + 3 * (x + y - 2 * x * y)) / ((1 + 3 * (x + y)) ** 2 - 48 * x * y) ** Rational(3, 2), [4, 4], _INSIDE),
    # Elliptical, skewed and positive families.
    "normal, correlation 0.99": Case(exp(-(r2 - Rational(99, 50) * x * y) / Rational(199, 5000)), LINE, LINE, [1], mass=2 * pi * sqrt(0.0199)),
    "Student, 3 degrees": Case((1 + (r2 - x * y) / 3) ** -Rational(5, 2), LINE, LINE, [1], mass=4 * pi / sqrt(3)),
    "Cauchy": Case((1 + r2) ** -Rational(3, 2), LINE, LINE, [1], mass=2 * pi),
    "spherical Laplace": Case(exp(-sqrt(r2)), LINE, LINE, [1], mass=2 * pi),
    "rotated Laplace": Case(exp(-Abs(x + y) - 2 * Abs(x - y)), LINE, LINE, [1], mass=1),
    "Kotz ring": Case(r2 * exp(-r2), LINE, LINE, [1 / E], mass=pi),
    "Pearson II": Case(where(r2 < 1, sqrt(1 - r2)), (-1, 1), (-1, 1), [1], mass=2 * pi / 3),
    "skew-normal": Case(exp(-r2 / 2) * (1 + erf((3 * x + y) / sqrt(2))), LINE, LINE, [(0.5, 0.1)], mass=2 * pi),
    "split normal": Case(sp.Piecewise((exp(-(x**2)), x < 0), (exp(-(x**2) / 4), x > 0), (0, True)) * exp(-(y**2)), (-5, 5), (-5, 5), [1], mass=1.5 * np.pi),
    "lognormal": Case(exp(-(log(x) ** 2 - log(x) * log(y) + log(y) ** 2) * 2 / 3) / (x * y), RAY, RAY, [E**1.5], mass=pi * sqrt(3)),
    "Gumbel's logistic": Case(2 * exp(-x - y) / (1 + exp(-x) + exp(-y)) ** 3, LINE, LINE, [2 / 27], mass=1),
    "Gumbel's exponential": Case(((1 + x / 4) * (1 + y / 4) - HALF**2) * exp(-x - y - x * y / 4), RAY, RAY, [0.75], mass=1),
    "McKay's gamma": Case(where(x < y, x * (y - x) ** 2 * exp(-y)), RAY, RAY, [4 * E**-3], mass=2),
    "Freund's exponential": Case(sp.Piecewise((3 * exp(-3 * y + x), x < y), (3 * exp(-3 * x + y), True)), RAY, RAY, [3], mass=1),
    "Pareto": Case(6 * (1 + x + y) ** -4, RAY, RAY, [6], mass=1),
    "chi-square and normal": Case(exp(-x / 2 - y**2 / 2) / sqrt(x), RAY, LINE, [INF], mass=2 * pi),
    "order statistics": Case(where(x < y, 2 * exp(-r2 / 2)), LINE, LINE, [2], mass=2 * pi),
    # The simplex.
    "Dirichlet(2, 3, 4)": dirichlet(2, 3, 4, peak=1 / 432),
    "Dirichlet(1, 1, 1)": dirichlet(1, 1, 1, peak=1),
    "Dirichlet(1/2, 1/2, 1/2)": dirichlet(HALF, HALF, HALF, peak=INF),
    "Dirichlet(2, 2, 1/2)": dirichlet(2, 2, HALF, peak=INF),
    "logistic normal": Case(where(x + y < 1, exp(-2 * (log(x / (1 - x - y)) ** 2 + log(y / (1 - x - y)) ** 2)) / (x * y * (1 - x - y))), UNIT, UNIT, [27], mass=pi / 2),
    # Angles.
    "von Mises, sine model": Case(_sine_model(2), (-2, 2), (-2, 2), [E**2.5] * 2, (E**2,) * 2),
    "von Mises, cosine model": Case(exp(2 * cos(x) + 2 * cos(y) + cos(x - y) / 4), (-3, 3), (-3, 3), [E**4.25]),
    "wrapped Cauchy": Case(1 / ((5 - 4 * cos(x)) * (5 - 3 * cos(y))), TURN, TURN, [0.5], mass=pi**2 / 3),
    "cardioids": Case((1 + cos(x)) * (1 + cos(y)), TURN, TURN, [4], mass=4 * pi**2),
    "Fisher on the sphere": Case(sin(x) * exp(3 * sin(x) * cos(y)), (0, pi), (-pi / 2, pi / 2), [E**3]),
    # Tests of samplers.
    "Rosenbrock": Case(exp(-((1 - x) ** 2 + 100 * (y - x**2) ** 2) / 20), LINE, LINE, [1], mass=2 * pi),
    "Haario's banana": Case(exp(-(x**2) / 200 - (y + 3 * x**2 / 100 - 3) ** 2 / 2), LINE, LINE, [1], mass=20 * pi),
    "Neal's funnel": Case(exp(-(y**2) / 18 - y / 2 - x**2 * exp(-y) / 2), LINE, LINE, [E**1.125], mass=6 * pi),
    "doughnut": Case(exp(-8 * (sqrt(r2) - 2) ** 2), (-4, 4), (-4, 4), [1], mass=4 * pi * sqrt(pi / 8)),
    "Gelman-Meng": Case(exp(-(x**2 * y**2 + r2 - 8 * x - 8 * y) / 2), LINE, LINE, [(3.7, 0.3), (0.3, 3.7)], (np.exp(8 * _MENG - _MENG**2 - _MENG**4 / 2),) * 2),
    "double well": Case(exp(-30 * (x**2 - 1) ** 2 - y**2), LINE, LINE, [1, 1], (E**-30,) * 2),
    "egg box": Case(exp((2 + cos(x / 2) * cos(y / 2)) ** 5), (0, 4 * pi), (0, 4 * pi), [E**243] * 5, (E**32,) * 5),
    "kinked banana": Case(exp(-Abs(y - x**2) - x**2 / 2), (-4, 4), (-10, 30), [1], mass=2 * sqrt(2 * pi)),
    "squiggle": Case(exp(-(x**2) / 10 - 2 * (y - sin(3 * x)) ** 2), (-12, 12), (-5, 5), [1], mass=pi * sqrt(5)),
}
# fmt: on
