"""The six sets of Table 2 in Thomann, Steinwart and Schmid (2015), as indicators.

The paper draws them without coordinates; these were chosen to match the drawings.
"""

from fractions import Fraction

import sympy

from ..measures.shapes import Indicator
from ..sets.solids import Ball, Box


def touching_squares() -> Indicator:
    """Two unit squares that share a corner."""
    return Indicator(Box((-1, -1), (0, 0)) | Box((0, 0), (1, 1)))


def touching_diamonds() -> Indicator:
    """Two ℓ1 balls that share a tip."""
    return Indicator(Ball((-1, 0), 1, p=1) | Ball((1, 0), 1, p=1))


def diagonal_discs() -> Indicator:
    """Two discs that touch, with their centres on a diagonal."""
    return Indicator(Ball((-1, -1), sympy.sqrt(2)) | Ball((1, 1), sympy.sqrt(2)))


def horizontal_discs() -> Indicator:
    """Two discs that touch, with their centres on an axis."""
    return Indicator(Ball((-1, 0), 1) | Ball((1, 0), 1))


def separate_squares() -> Indicator:
    """Two unit squares that are √2 / 2 apart."""
    near, far = Fraction(1, 2), Fraction(3, 2)
    return Indicator(Box((-1, -1), (0, 0)) | Box((near, near), (far, far)))


def overlapping_discs() -> Indicator:
    """Two unit discs whose centres are √3 apart."""
    offset = sympy.sqrt(3) / 2
    return Indicator(Ball((-offset, 0), 1) | Ball((offset, 0), 1))


def table2() -> dict[str, Indicator]:
    """The six rows of Table 2, in order and by name."""
    rows = (
        touching_squares,
        touching_diamonds,
        diagonal_discs,
        horizontal_discs,
        separate_squares,
        overlapping_discs,
    )
    return {row.__name__: row() for row in rows}
