"""The clustering of a step function: cells are peaks, and the contacts that join them passes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.arrays import Array, Floats, Indices
from ..._core.caches import cached_property
from ...axioms.bases import Balls, ClusteringBase, DyadicBoxes, as_base
from ...measures.base import Measure
from ...measures.weights import product
from ...numbers.coordinates import require_in_range, symbolic
from ...sets.base import Set
from ...sets.overlay import overlay
from ...sets.overlays.base import Blocks, Overlay
from ...sets.overlays.passes import CellPasses, combined
from ...trees.forest import Accuracy, ClusterForest
from ...trees.sweep import sweep
from ...trees.walks import Runs, clusters_at, subtree_sums
from .geometry import OfSets


def cluster(P: Measure, base: ClusteringBase) -> ClusterForest:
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
    skeleton = sweep(rank[peaks], index[passes.first], index[passes.second], passes.rank)
    parent, births = skeleton.parent, skeleton.births(passes.rank, 0)
    owner = np.full(len(rank), -1)
    owner[peaks] = clusters_at(parent, births, skeleton.home, rank[peaks])
    summits = rank[peaks[skeleton.summit]]
    columns = {
        "birth": cells.levels.column(births),
        "peak": cells.levels.column(summits.clip(max=top - 1)),
        "mass": subtree_sums(parent, cells.masses(owner, len(parent))),
    }
    tolerance = 0.0 if cells.levels.is_exact else float(np.spacing(columns["peak"].max()))
    columns["peak"][summits == top] = symbolic(np.inf) if cells.levels.is_exact else np.inf
    geometry = StepGeometry(cells, owner[:count], parent)
    accuracy = _accuracy(P.terms, cells, columns["mass"])
    return ClusterForest(parent, columns, geometry, accuracy, tolerance), owner[count:]


def _accuracy(terms: Any, cells: Overlay, masses: Array) -> Accuracy:
    """Rounded masses leave the tree proved. Rounded heights and sampled volumes may not."""
    if not cells.is_proved or any(type(part.height) is float for _, part in terms):
        return "numerical"
    return "exact" if masses.dtype == object else "certified"


def level_components(P: Measure, base: Any = None) -> list[tuple[Any, list[Set]]]:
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
    terms: Any = P.terms
    cells = overlay((product(weight, part.height), part.set) for weight, part in terms)
    require_in_range(cells.levels.column(cells.rank.max(keepdims=True))[0], "the density of", P)
    return cells, cells.passes(Blocks(name, getattr(family, "p", 2), family.tau))


@dataclass(frozen=True, eq=False)
class StepGeometry(OfSets):
    """The cells of an overlay, each with the deepest cluster that holds it, or -1."""

    cells: Overlay
    owner: Indices
    parent: Indices

    def __post_init__(self) -> None:
        self._lies_in(self.cells.dimension)

    @cached_property
    def _runs(self) -> Runs:
        return Runs.of(self.parent, self.owner)

    def region(self, index: int) -> Set:
        return self.cells.region(self._runs.within(index), self)

    def locate(self, points: Floats) -> Indices:
        return np.append(self.owner, -1)[self.cells.highest_at(points)]

    def level(self, points: Floats) -> Floats:
        return self.cells.levels.floats(
            np.append(self.cells.rank, 0)[self.cells.highest_at(points)]
        )

    def landmarks(self) -> Floats:
        return self.cells.middles()
