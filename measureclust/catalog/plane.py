"""Densities in the plane whose forests are known. They are not normalised."""

import sympy as sp

from ..measures.density import Density

_x, _y = sp.symbols("x y")
_WIDE = sp.Rational(3, 2)


def _on_square(expr: sp.Expr, radius: sp.Expr | int) -> Density:
    return Density(expr, (_x, -radius, radius), (_y, -radius, radius))


def example4() -> Density:
    """Example 4 of Thomann, Steinwart and Schmid (JMLR 16, 2015): xy + 1 on [-1, 1]².

    Two open quadrants are born at 1. With tau < 2√2 they shrink, and are born at 1 + tau²/8.
    """
    return _on_square(_x * _y + 1, 1)


def lemniscate() -> Density:
    """Two hills whose children, born at 3, are the loops of a figure eight."""
    return Density(4 - (_x**2 - 1) ** 2 - _y**2, (_x, -_WIDE, _WIDE), (_y, -1, 1))


def ring() -> Density:
    """One cluster whose maxima form a circle."""
    return _on_square(sp.Max(0, 1 - (_x**2 + _y**2 - 1) ** 2), _WIDE)


def bullseye() -> Density:
    """Two roots, a disc and the ring around it. The density vanishes on the circle between."""
    squared = _x**2 + _y**2
    return _on_square(sp.Max(0, (1 - squared) ** 2 * (4 - squared)), 2)


def four_hills() -> Density:
    """Four equal saddles, which make one four-way split at level 4."""
    return _on_square(5 - (_x**2 - 1) ** 2 - (_y**2 - 1) ** 2, _WIDE)


def monkey_saddle() -> Density:
    """One degenerate saddle, at which three children are born at level 3."""
    return _on_square(3 + _x**3 - 3 * _x * _y**2, 1)


def egg_crate() -> Density:
    """Four roots, parted by lines on which the density vanishes."""
    return _on_square((sp.sin(sp.pi * _x) * sp.sin(sp.pi * _y)) ** 2, 1)


def himmelblau() -> Density:
    """900 minus Himmelblau's function: four equal peaks in a binary tree of seven clusters."""
    return _on_square(900 - (_x**2 + _y - 11) ** 2 - (_x + _y**2 - 7) ** 2, 5)
