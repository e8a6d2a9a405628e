"""The blurred curves on which clustering methods are usually shown."""

import sympy as sp

from .._core.errors import InvalidInput
from .._core.types import Number
from .._core.validation import as_positive
from ..measures.base import Measure
from ..measures.shapes import Uniform
from ..sets.curve import Curve

_T = sp.Symbol("t")


def _pair(paths: list[tuple[sp.Expr, sp.Expr]], lo: Number, hi: Number, noise: Number) -> Measure:
    first, second = (Uniform(Curve(path, (_T, lo, hi))) for path in paths)
    P = (first + second) / 2
    return P if noise == 0 else P.blurred(as_positive(noise, "noise"))


def moons(noise: Number = 0.1) -> Measure:
    """Two interleaved half circles: the distribution that ``make_moons`` of scikit-learn samples.

    ``noise`` is the standard deviation of the blur. With 0, the measure lies on the curves.
    """
    x, y = sp.cos(_T), sp.sin(_T)
    return _pair([(x, y), (1 - x, sp.S.Half - y)], 0, sp.pi, noise)


def circles(noise: Number = 0.05, factor: Number = 0.8) -> Measure:
    """Two circles of equal mass around 0, with the radii 1 and ``factor``: the distribution that
    ``make_circles`` of scikit-learn samples. ``noise`` is as for `moons`."""
    if not as_positive(factor, "factor") < 1:
        raise InvalidInput(f"factor must be less than 1, not {factor}")
    paths = [(r * sp.cos(_T), r * sp.sin(_T)) for r in (1, factor)]
    return _pair(paths, 0, 2 * sp.pi, noise)


def spirals(noise: Number = 0.05) -> Measure:
    """Two interleaved spirals ±(t cos t, t sin t) / 3π for π/2 ≤ t ≤ 3π, uniform in arc length.

    Their turns are about 1/3 apart. ``noise`` is as for `moons`.
    """
    x, y = _T * sp.cos(_T) / (3 * sp.pi), _T * sp.sin(_T) / (3 * sp.pi)
    return _pair([(x, y), (-x, -y)], sp.pi / 2, 3 * sp.pi, noise)
