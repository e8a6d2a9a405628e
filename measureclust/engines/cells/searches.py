"""Local searches for the level of a summit, a saddle, or a bridge of length tau.

Each gives rows of a level, or NaN if it finds none, and the place. They use values alone
and prove nothing. A result counts only if it lies within a proved range.
"""

import numpy as np

from ..._core.arrays import Floats
from ...calculus.cells.field import Field, lattice

#: Levels that agree this well, relative to their size, are the same level.
ROUNDING = 1e-13

_NEWTON_STEPS = 20
_SHRINKAGE = 16
_WINDOW = 32
# Coarser differences give slopes with which the search for a bridge does not converge.
_PROBE = 2.0**-10
_TICKS = np.linspace(-1, 1, 17)
_OUTER_ZOOMS, _INNER_ZOOMS = 11, 13


def bridge(
    field: Field, lo: Floats, hi: Floats, reach: float, level: float, slack: Floats
) -> Floats:
    """The highest level of two points within ``reach``, near two cells, and their middle."""
    start, unit = 0.5 * (lo + hi), min((hi - lo).max(), reach)
    found = _bridge_from(field, start, unit, reach, level, slack)
    if found[0] <= level + 2 * slack:
        return found
    # A short bridge slides up one side of its pass, unless it starts across it.
    start = _across_saddle(field, start.mean(axis=0), (hi - lo).max(axis=0) / 4, reach)
    return _bridge_from(field, start, unit, reach, level, slack)


def _across_saddle(field: Field, point: Floats, step: Floats, reach: float) -> Floats:
    """Two points ``reach`` apart, on the rising sides of the saddle that is near a point."""
    d = field.dimension
    stencil = lattice((-2, -1, 0, 1, 2), d)
    slopes, bends = _differences(stencil)
    for _ in range(_NEWTON_STEPS):
        samples = field.values(np.clip(point + step * stencil, *field.box.T))
        samples = np.nan_to_num(samples, posinf=0)
        hessian = (samples @ bends).reshape(d, d)
        move = np.linalg.pinv(hessian, 1e-5, hermitian=True) @ (samples @ slopes)
        point = np.clip(point - step * np.clip(move, -8, 8), *field.box.T)
    way = np.linalg.eigh(hessian * np.outer(step.min() / step, step.min() / step))[1][:, -1]
    return np.clip(point + np.outer([-0.5, 0.5], way) * reach, *field.box.T)


def _bridge_from(
    field: Field, start: Floats, unit: float, reach: float, level: float, slack: Floats
) -> Floats:
    """Lengths are in units of ``unit``, and levels in units of their uncertainty ``slack``."""
    from scipy.optimize import minimize

    d = field.dimension
    probes = np.concatenate([np.eye(d), -np.eye(d)]) * unit * _PROBE

    def ends(unknowns: Floats) -> Floats:
        return np.clip(start + unit * unknowns[:-1].reshape(2, d), *field.box.T)

    def margins(unknowns: Floats) -> Floats:
        points = ends(unknowns)
        heights = (field.values(points) - level) / slack - unknowns[-1]
        return np.append(heights, (reach - np.linalg.norm(points[0] - points[1])) / unit)

    def slopes(unknowns: Floats) -> Floats:
        points = ends(unknowns)
        values = field.values(np.clip(points[:, None] + probes, *field.box.T))
        gradients = (values[:, :d] - values[:, d:]) / (2 * _PROBE * slack)
        way = (points[1] - points[0]) / (np.linalg.norm(points[1] - points[0]) or 1)
        zero = np.zeros(d)
        return np.array([[*gradients[0], *zero, -1], [*zero, *gradients[1], -1], [*way, *-way, 0]])

    rise = np.append(np.zeros(2 * d), -1.0)
    limits = ((field.box - start[..., None]) / unit).reshape(-1, 2)
    result = minimize(
        lambda unknowns: -unknowns[-1],
        np.zeros(2 * d + 1),
        jac=lambda _: rise,
        method="SLSQP",
        bounds=[*limits, (None, None)],
        constraints={"type": "ineq", "fun": margins, "jac": slopes},
        options={"ftol": 1e-9, "maxiter": 60},
    )
    feasible = result.success and margins(result.x)[-1] > -1e-6
    points = ends(result.x)
    return np.append(field.values(points).min() if feasible else np.nan, points.mean(axis=0))


def critical_values(field: Field, lo: Floats, hi: Floats) -> Floats:
    """A critical point near each cell, by Newton's method.

    Along an axis on which a cell lies next to a wall, the point stays on that wall. Differences
    stand in for derivatives, which costs little: a critical value hardly depends on its place.
    """
    d, box = field.dimension, field.box
    width = hi - lo
    at_start, at_end = lo - 4 * width <= box[:, 0], hi + 4 * width >= box[:, 1]
    points = 0.5 * (lo + hi)
    points = np.where(
        at_start & ~at_end, box[:, 0], np.where(at_end & ~at_start, box[:, 1], points)
    )
    step = np.where(at_start | at_end, 0, width / 2)
    stencil = lattice((-2, -1, 0, 1, 2), d)
    slopes, bends = _differences(stencil)
    value, found = np.full(len(lo), np.nan), np.zeros(len(lo), bool)
    finest = step / _SHRINKAGE
    for _ in range(_NEWTON_STEPS):
        samples = field.values(np.clip(points[:, None] + step[:, None] * stencil, *box.T))
        previous, value = value, samples[:, len(stencil) // 2]
        samples = samples - value[:, None]
        # At a kink the samples are far from any parabola, and the point found is not critical.
        # So they are at a flat saddle, but there the difference vanishes on a smaller stencil.
        roughness = np.abs(samples @ _on_axes(stencil, [1, -4, 6, -4, 1])).max(axis=1)
        slight = 0.02 * np.ptp(samples, axis=1) + ROUNDING * value
        smooth, level = roughness <= slight, np.abs(samples @ slopes).max(axis=1) <= slight
        found = smooth & level & (np.abs(value - previous) <= 0.1 * ROUNDING * value)
        if found.all():
            break
        hessian = (samples @ bends).reshape(-1, d, d)
        # Along a ridge or a valley the Hessian is singular, and the point stays.
        move = np.linalg.pinv(hessian, 1e-5, hermitian=True) @ (samples @ slopes)[..., None]
        points = np.clip(points - step * np.clip(move[..., 0], -64, 64), *box.T)
        step = np.where(smooth[:, None], step, np.maximum(step / 2, finest))
    return np.column_stack([np.where(found, value, np.nan), points])


def _on_axes(stencil: Floats, weights: list[float]) -> Floats:
    """One column for each axis, with five weights along it."""
    alone = np.count_nonzero(stencil, axis=1)[:, None] == (stencil != 0)
    return alone * np.array(weights)[stencil.astype(int) + 2]


def _differences(stencil: Floats) -> tuple[Floats, Floats]:
    """The weights that turn samples into the gradient and into the flattened Hessian."""
    d = stencil.shape[1]
    diagonal = (np.abs(stencil).sum(axis=1) == 2) & (np.abs(stencil).max(axis=1) == 1)
    bends = diagonal[:, None, None] * stencil[:, :, None] * stencil[:, None, :] / 4
    bends[:, range(d), range(d)] = _on_axes(stencil, [0, 1, -2, 1, 0])
    return _on_axes(stencil, [1, -8, 0, 8, -1]) / 12, bends.reshape(-1, d * d)


def crease_values(field: Field, lo: Floats, hi: Floats, inner: int, outer: int) -> Floats:
    """In the plane, the level of a summit or saddle on a kink or jump near each cell.

    On parallel lines, the crease is the maximum (``inner`` = 1) or the minimum (-1). The result is
    the ``outer`` extreme of those, of shape ``(n, 2, 3)``: once for lines along each axis.
    """
    rows = np.arange(2 * len(lo))
    swapped = (rows % 2 == 1)[:, None]
    centre, radius = np.repeat(0.5 * (lo + hi), 2, 0), np.repeat(_WINDOW * (hi - lo), 2, 0)
    along, across = np.where(swapped, centre[:, ::-1], centre).T
    length, breadth = np.where(swapped, radius[:, ::-1], radius).T
    shrink = (len(_TICKS) - 1) / 2
    for _ in range(_OUTER_ZOOMS):
        offsets = across[:, None] + breadth[:, None] * _TICKS
        best, reach = np.broadcast_to(along[:, None], offsets.shape), 2 * length[:, None, None]
        for _ in range(_INNER_ZOOMS):
            places = best[..., None] + reach * _TICKS
            points = np.stack(np.broadcast_arrays(places, offsets[..., None]), axis=-1)
            points = np.where(swapped[..., None, None], points[..., ::-1], points)
            values = inner * field.values(np.clip(points, *field.box.T))
            best = np.take_along_axis(places, values.argmax(axis=2)[..., None], 2)[..., 0]
            reach = reach / shrink
        crease = inner * values.max(axis=2)
        crossed = np.abs(best - along[:, None]) < 2 * length[:, None]
        line = np.where(crossed, outer * crease, -np.inf).argmax(axis=1)
        across, breadth = offsets[rows, line], breadth / shrink
    levels = np.where(crossed[rows, line], crease[rows, line], np.nan)
    places = np.column_stack([best[rows, line], across])
    places = np.clip(np.where(swapped, places[:, ::-1], places), *field.box.T)
    return np.column_stack([levels, places]).reshape(-1, 2, 3)
