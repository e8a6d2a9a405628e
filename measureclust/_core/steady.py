"""A function that is called again later must still be the same, since results rest on it."""

from collections.abc import Callable

import numpy as np

from .arrays import Floats
from .errors import InvalidInput

_PROBES = 32
_ROUNDING = 1e-6


class Steady:
    """A vectorised function on a ``(d, 2)`` box, which is refused once its values have changed.

    A user's function may read variables and arrays that no copy would reach. So with each call it
    is asked again for some fixed points, of which the last is near the highest that it has shown.
    """

    def __init__(self, function: Callable[[Floats], Floats], box: Floats) -> None:
        self._function = function
        probes = np.random.default_rng(0).uniform(box[:, 0], box[:, 1], (_PROBES, len(box)))
        # One attribute, so that other threads never see points with the values of others.
        self._known: tuple[Floats, Floats | None] = probes, None

    def __call__(self, points: Floats) -> Floats:
        probes, expected = self._known
        values, found = self._function(points), self._function(probes)
        if expected is None:
            self._known = probes, found
        elif not (is_same := np.isclose(found, expected, _ROUNDING, 0, equal_nan=True)).all():
            row = is_same.argmin()
            raise InvalidInput(
                f"f has changed since it was first called: at {probes[row].tolist()} it gives "
                f"{found[row]:.9g} instead of {expected[row]:.9g}; make a new Density of it"
            )
        if len(values) and values.max() / 2 > found[-1]:
            probes = np.vstack([probes[:-1], points[values.argmax()]])
            self._known = probes, self._function(probes)
        return values
