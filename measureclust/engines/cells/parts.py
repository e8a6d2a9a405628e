"""The parts in which a density is certified: the sides of its zeros, on a large enough box."""

import contextlib
from collections.abc import Callable

import numpy as np

from ..._core.errors import Undecided
from ...calculus.cells import zeros
from ...calculus.cells.logarithm import LogField, LogFormulaField
from ...calculus.cells.scale import LogScale
from ...calculus.cells.truncation import reaches_cutoff, widen
from ...measures.box import NoMass
from .certificate import CellProof

_WIDENINGS = 8
# Each divider doubles the number of sides to try.
_MOST_DIVIDERS = 6


def certify(
    field: LogScale, refine: Callable[[LogScale], CellProof], is_divisible: bool
) -> list[CellProof]:
    """Certificates for the parts of a density that zeros divide. Most densities have one part.

    An unbounded domain's box grows until it holds the clusters above the deepest valley.
    """
    for _ in range(_WIDENINGS):
        parts = (is_divisible and _by_sides(field, refine)) or [refine(field)]
        valleys = [(part.field, part.deepest_valley()) for part in parts]
        is_cut = any(0 < level < np.inf and reaches_cutoff(own, level) for own, level in valleys)
        if not (is_cut and isinstance(field, LogField)):
            break
        widen(field)
    return parts


def _by_sides(field: LogScale, refine: Callable[[LogScale], CellProof]) -> list[CellProof]:
    """Certificates for each side of the curves of zeros, or none if that cannot be done.

    Seen from one side, such a curve is no valley but the edge of the support. The logarithm rises
    steeply from there, so large cells will do along it.
    """
    if not isinstance(field, LogFormulaField) or field.positive:
        return []
    dividers, parts = zeros.dividers(field), []
    if not 0 < len(dividers) <= _MOST_DIVIDERS:
        return []
    try:
        for expr in zeros.sides(field.plain.expr, dividers):
            side = LogFormulaField(field.plain, expr)
            side.offset, side.is_whole = field.offset, field.is_whole
            with contextlib.suppress(NoMass):
                parts.append(refine(side))
    except Undecided:
        return []
    return parts
