"""The locator of a mixture off the line: its frame, and the mode above each of its sites."""

import numpy as np

from .._core.errors import InvalidInput
from ..engines.mixture.basins import AscentBasins, Sites
from ..engines.mixture.levels import LogLevels
from ..engines.mixture.locator import MixtureLocator
from ..engines.mixture.newton import Expansions
from ..engines.mixture.whitening import Whitening
from ..measures.mixture import GaussianMixture
from ..trees.graph import PeakGraph
from ..trees.walks import subtree_ends
from .codec import Codec
from .functions import Functions
from .measures import measure_record, read_measure
from .reading import Node
from .writing import Record, narrowed


def _write(locator: MixtureLocator) -> Record:
    sites, count = locator.basins.sites, len(locator.frame.bumps.heights)
    return {
        "measure": measure_record(locator.measure),
        "origin": locator.frame.origin,
        "axes": locator.frame.axes,
        "offset": locator.frame.levels.offset,
        "sites": narrowed(sites.bumps, count),
        "site_peaks": narrowed(sites.peaks, len(locator.graph.peak_levels)),
        "site_of": narrowed(sites.of_bump, count),
        "areas": locator.areas,
        "lines": locator.lines,
    }


def _read(node: Node, graph: PeakGraph, functions: Functions) -> MixtureLocator:
    origin, parents, places = node["origin"].floats((None,)), graph.tree.parent, graph.peak_places
    d, peaks = len(origin), len(graph.peak_levels)
    P, axes = read_measure(node["measure"], d, functions), node["axes"].floats((d, d))
    if not isinstance(P, GaussianMixture) or places is None or places.shape != (peaks, d):
        raise InvalidInput("the locator of a mixture needs the mixture and the places of its modes")
    node.require(np.count_nonzero(parents < 0) == 1 and graph.floor == -np.inf, "have one root")
    passes = graph.pass_places
    node.require(passes is not None and passes.shape[1:] == (d,), f"have places in R^{d}")
    node["axes"].require((axes.diagonal() > 0).all() and not np.triu(axes, 1).any(), "be a frame")
    levels = LogLevels.of(P._gaussians)._replace(offset=node["offset"].real())
    frame, count = Whitening.given(P._gaussians, origin, axes, levels), len(P._gaussians.heights)
    chosen = node["sites"].indices((None,), 0, count)
    sites = Sites(
        chosen,
        node["site_peaks"].indices(chosen.shape, 0, peaks),
        node["site_of"].indices((count,), 0, len(chosen)),
    )
    try:
        modes = Expansions.at(frame.bumps, places.astype(np.float64))
    except np.linalg.LinAlgError as error:
        raise InvalidInput("the modes of the mixture must lie near its components") from error
    areas, lines = node["areas"].floats(parents.shape, 0), node["lines"].floats((None,))
    own, homes = np.arange(len(parents)), graph.tree.home[graph.tree.summit]
    holds_mode = (own <= homes) & (homes < subtree_ends(parents))
    holds_mode &= modes.levels[graph.tree.summit] > graph.births
    node.require(holds_mode.all(), "have a mode in each cluster")
    node["areas"].require(d > 2 or areas[1:].all(), "be positive")
    return MixtureLocator(P, frame, AscentBasins(graph, frame.bumps, modes, sites), areas, lines)


MIXTURE = Codec(_write, _read)
