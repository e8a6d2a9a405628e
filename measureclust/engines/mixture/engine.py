"""The clustering of a Gaussian mixture."""

import math

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import InvalidInput, Undecided
from ..._core.validation import as_count, as_positive
from ...axioms.bases import ClusteringBase
from ...calculus.gaussians import Gaussians
from ...calculus.kernel_sums import KernelSum
from ...measures.mixture import GaussianMixture
from ...trees.forest import ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ..line.forest import line_forest
from . import sampling, slices
from .basins import AscentBasins, MissedCriticalPoint, Sites
from .estimates import KernelCriticalPoints
from .locator import MixtureLocator
from .profile import MixtureProfile
from .search import CriticalPoints
from .whitening import Whitening

_MOST_ATTEMPTS = 8
_WIDEST_RANGE = 1e70
_PLANE_TOLERANCE, _SPACE_TOLERANCE = 1e-5, 1e-3
# Flat stretches may hide wiggles of this height in log f.
_SEARCH_ERROR = 1e-11


def cluster(
    P: GaussianMixture,
    base: ClusteringBase,
    *,
    mass_tolerance: float | None = None,
    tolerance: float | None = None,
    max_cells: int | None = None,
) -> ClusterForest:
    """The forest of a mixture: certified on the line, and numerical in higher dimensions.

    Parameters
    ----------
    mass_tolerance
        In the plane, the share of a cluster's mass or area by which one strip may be off:
        1e-5 by default. Beyond it, the share of the whole mass by which a mass may be off: 1e-3.
    tolerance, max_cells
        With tau off the line, the limits of the engine for formulas.
    """
    base.require_builtin("a GaussianMixture", P.dimension)
    if mass_tolerance is None:
        mass_tolerance = _PLANE_TOLERANCE if P.dimension == 2 else _SPACE_TOLERANCE
    mass_tolerance = min(float(as_positive(mass_tolerance, "mass_tolerance")), 1.0)
    if tolerance is not None:
        as_positive(tolerance, "tolerance")
    if max_cells is not None:
        as_count(max_cells, "max_cells", least=1)
    given = {"tolerance": tolerance, "max_cells": max_cells}
    limits = [name for name, limit in given.items() if limit is not None]
    if limits and (base.tau is None or P.dimension == 1):
        raise InvalidInput(f"for a GaussianMixture, {min(limits)} applies only to tau off the line")
    _require_one_range(P._gaussians)
    if P.dimension == 1:
        return line_forest(MixtureProfile(P), P, base.tau)
    if base.tau is None:
        return _searched(P, mass_tolerance)
    # Tau only joins clusters, so a lone root stays.
    plain = _searched(P, 1.0)
    if len(plain) == 1:
        return plain
    from .separated import with_tau

    return with_tau(P, plain, base.tau, tolerance, max_cells)


def _require_one_range(bumps: Gaussians) -> None:
    """Refuse a mixture whose extent, in units of its narrowest component, would overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        extents = np.ptp(bumps.means, axis=0) + abs(bumps.factors).max(axis=(0, 2))
        if not (abs(bumps.whiteners).max(axis=(0, 1)) * extents).max() < _WIDEST_RANGE:
            raise Undecided(
                f"a component of this mixture is too narrow: the whole is over "
                f"{_WIDEST_RANGE:.0e} times as wide"
            )


def _searched(P: GaussianMixture, tolerance: float) -> ClusterForest:
    """Search the mixture, and go on with that for as long as measuring shows it incomplete."""
    try:
        frame = Whitening.of(P._gaussians)
        are_kernels = isinstance(frame.bumps, KernelSum)
        search = (KernelCriticalPoints if are_kernels else CriticalPoints)(frame)
        for _ in range(_MOST_ATTEMPTS):
            try:
                return _forest(P, frame, search, tolerance)
            except MissedCriticalPoint as missed:
                search.explore(*missed.leads)
    except np.linalg.LinAlgError as error:
        raise Undecided("the components of this mixture are too thin for floats") from error
    raise Undecided("the search for the modes and saddles of this mixture did not settle")


def _forest(
    P: GaussianMixture, frame: Whitening, search: CriticalPoints, tolerance: float
) -> ClusterForest:
    """Sweep what the search has found, and measure the clusters, which puts it to the test."""
    modes, saddles, scale = search.modes, search.saddles, frame.levels
    levels = np.append(modes.levels, saddles.levels)
    ranks = scale.ranks(levels)
    # Tied levels all become the highest among them.
    highest = np.full(len(levels), -np.inf)
    np.maximum.at(highest, ranks, levels)
    peaks, passes = np.split(highest[ranks], [len(modes.levels)])
    places = modes.places, saddles.places
    graph = PeakGraph(peaks, saddles.first, saddles.second, passes, -np.inf, *places)
    sites = Sites(search.chosen, search.site_homes, search.site_of)
    basins, tree = AscentBasins(graph, frame.bumps, modes, sites), graph.tree

    areas, lines = np.zeros(len(tree.parent)), np.zeros(0)
    if len(tree.parent) == 1:
        masses = errors = np.zeros(1)
    elif P.dimension == 2:
        quadrature = slices.integrate(basins, scale.clear(graph.births), tolerance)
        (masses, areas), (errors, _), lines = quadrature
    else:
        masses, errors = sampling.masses(basins, tolerance)
    unit = math.exp(scale.offset + frame.log_volume)
    masses = np.append(P.mass, unit * masses[1:])
    nested = _nested(tree.parent, masses.copy())
    columns = scale.columns(graph.births, modes.levels[tree.summit], nested)
    columns["mass_error"] = np.append(0.0, unit * errors[1:]) + (masses - nested)
    locator = MixtureLocator(P, frame, basins, areas, lines)
    return build_forest(locator, columns, "numerical", *scale.tolerance(levels, _SEARCH_ERROR))


def _nested(parents: Indices, masses: Floats) -> Floats:
    """Masses, scaled down where the error of the integration lets children outweigh a parent."""
    children = np.bincount(parents[1:], masses[1:], len(parents))
    for index, parent in enumerate(parents.tolist()):
        if parent >= 0 and children[parent] > masses[parent]:
            masses[index] *= masses[parent] / children[parent]
    return masses
