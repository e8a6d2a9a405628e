"""The examples of lower and mixed dimension from Thomann, Steinwart and Schmid (2015)."""

import sympy as sp

from ..measures.base import Measure
from ..measures.density import CurveDensity, Density
from ..measures.shapes import Dirac
from ..sets.curve import Curve
from .line import camel, m_shape, merlon
from .plane import example4


def example5() -> Measure:
    """The Merlon, the Camel and the M, each along a curve in the plane: nine clusters."""
    t = sp.Symbol("t")
    paths = [(t, 0), (-(3 ** (2 * t - 2)), 3 ** (-2 * t)), (2 ** (2 * t - 2), -(2 ** (-2 * t)))]
    segment, upper, lower = (
        CurveDensity(P.expr.subs(P.variables[0], t), Curve(path, (t, 0, 1)))
        for P, path in zip((merlon(), camel(), m_shape()), paths, strict=True)
    )
    return segment + upper + lower


def example6() -> Measure:
    """Atoms at 0, 1 and 2, and sin²(2πx) on [0, 1]: five roots.

    The paper prints sin²(2x/π) on the whole line, which has neither a finite mass nor these roots.
    """
    x = sp.Symbol("x")
    return Dirac(0) + 2 * Dirac(1) + Dirac(2) + Density(sp.sin(2 * sp.pi * x) ** 2, (x, 0, 1))


def example7() -> Measure:
    """Example 5 on top of the saddle of Example 4: 14 clusters, where the paper prints 12."""
    return example5() + example4()
