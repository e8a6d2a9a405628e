"""The clustering of a density that is given as a function."""

import math

import numpy as np

from ..._core.arrays import Floats
from ..._core.errors import InvalidInput
from ..._core.validation import as_count, as_positive
from ...axioms.bases import ClusteringBase
from ...calculus.callables.space import REPLICATES, Proposal, SpaceScan, blend
from ...measures.density import Density
from ...trees.forest import ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ...trees.walks import subtree_sums
from ..mixture.sampling import covers, mass_errors
from .levels import level_columns, level_error
from .line import forest_on_line
from .locator import FunctionLocator
from .search import FunctionSearch

_MOST_ATTEMPTS = 4
_MOST_LEADS = 64
# For each replicate. The limit holds at the default tolerance, and grows as that falls.
_FIRST_DRAWS, _MOST_DRAWS, _DRAWS_THAT_FIT = 2**11, 2**14, 2**18
_MASS_TOLERANCE = 1e-3


def cluster_function(
    P: Density,
    base: ClusteringBase,
    *,
    tolerance: float | None = None,
    max_cells: int | None = None,
    mass_tolerance: float = _MASS_TOLERANCE,
) -> ClusterForest:
    """Scan a function on the line, cover a box in the plane or in space with cells, or search.

    Parameters
    ----------
    tolerance, max_cells
        The limits of the cells.
    mass_tolerance
        For the search, the share of the whole mass by which a mass may be off.
    """
    base.require_builtin("a Density", P.dimension)
    mass_tolerance = float(as_positive(mass_tolerance, "mass_tolerance"))
    if tolerance is not None:
        as_positive(tolerance, "tolerance")
    if max_cells is not None:
        as_count(max_cells, "max_cells", least=1)
    if P._fits_cells or (base.tau is not None and P._is_boxed and not P._has_narrow_mode):
        from ..cells.engine import cluster as cluster_cells

        return cluster_cells(P, base, tolerance=tolerance, max_cells=max_cells)
    if base.tau is not None and (P.dimension > 1 or P._logarithm.hints.periodic):
        raise InvalidInput(
            "with tau, a function can have no periodic axis, and off the line it needs finite "
            "bounds in two or three dimensions, close enough to show its narrowest mode"
        )
    return forest_on_line(P, base.tau) if P.dimension == 1 else _searched(P, mass_tolerance)


def _searched(P: Density, tolerance: float) -> ClusterForest:
    """Search, and go on with that for as long as weighing the clusters turns up new modes."""
    scan = P._scan
    assert isinstance(scan, SpaceScan)
    search, count = FunctionSearch(scan), _FIRST_DRAWS
    most = min(_MOST_DRAWS * _MASS_TOLERANCE / tolerance, _DRAWS_THAT_FIT)
    for attempt in range(_MOST_ATTEMPTS):
        graph = _graph(search, scan)
        locator = FunctionLocator(graph, P, _proposal(search, scan, graph), count)
        masses, errors = _masses(locator)
        excess = errors.max() / (tolerance * masses[graph.tree.parent < 0].sum())
        if len(leads := locator.weighed[2][:_MOST_LEADS]) and attempt < _MOST_ATTEMPTS - 1:
            search.explore(leads, leads[:0], leads[:0])
        elif excess <= 1 or P._logarithm.hints.is_unimodal or 2 * count > most:
            break
        else:
            count = 2 ** int(math.log2(min(2 * count * max(excess**1.5, 1), most)))
    errors += masses * scan.weighing.missed / max(1 - scan.weighing.missed, 1e-3)
    if P._logarithm.hints.is_unimodal:
        masses, errors = np.array([P.mass]), np.zeros(1)
    peaks = np.where(
        scan.surface.has_wall_pole(locator.modes[graph.tree.summit]), np.inf, graph.peaks
    )
    columns = {
        **level_columns(graph.births, peaks, P._offset),
        "mass": masses,
        "mass_error": errors,
    }
    error = level_error(peaks, scan.surface.tie(peaks), P._offset)
    return build_forest(locator, columns, "numerical", error)


def _graph(search: FunctionSearch, scan: SpaceScan) -> PeakGraph:
    """What the search has found. Tied levels all become the highest among them."""
    modes, saddles = search.modes, search.saddles.take(search.saddles.levels > -np.inf)
    tops = np.minimum(modes.levels[saddles.first], modes.levels[saddles.second])
    levels = np.append(modes.levels, np.minimum(saddles.levels, tops))
    falling = np.sort(levels)[::-1]
    highest = falling[np.append(True, -np.diff(falling) > scan.surface.tie(falling[1:]))][::-1]
    peaks, passes = np.split(highest[np.searchsorted(highest, levels)], [len(modes.levels)])
    places = modes.places, scan.surface.folded(saddles.places)
    return PeakGraph(peaks, saddles.first, saddles.second, passes, -np.inf, *places)


def _proposal(search: FunctionSearch, scan: SpaceScan, graph: PeakGraph) -> Proposal:
    """The scan's proposal, and for each cluster a part of its own size, however little its mass."""
    tops = search.modes.take(graph.tree.summit)
    factors, _ = covers(tops, np.maximum(graph.births, tops.levels - scan.surface.dimension / 2))
    sized = Proposal(np.ones(len(factors)), tops.places, factors)
    return blend([(1, scan.weighing.proposal), (0.15 / len(factors), sized)])


def _masses(locator: FunctionLocator) -> tuple[Floats, Floats]:
    (draws, clusters, _), parents = locator.weighed, locator.graph.tree.parent
    own, held = np.zeros((REPLICATES, len(parents) + 1)), clusters[clusters >= 0]
    weights = np.exp(draws.levels + draws.log_volumes - locator.measure._offset)
    np.add.at(own, (draws.replicates, clusters), weights)
    estimates = [subtree_sums(parents, row[:-1]) for row in own]
    return mass_errors(parents, estimates, np.bincount(held, minlength=len(parents)).astype(float))
