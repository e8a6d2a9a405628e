"""Choose the scale on which a density is certified: as it is, or by its logarithm."""

import contextlib
from collections.abc import Callable
from functools import partial

import numpy as np

from ..._core.errors import Undecided
from ...calculus.cells import zeros
from ...calculus.cells.field import LEAST_LEVEL, Field
from ...calculus.cells.formula import FormulaField
from ...calculus.cells.logarithm import LogFormulaField
from ...calculus.cells.truncation import reaches_cutoff, widen
from ...measures.box import NoMass
from .certificate import CellProof, refine
from .searches import stays_positive

_WIDENINGS = 8
_NEIGHBOURS = 4
# Each divider doubles the number of sides to try.
_MOST_DIVIDERS = 6
# A valley is resolved if its level is this many times its error.
_SHARP = 100
# Zeros that were not divided off may be a bottomless valley of the logarithm, which no budget
# settles. So an attempt on a formula with zeros gets only this share of the cells.
_SHARE_WITH_ZEROS = 6


def certify(
    field: Field, reach: float | None, tolerance: float | None, max_cells: int
) -> list[CellProof]:
    """Certificates for parts of a density that zeros divide. Most densities have one part.

    An unbounded domain's box grows until it holds the clusters above the deepest valley.
    """
    attempt = partial(refine, reach=reach, tolerance=tolerance)
    for _ in range(_WIDENINGS):
        parts = (reach is None and _by_sides(field, attempt, max_cells)) or [
            _as_a_whole(field, attempt, max_cells)
        ]
        valleys = [(part.field, part.deepest_valley()) for part in parts]
        if not any(0 < level < np.inf and reaches_cutoff(own, level) for own, level in valleys):
            break
        widen(field)
    return parts


def _by_sides(field: Field, attempt: Callable[..., CellProof], max_cells: int) -> list[CellProof]:
    """Certificates for each side of the curves of zeros, or none if that cannot be done.

    Seen from one side, such a curve is no valley but the edge of the support. The logarithm rises
    steeply from there, so large cells will do along it.
    """
    if not isinstance(field, FormulaField) or field.positive or zeros.adds_patches(field):
        return []
    dividers, parts = zeros.dividers(field), []
    if not 0 < len(dividers) <= _MOST_DIVIDERS:
        return []
    # Cells can be thin across an axis and long along it, so such a valley is cheap as it is.
    if not field.fades and all(len(divider.free_symbols) == 1 for divider in dividers):
        return []
    try:
        for side in zeros.sides(field.density.expr, dividers):
            with contextlib.suppress(NoMass):
                logarithmic = LogFormulaField.of(field, side)
                parts.append(attempt(logarithmic, max_cells=max_cells))
    except Undecided:
        return []
    return [] if any(part.connectivity.roots_touch() for part in parts) else parts


def _as_a_whole(field: Field, attempt: Callable[..., CellProof], max_cells: int) -> CellProof:
    """Where a formula underflows, the certificate is for its logarithmic logarithm."""
    if not isinstance(field, FormulaField):
        return _checked_by_segments(attempt(field, max_cells=max_cells))
    try:
        plain = attempt(field, max_cells=max_cells)
    except NoMass:
        return attempt(_logarithmic(field), max_cells=max_cells)
    valley = plain.deepest_valley()
    hidden = valley <= LEAST_LEVEL and (field.positive or field.underflows)
    blurred = field.fades and 0 < valley < _SHARP * plain.slack(valley)
    if hidden or blurred or field.reached < 1e20 * LEAST_LEVEL:
        budget = max_cells if field.positive else max_cells // _SHARE_WITH_ZEROS
        with contextlib.suppress(Undecided):
            logarithmic = attempt(_logarithmic(field), max_cells=budget)
            if not (logarithmic.connectivity.roots_touch() or _bridges_zeros(field, logarithmic)):
                return logarithmic
    if field.fades and not _has_no_hidden_valley(field, plain, max_cells):
        raise Undecided(
            f"max_cells={max_cells:,} cells do not settle how the clusters join in the valleys "
            "where the density all but vanishes; allow more cells, or cluster parts of the box"
        )
    return plain


def _bridges_zeros(field: FormulaField, logarithmic: CellProof) -> bool:
    """Whether samples stood in for bounds on a curve of zeros, where the logarithm has a jump."""
    cells = logarithmic.connectivity
    guessed = cells.guessed & (cells.child < 0)
    if field.positive or not guessed.any():
        return False
    return not (
        field.tape.has_jumps and field.bounds(cells.lo[guessed], cells.hi[guessed]).jumps.all()
    )


def _checked_by_segments(certificate: CellProof) -> CellProof:
    """Refuse roots that a segment joins. Samples cannot follow faint valleys beside zeros."""
    field, cells, (summits, joins) = (
        certificate.field,
        certificate.connectivity,
        certificate.summits(),
    )
    if field.positive or not field.fades or field.dimension == 1:
        return certificate
    places = 0.5 * (cells.lo + cells.hi)[summits[joins == 0]]
    for place in places:
        nearest = np.argsort((((places - place) / field.lengths) ** 2).sum(axis=1))
        for other in places[nearest[1 : _NEIGHBOURS + 1]]:
            if stays_positive(field, place, other):
                raise Undecided(
                    f"samples do not settle the faint valley between {field.place(place)} and "
                    f"{field.place(other)}; give the density as a formula"
                )
    return certificate


def _logarithmic(field: FormulaField) -> LogFormulaField:
    return LogFormulaField.of(field, zeros.factored(field.density.expr))


def _has_no_hidden_valley(field: FormulaField, plain: CellProof, max_cells: int) -> bool:
    """Whether it is zeros that part the summits which were not seen to join, and not decay."""
    cells, (summits, joins) = plain.connectivity, plain.summits()
    roots = summits[joins <= (LEAST_LEVEL if field.positive else 0)]
    if field.positive:  # One join has no order to get wrong.
        return len(roots) <= 2
    if len(roots) < 2 or not (field.underflows or cells.roots_touch()):
        return True
    places = 0.5 * (cells.lo[roots] + cells.hi[roots])
    first, second = np.triu_indices(len(roots), 1)
    for divider in zeros.dividers(field) if cells.reach is None else ():
        signs = zeros.signs(field, divider, places)
        alike = signs[first] * signs[second] >= 0
        first, second = first[alike], second[alike]
    if not len(first):
        return True
    P = field.density
    limits = ((x, *ends) for x, ends in zip(P.variables, field.box, strict=True))
    support = FormulaField(type(P)(zeros.without_decay(field, P.expr), *limits))
    support.probe()
    if support.underflows:
        return False
    cells = refine(support, cells.reach, None, max_cells).connectivity
    owners = cells.upper.owner[cells.tree.cells(places)]
    return owners.min() >= 0 and not cells.joining_levels(owners[first], owners[second]).any()
