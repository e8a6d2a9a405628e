"""The clustering of a step function: cells are peaks, and the contacts that join them passes."""

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.types import Number
from ...axioms.bases import Balls, ClusteringBase, DyadicBoxes, Family, as_base
from ...measures.base import Measure
from ...numbers.coordinates import require_in_range, symbolic
from ...sets.base import Set
from ...sets.overlays.base import Blocks, Overlay
from ...sets.overlays.passes import CellPasses, combined
from ...trees.forest import Accuracy, ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ...trees.walks import subtree_sums
from .locator import StepLocator, overlay_of


def cluster_shapes(P: Measure, base: ClusteringBase) -> ClusterForest:
    """The forest of a measure whose terms are all full-dimensional indicators or uniform."""
    cells, passes = cells_and_passes(P, base)
    return marked_forest(P, cells, passes, passes.first[:0], passes.rank[:0])[0]


def marked_forest(
    P: Measure, cells: Overlay, passes: CellPasses, hosts: Indices, levels: Indices
) -> tuple[ClusterForest, Indices]:
    """The forest with further peaks of infinite height, and the leaf of each of these marks.

    Each is joined to one of the cells ``hosts``, up to a positive rank in ``levels``.
    """
    count, top = len(cells.rank), cells.rank.max() + 1
    passes = combined(passes, CellPasses(hosts, count + np.arange(len(hosts)), levels))
    rank = np.append(cells.rank, np.full(len(hosts), top))
    peaks, index = np.flatnonzero(rank), np.cumsum(rank > 0) - 1
    graph = PeakGraph(rank[peaks], index[passes.first], index[passes.second], passes.rank)
    locator, parent, summits = StepLocator.of(graph, P, cells), graph.tree.parent, graph.peaks
    columns = {
        "birth": cells.levels.column(graph.births),
        "peak": cells.levels.column(summits.clip(max=top - 1)),
        "mass": subtree_sums(parent, cells.masses(locator.owners[:-1], len(parent))),
    }
    tolerance = 0.0 if cells.levels.is_exact else float(np.spacing(columns["peak"].max()))
    columns["peak"][summits == top] = symbolic(np.inf) if cells.levels.is_exact else np.inf
    forest: ClusterForest = build_forest(
        locator, columns, _accuracy(P, cells, columns["mass"]), tolerance
    )
    marks = np.arange(len(peaks) - len(hosts), len(peaks))
    return forest, graph.tree.home[marks]


def _accuracy(P: Measure, cells: Overlay, masses: Array) -> Accuracy:
    """Rounded masses leave the tree proved. Rounded heights and sampled volumes may not."""
    if not cells.is_proved or any(type(getattr(part, "height", 1)) is float for _, part in P.terms):
        return "numerical"
    return "exact" if masses.dtype == object else "certified"


def level_components(
    P: Measure, base: ClusteringBase | Family | None = None
) -> list[tuple[Number, list[Set]]]:
    """Each positive value of the density, rising, with the components of {f ≥ value}."""
    cells, passes = cells_and_passes(P, as_base(base))
    levels, passes = cells.levels.column(np.arange(1, cells.rank.max() + 1)), passes.sorted()
    return [
        (level, cells.components(passes, np.flatnonzero(cells.rank >= rank)))
        for rank, level in enumerate(levels.tolist(), 1)
    ]


def cells_and_passes(P: Measure, base: ClusteringBase) -> tuple[Overlay, CellPasses]:
    """The cells on which the density is constant, and the contacts that the base joins."""
    family = base.require_builtin("shapes", P.dimension)
    name = {Balls: "balls", DyadicBoxes: "dyadic"}.get(type(family), "convex")
    cells = overlay_of(P)
    require_in_range(cells.levels.column(cells.rank.max(keepdims=True))[0], "the density of", P)
    return cells, cells.passes(Blocks(name, getattr(family, "p", 2), family.tau))
