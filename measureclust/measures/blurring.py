"""Atoms, curves and mixtures convolved with a round Gaussian."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from .._core.validation import ExactPoints
from .base import Measure, convolved
from .mixture import GaussianMixture

if TYPE_CHECKING:
    from ..sets.curve import Curve

# Gauss's rule with so many nodes integrates a Gaussian to rounding over so many deviations.
_NODES, _PANEL = 16, 4.0
_MOST_PANELS, _MOST_HALVINGS = 2**14, 40


@convolved.register
def _convolved(P: Measure, sigma: float) -> Measure:
    d = P.dimension
    groups = [
        (float(weight) * masses, means, np.broadcast_to(own, (len(means), d, d)))
        for weight, part in P.terms
        for masses, means, own in _components(part, sigma)
    ]
    weights, means, covariances = map(np.concatenate, zip(*groups, strict=True))
    named = ExactPoints(means, None, P.column_names)
    return GaussianMixture(weights, named, covariances + sigma**2 * np.eye(d))


def _components(P: Measure, sigma: float) -> Iterator[tuple[Floats, Floats, Floats | float]]:
    """Masses, means and covariances of Gaussians or atoms that look like P once it is blurred."""
    if isinstance(P, GaussianMixture):
        yield P.weights, P.means, P.covariances
        return
    from ..sets.curve import Curve
    from .density import CurveDensity
    from .shapes import Indicator, Uniform

    if isinstance(P, CurveDensity):
        yield *_atoms(P.curve, P.height, P._distribution, sigma), 0.0
        return
    if not isinstance(P, Indicator | Uniform) or any(
        part.hausdorff_dimension and not isinstance(part, Curve) for part in P.set.parts
    ):
        raise InvalidInput(f"only atoms, curves and Gaussian mixtures can be blurred, not {P!r}")
    for part in P.set.parts:
        if isinstance(part, Curve):
            masses, places = _atoms(part, np.ones_like, part._distribution, sigma)
            yield float(P.height) * masses, places, 0.0
        elif not P.set.hausdorff_dimension:
            yield np.array([float(P.height)]), np.array([part.float_bounds[: P.dimension]]), 0.0


def _atoms(
    curve: Curve,
    height: Callable[[Floats], Floats],
    distribution: tuple[Floats, Floats],
    sigma: float,
) -> tuple[Floats, Floats]:
    """The masses and places of Gauss's rule, on panels that are short and that halving leaves
    unchanged. The rough distribution function shows a spike that the nodes would miss."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    (shares, knots), total = distribution, curve.trace.integrals(height, distribution[1]).sum()

    def rule(ends: Floats) -> tuple[Floats, Floats, Floats]:
        """For each panel its nodes' masses and places, and its length."""
        radii = np.diff(ends) / 2
        t = (ends[:, :1] + radii * (nodes + 1)).ravel()
        lengths = curve.speed(t).reshape(-1, _NODES) * radii * weights
        places = curve.at(t).reshape(-1, _NODES, 2)
        return lengths * height(t).reshape(-1, _NODES), places, lengths.sum(axis=1)

    def blurred_at(probes: Floats, masses: Floats, places: Floats, _: Floats) -> Floats:
        squares = (((probes[:, :, None] - places[:, None]) / sigma) ** 2).sum(axis=3)
        return np.vecdot(np.exp(-squares / 2), masses[:, None])

    count = math.ceil(curve.content / (_PANEL * sigma))
    edges = np.linspace(knots[0], knots[-1], min(count, _MOST_PANELS + 1) + 1)
    ends = np.column_stack([edges[:-1], edges[1:]])
    found: list[tuple[Floats, Floats]] = []
    noise = 2e-14 * (1 + abs(curve.trace.vertices).max() / sigma)
    for halving in range(_MOST_HALVINGS + 1):
        if len(ends) + sum(len(masses) for masses, _ in found) > _MOST_PANELS:
            raise InvalidInput(
                f"sigma = {sigma:g} is too small for {curve!r}, which would take more than "
                f"{_MOST_PANELS * _NODES:,} components"
            )
        masses, places, lengths = whole = rule(ends)
        middles = ends.mean(axis=1)
        halves = np.column_stack([ends[:, 0], middles]), np.column_stack([middles, ends[:, 1]])
        probes = places[:, ::5]
        change = blurred_at(probes, *whole) - sum(blurred_at(probes, *rule(h)) for h in halves)
        missed = masses.sum(axis=1) / total - np.diff(np.interp(ends, knots, shares))[:, 0]
        coarse = (abs(change).max(axis=1) > noise * total / count) | (abs(missed) > 1e-3)
        coarse = (coarse | (lengths > 1.5 * _PANEL * sigma)) & (halving < _MOST_HALVINGS)
        found.append((masses[~coarse], places[~coarse]))
        ends = np.vstack([half[coarse] for half in halves])
        if not len(ends):
            break
    masses, places = map(np.concatenate, zip(*found, strict=True))
    return masses.ravel(), places.reshape(-1, 2)
