"""Sharpen the levels of saddles and summits within their proved ranges, and settle ties."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ...measures.cells.field import Field, lattice
from .certificate import Certificate

_NEWTON_STEPS = 12
#: Levels that agree this well, relative to their size, are the same level.
ROUNDING = 1e-13
_BRIDGE_ERROR = 1e-8


def peak_ranges(field: Field, proof: Certificate, summits: Indices) -> Floats:
    """Three rows for the heights of some summits: an estimate, a lower and an upper end."""
    land = proof.landscape
    found = _critical_values(field, land.lo[summits], land.hi[summits])
    return _ranges(proof, land.low[summits], found[:, None], ROUNDING)


def pass_ranges(field: Field, proof: Certificate, links: Indices) -> Floats:
    """The same for the levels of some links."""
    land = proof.landscape
    lower = land.levels[links]
    if land.reach is None:
        cells = land.near_passes(links).ravel()
        found = _critical_values(field, land.lo[cells], land.hi[cells]).reshape(-1, 3)
        return _ranges(proof, lower, found, ROUNDING)
    bridges = [
        _bridge(field, land.lo[ends], land.hi[ends], land.reach, level, float(proof.slack(level)))
        for ends, level in zip(land.links[links], lower, strict=True)
    ]
    return _ranges(proof, lower, np.reshape(bridges, (-1, 1)), _BRIDGE_ERROR)


def _ranges(proof: Certificate, lower: Floats, found: Floats, error: float) -> Floats:
    """Narrow each proved range to the highest value in its row of ``found`` that lies in it."""
    land = proof.landscape
    lower = np.maximum(lower, np.finfo(float).smallest_subnormal)
    upper = lower + proof.slack(lower / (1 - proof.error)) * (1 + 2 * proof.error)
    # The floor of a valley may be a plateau, which must not be counted to the clusters above it.
    flat = land.sources & (land.high - land.low <= 0.1 * ROUNDING * land.high)
    plateaus = np.append(np.sort(0.5 * (land.low + land.high)[flat]), np.inf)
    plateau = plateaus[np.searchsorted(plateaus, lower)]
    estimate = np.where(plateau <= upper, plateau, lower)
    fits = (found >= lower[:, None] * (1 - error)) & (found <= upper[:, None])
    best = np.where(fits, found, 0).max(axis=1)
    radius = np.minimum(error * best, upper - lower)
    return np.where(best > 0, [best, best - radius, best + radius], [estimate, lower, upper])


def _bridge(
    field: Field, lo: Floats, hi: Floats, reach: float, level: float, slack: float
) -> float:
    """The highest level of two points within ``reach``, near two cells. NaN if none is found."""
    from scipy.optimize import minimize

    d = field.dimension
    start = 0.5 * (lo + hi)
    # Lengths are in units of the larger cell, and levels in units of their uncertainty.
    unit = min((hi - lo).max(), reach)
    probes = np.concatenate([np.zeros((1, d)), np.eye(d), -np.eye(d)]) * unit / 16

    def ends(unknowns: Floats) -> Floats:
        return np.clip(start + unit * unknowns[:-1].reshape(2, d), *field.box.T)

    def margins(unknowns: Floats) -> Floats:
        points = ends(unknowns)
        heights = (field.values(points) - level) / slack - unknowns[-1]
        return np.append(heights, (reach - np.linalg.norm(points[0] - points[1])) / unit)

    def slopes(unknowns: Floats) -> Floats:
        points = ends(unknowns)
        values = field.values(np.clip(points[:, None] + probes, *field.box.T))
        gradients = 8 * (values[:, 1 : d + 1] - values[:, d + 1 :]) / slack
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
    return field.values(ends(result.x)).min() if feasible else np.nan


def _critical_values(field: Field, lo: Floats, hi: Floats) -> Floats:
    """The density at a critical point near each cell, or NaN if Newton's method finds none.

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
    for _ in range(_NEWTON_STEPS):
        samples = field.values(np.clip(points[:, None] + step[:, None] * stencil, *box.T))
        previous, value = value, samples[:, len(stencil) // 2]
        found = np.abs(value - previous) <= 0.1 * ROUNDING * value
        if found.all():
            break
        samples = samples - value[:, None]
        hessian = (samples @ bends).reshape(-1, d, d)
        # Along a ridge or a valley the Hessian is singular, and the point stays.
        move = np.linalg.pinv(hessian, 1e-5, hermitian=True) @ (samples @ slopes)[..., None]
        points = np.clip(points - step * np.clip(move[..., 0], -64, 64), *box.T)
    # At a kink the samples are far from any parabola, and the point found is not critical.
    roughness = np.abs(samples @ _fourth_differences(stencil)).max(axis=1)
    spread = np.ptp(samples, axis=1)
    return np.where(found & (roughness <= 0.02 * spread + ROUNDING * value), value, np.nan)


def _on_axes(stencil: Floats, weights: list[float]) -> Floats:
    """One column for each axis, with five weights along it."""
    alone = np.count_nonzero(stencil, axis=1)[:, None] == (stencil != 0)
    return alone * np.array(weights)[stencil.astype(int) + 2]


def _fourth_differences(stencil: Floats) -> Floats:
    return _on_axes(stencil, [1, -4, 6, -4, 1])


def _differences(stencil: Floats) -> tuple[Floats, Floats]:
    """The weights that turn samples into the gradient and into the flattened Hessian."""
    d = stencil.shape[1]
    diagonal = (np.abs(stencil).sum(axis=1) == 2) & (np.abs(stencil).max(axis=1) == 1)
    bends = diagonal[:, None, None] * stencil[:, :, None] * stencil[:, None, :] / 4
    bends[:, range(d), range(d)] = _on_axes(stencil, [0, 1, -2, 1, 0])
    return _on_axes(stencil, [1, -8, 0, 8, -1]) / 12, bends.reshape(-1, d * d)


def tied(estimates: Floats, lower: Floats, upper: Floats) -> Floats:
    """Give one value to levels whose ranges share a point. Each stays within its own range."""
    levels = estimates.copy()
    order = np.argsort(upper, kind="stable").tolist()
    start = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or lower[order[stop]] > upper[order[start]]:
            group = np.array(order[start:stop])
            widths = upper[group] - lower[group]
            best = estimates[group[widths <= 2 * widths.min()]].max()
            levels[group] = np.clip(best, lower[group].max(), upper[group].min())
            start = stop
    return levels
