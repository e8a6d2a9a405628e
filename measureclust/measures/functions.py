"""The arguments of `Density.from_function`, read and checked."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from .._core.types import Data
from .._core.validation import as_count, as_points, real_array
from ..calculus.callables.function import MOST_DIMENSIONS
from ..calculus.formulas import Limit, as_limits

_WIDEST = 1e90


def require_function(f: object) -> None:
    """Refuse what cannot be called with the points alone."""
    if not callable(f):
        hint = "; Density.from_scipy takes a distribution" * hasattr(f, "logpdf")
        raise InvalidInput(f"f must be callable, not {type(f).__name__}{hint}")
    try:
        with suppress(ValueError):  # Built-ins have no signature.
            inspect.signature(f).bind(None)
    except TypeError as error:
        raise InvalidInput("f must take one argument, the (n, d) points") from error


def as_bounds(bounds: ArrayLike) -> tuple[Limit, ...]:
    """The limits of the variables x0, x1 and so on."""
    try:
        pairs = np.atleast_2d(np.asarray(bounds, dtype=object))
    except ValueError:
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InvalidInput(f"bounds must be [(lo, hi), ...], not {bounds!r}")
    if len(pairs) > MOST_DIMENSIONS:
        raise InvalidInput(
            f"a function can have at most {MOST_DIMENSIONS} variables, not {len(pairs)}"
        )
    limits = as_limits([(sp.Symbol(f"x{axis}"), *pair) for axis, pair in enumerate(pairs)])
    if any(_WIDEST < hi - lo < sp.oo for _, lo, hi in limits):
        raise InvalidInput(f"finite bounds can be at most {_WIDEST:.0e} apart; change the unit")
    return limits


def as_axes(periodic: int | Iterable[int], box: Floats) -> tuple[int, ...]:
    """The periodic axes in order. As in NumPy, negative ones count from the last."""
    given = periodic if isinstance(periodic, Iterable) else [periodic]
    d = len(box)
    axes = sorted(
        {as_count(axis, "an axis in periodic", least=-d, most=d - 1) % d for axis in given}
    )
    if not np.isfinite(box[axes]).all():
        raise InvalidInput("a periodic axis needs finite bounds, one period apart")
    return tuple(axes)


def as_starts(starts: Data | None, box: Floats, periodic: tuple[int, ...]) -> Floats | None:
    """A copy of the starts that lie in the box. Several chains may be stacked."""
    if starts is None:
        if len(box) > 3:
            raise InvalidInput(
                f"without starts a function can have at most 3 variables, not {len(box)}; "
                "give points to search from, such as MCMC draws"
            )
        return None
    if len(getattr(starts, "shape", ())) > 2:
        starts = np.vstack(list(real_array(starts, "starts")))
    points, (lo, hi) = as_points(starts, "starts", dimension=len(box)).copy(), box.T
    for axis in periodic:
        points[:, axis] = lo[axis] + (points[:, axis] - lo[axis]) % (hi - lo)[axis]
    points = points[((points >= lo) & (points <= hi)).all(axis=1)]
    if not len(points):
        raise InvalidInput("starts must have a point within the bounds")
    return points


def called(f: Callable[[Floats], ArrayLike], points: Floats) -> Floats:
    """The values of a user's function. It gets a copy, because it may work in place."""
    with np.errstate(all="ignore"):
        values = real_array(f(points.copy()), "the result of f")
    count = len(points)
    if values.shape not in ((count,), (count, 1)) and (values.shape, count) != ((), 1):
        raise InvalidInput(
            f"f must return shape ({count},) for points of shape {points.shape}, not {values.shape}"
        )
    return values.astype(np.float64).reshape(count)
