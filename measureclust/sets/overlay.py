"""Cutting a weighted sum of sets into cells of constant level."""

from collections.abc import Iterable

from .._core.arrays import Array
from .._core.errors import InvalidInput
from .._core.types import Number
from .base import Set
from .overlays.base import Overlay, parts_of
from .overlays.bodies import BodyOverlay
from .overlays.boxes import BoxOverlay, LineOverlay, is_box
from .overlays.outline import has_outline
from .overlays.plane import PlaneOverlay
from .solids import Ball, Box


def overlay(terms: Iterable[tuple[Number, Set]]) -> Overlay:
    """The step function Σ weight·1_set of positive weights and bounded sets with volume."""
    terms = list(terms)
    parts, d = parts_of(terms)[0], terms[0][1].dimension
    if d == 2 and all(map(has_outline, parts)):
        return PlaneOverlay(terms)
    if all(map(is_box, parts)):
        return LineOverlay(terms) if d == 1 else BoxOverlay(terms)
    for part in parts:
        if not isinstance(part, Ball | Box):
            raise InvalidInput(
                f"{part!r} cannot be overlaid with these sets: in the plane they must be polygons "
                "and balls with p = 1, 2 or inf, or else all must be boxes and balls"
            )
    return BodyOverlay(terms)


def pair_overlay(A: Set, B: Set) -> tuple[Overlay, Array]:
    """The overlay of two sets, and for each cell 1 if it is in A, plus 2 if it is in B."""
    both = overlay([(1, A), (2, B)])
    return both, both.levels.multiples[both.rank]
