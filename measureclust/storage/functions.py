"""The Python functions that a file cannot hold, and that the caller of `load` may hand back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from ..calculus.callables.function import Hints, probes
from ..measures.distributions import Distribution
from .reading import Node
from .writing import Record

if TYPE_CHECKING:
    from ..measures.density import Density

LACKING = (
    "this needs the density's function, which no file holds; pass it as load(path, function=f)"
)

_PROBES = 32


class _Lacking(NamedTuple):
    """Stands in for a function, with the values by which it will be recognised."""

    points: Floats
    values: Floats

    def __call__(self, points: Floats) -> Floats:
        raise InvalidInput(LACKING)


def function_record(P: Density) -> Record:
    """The box of a density from a function, and some of its values by which to recognise it."""
    if isinstance(P._given, _Lacking):
        points, values = P._given
    else:
        points = probes(P.box, _PROBES)
        values = _values(P, points)
    hints = {"log": P._hints.log, "periodic": list(P._hints.periodic), "offset": P._offset}
    bounds = [[lo, hi] for _, lo, hi in P.limits]
    return {"type": "function", "bounds": bounds, "points": points, "values": values, **hints}


def _values(P: Density, points: Floats) -> Floats:
    return P._logarithm(points) if P._hints.log else P._density(points)


class Functions:
    """Hands the caller's functions to the places in a file that lack one."""

    def __init__(self, given: Any) -> None:
        several = isinstance(given, list | tuple)
        self._given = [] if given is None else list(given) if several else [given]
        self._given = [
            f if callable(f) or not hasattr(f, "logpdf") else Distribution(f) for f in self._given
        ]
        if not all(map(callable, self._given)):
            raise InvalidInput(f"function must be callable, or a list of callables, not {given!r}")
        self._unused = list(self._given)
        self._places: list[tuple[Density, Floats, Floats]] = []

    @property
    def are_lacking(self) -> bool:
        """Whether the file has asked for more functions than were given."""
        return len(self._places) > len(self._given)

    def read(self, node: Node) -> Density:
        """The density of a `function_record`."""
        from ..measures.density import Density
        from ..measures.functions import as_axes, as_bounds

        bounds = as_bounds([pair.numbers(2) for pair in node["bounds"].list()])
        hints = Hints()
        if node.version > 1:
            axes = [axis.integer(0, len(bounds) - 1) for axis in node["periodic"].list()]
            periodic = as_axes(axes, Density._of(bounds).box)
            hints = Hints(node["log"].flag(), periodic, offset=node["offset"].real())
        points = node["points"].floats((None, len(bounds)))
        values = node["values"].floats((len(points),), infinite=True, nan=True)
        # The parts of a sum are not saved in its order, so a function is known by its values.
        trials = [Density._of(bounds, (), f, hints) for f in self._unused]
        place = next((k for k, P in enumerate(trials) if not _misfit(P, points, values)), 0)
        f: Any = self._unused.pop(place) if trials else _Lacking(points, values)
        self._places.append((P := Density._of(bounds, (), f, hints), points, values))
        return P

    def require_fitting(self) -> None:
        """Refuse functions that are too few, too many, or not those of the saved forest."""
        if not self._given:
            return
        if len(self._given) != len(self._places):
            raise InvalidInput(
                f"function: the file takes {len(self._places)} functions, not {len(self._given)}"
            )
        for place in self._places:
            if fault := _misfit(*place):
                raise InvalidInput(f"function is not the one that was clustered: {fault}")


def _misfit(P: Density, points: Floats, saved: Floats) -> str:
    """How a density differs from the saved values, if it does."""
    try:
        values = _values(P, points)
    except InvalidInput as error:
        return str(error)
    noise = 1e-12 * np.abs(saved).max(where=np.isfinite(saved), initial=0)
    for row in np.flatnonzero(~np.isclose(values, saved, 1e-6, noise, equal_nan=True))[:1]:
        return f"at {points[row].tolist()} it gives {values[row]:.9g} instead of {saved[row]:.9g}"
    return ""
