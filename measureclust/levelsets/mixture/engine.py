"""The clustering of a Gaussian mixture."""

import math

import numpy as np

from ..._core.errors import InvalidInput, Undecided
from ..._core.validation import as_count, as_positive
from ...axioms.bases import ClusteringBase
from ...measures.mixture import GaussianMixture
from ...trees.forest import ClusterForest
from ...trees.sweep import sweep
from ..line.forest import line_forest
from . import sampling, slices
from .basins import Anchors, Basins, Overlooked, Tree
from .frame import Frame
from .geometry import MixtureGeometry
from .profile import MixtureProfile
from .survey import Survey

_MOST_ATTEMPTS = 8
# Flat stretches may hide wiggles of this height in log f.
_SEARCH_ERROR = 1e-11


def cluster(
    P: GaussianMixture, base: ClusteringBase, *, mass_tolerance: float = 1e-5, samples: int = 2**17
) -> ClusterForest:
    """The forest of a mixture: certified on the line, and numerical in higher dimensions.

    Parameters
    ----------
    mass_tolerance
        In the plane, the share of a cluster's mass or area by which one strip may be off.
    samples
        Beyond the plane, about how many points go into the masses, and into each volume.
    """
    base.require_builtin("a GaussianMixture", P.dimension)
    tolerance = float(as_positive(mass_tolerance, "mass_tolerance"))
    samples = as_count(samples, "samples", least=64, most=2**26)
    if P.dimension == 1:
        return line_forest(MixtureProfile(P), P._density, base.tau)
    if base.tau is not None:
        raise InvalidInput("tau")
    try:
        frame = Frame.of(P._gaussians)
        survey = Survey(frame)
        for _ in range(_MOST_ATTEMPTS):
            try:
                return _forest(P, frame, survey, tolerance, samples)
            except Overlooked as overlooked:
                survey.explore(*overlooked.leads)
    except np.linalg.LinAlgError as error:
        raise Undecided("the components of this mixture are too thin for floats") from error
    raise Undecided("the search for the modes and saddles of this mixture did not settle")


def _forest(
    P: GaussianMixture, frame: Frame, survey: Survey, tolerance: float, samples: int
) -> ClusterForest:
    """Sweep what the survey has found, and measure the clusters, which puts it to the test."""
    modes, saddles, scale = survey.modes, survey.saddles, frame.levels
    levels = np.append(modes.levels, saddles.levels)
    ranks = scale.ranks(levels)
    peak_ranks, pass_ranks = np.split(ranks, [len(modes.levels)])
    skeleton = sweep(peak_ranks, saddles.first, saddles.second, pass_ranks)
    highest = np.full(len(levels), -np.inf)
    np.maximum.at(highest, ranks, levels)
    births = skeleton.births(highest[pass_ranks], -np.inf)
    clear_births = np.append(-np.inf, births[1:] + scale.error(births[1:]) / 2)

    places = np.vstack([modes.places, survey.sites.means])
    leaves = np.append(skeleton.home, skeleton.home[survey.site_homes])
    basins = Basins(
        frame.bumps,
        Tree.of(skeleton.parent, births),
        modes,
        Anchors.at(frame.bumps, places, leaves),
        len(modes.levels) + survey.site_of,
    )
    quadrature = None
    if len(births) == 1:
        masses = errors = np.zeros(1)
    elif P.dimension == 2:
        quadrature = slices.integrate(basins, clear_births, tolerance)
        masses, errors = quadrature.totals[0], quadrature.errors[0]
    else:
        masses, errors = sampling.masses(basins, skeleton.summit, samples)
    unit = math.exp(scale.offset + frame.log_volume)
    columns = scale.columns(
        births, modes.levels[skeleton.summit], np.append(P.mass, unit * masses[1:])
    )
    columns["mass_error"] = np.append(0.0, unit * errors[1:])
    geometry = MixtureGeometry(frame, basins, clear_births, skeleton.summit, quadrature, samples)
    return ClusterForest(
        skeleton.parent, columns, geometry, "numerical", scale.tolerance(levels, _SEARCH_ERROR)
    )
