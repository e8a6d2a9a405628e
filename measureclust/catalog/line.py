"""The densities on [0, 1] from Table 1 of Thomann, Steinwart and Schmid (JMLR 16, 2015).

Each has one root with two children. They are not normalised.
"""

import sympy as sp

from ..measures.density import Density

_x = sp.Symbol("x")
_HALF, _THIRD = sp.Rational(1, 2), sp.Rational(1, 3)


def factory() -> Density:
    """A falling ramp and then a step up. The children touch, and are born at 1/2."""
    return Density(sp.Piecewise((1 - _x, _x < _HALF), (1, True)), (_x, 0, 1))


def twin_peaks() -> Density:
    """Two tents with their tops at 1/3 and 2/3. The children are born at 1/6."""
    return Density(_THIRD - sp.Min(abs(_x - _THIRD), abs(_x - 2 * _THIRD)), (_x, 0, 1))


def merlon() -> Density:
    """The heights 1, 1/2 and 1 on thirds. The children are the same for every tau up to 1/3."""
    steps = sp.Piecewise((1, _x <= _THIRD), (_HALF, _x < 2 * _THIRD), (1, True))
    return Density(steps, (_x, 0, 1))


def m_shape() -> Density:
    """The paper's M: 1/2 + abs(x - 1/2). The children are born at 1/2."""
    return Density(_HALF + abs(_x - _HALF), (_x, 0, 1))


def camel() -> Density:
    """Two smooth humps, born at 1/2.

    The paper only sketches this curve. The quartic here has the children (1/5, 1/2) and
    (1/2, 4/5) of its Example 5.
    """
    return Density(25 * _x * (1 - _x) * ((_x - _HALF) ** 2 + sp.Rational(4, 25)) / 2, (_x, 0, 1))
