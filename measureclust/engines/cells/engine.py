"""The forest of a density on a box, from a certificate on adaptive cells."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ..._core.types import Number
from ..._core.validation import as_count, as_positive
from ...axioms.bases import ClusteringBase, ConvexSets, Family
from ...calculus.cells.scale import POLE, LogScale
from ...calculus.cells.subdivision import field_of
from ...measures.density import Density
from ...trees.forest import Accuracy, ClusterForest, build_forest
from ...trees.graph import PeakGraph
from ...trees.walks import clusters_at
from ..joined import side_by_side
from .certificate import CellProof, refine
from .contacts import choose
from .locator import CellLocator
from .masses import measure
from .parts import certify
from .polish import pass_ranges, peak_ranges, tied
from .searches import ROUNDING

# The default budget of cells is so much work, within limits.
_MOST_WORK, _FEWEST_CELLS, _MOST_CELLS = 500_000_000, 20_000, 1_000_000
# Distance tau separates. Without this margin, plateaus exactly tau apart could not be told so.
_REACH = 1 - 1e-10
# Far below any cell's width, but its inverse is finite.
_LEAST_REACH = 1e-300
# Across a sampled cell, one side of a jump keeps this share of its level.
_NEARLY = 0.99


def cluster(
    P: Density,
    base: ClusteringBase,
    *,
    tolerance: float | None = None,
    max_cells: int | None = None,
) -> ClusterForest:
    """Cluster a formula in two or three variables, or a callable in one to three.

    Parameters
    ----------
    tolerance
        The largest error of a level to accept. By default it is as small as comes cheaply.
    max_cells
        The budget of cells, at which `Undecided` is raised. By default it is 1,000,000, and less
        for a formula of over 500 steps.
    """
    family = base.require_builtin("a Density", P.dimension)
    return field_forest(field_of(P), base.tau, tolerance, max_cells, family=family)[0]


def marked_forest(
    P: Density,
    tau: Number | None,
    marks: Floats,
    levels: Floats | None = None,
    *,
    tolerance: float | None = None,
    max_cells: int | None = None,
    family: Family | None = None,
) -> tuple[ClusterForest, Indices]:
    """The forest with a peak of infinite height at each of some points, and the leaf of each.

    A mark joins at its entry of ``levels``, by default the density there, which must be positive.
    Its leaf has no mass, unless it is the only child of a cluster and so has become that cluster.
    """
    return field_forest(field_of(P), tau, tolerance, max_cells, marks, levels, family)


def field_forest(
    field: LogScale,
    tau: Number | None,
    tolerance: float | None,
    max_cells: int | None,
    marks: Floats | None = None,
    levels: Floats | None = None,
    family: Family | None = None,
) -> tuple[ClusterForest, Indices]:
    """`marked_forest` for anything that has bounds on cells. By default, what touches is joined."""
    marks = np.empty((0, field.dimension)) if marks is None else marks
    if tolerance is not None:
        tolerance = float(as_positive(tolerance, "tolerance"))
    if max_cells is None:
        max_cells = min(max(_MOST_WORK // field.cost, _FEWEST_CELLS), _MOST_CELLS)
    max_cells = as_count(max_cells, "max_cells", least=1)
    reach = None if tau is None else max(float(tau) * _REACH, _LEAST_REACH)
    refiner = partial(refine, reach=reach, tolerance=tolerance, max_cells=max_cells)
    proofs = certify(field, partial(refiner, erodes=False), reach is None)
    joined = _forest_of_parts(proofs, marks, levels)
    joins_all = family is None or isinstance(family, ConvexSets) or tau or field.dimension == 1
    if joins_all or not any(proof.has_guessed_jumps for proof in proofs):
        return joined
    parted = _forest_of_parts(certify(field, partial(refiner, erodes=True), True), marks, levels)
    assert family is not None
    return joined if choose(field, family, joined[0], parted[0]) is joined[0] else parted


def _forest_of_parts(
    proofs: list[CellProof], marks: Floats, levels: Floats | None
) -> tuple[ClusterForest, Indices]:
    side = np.argmax([proof.field.values(marks) > 0 for proof in proofs], axis=0)
    forests: list[ClusterForest] = []
    leaves = np.empty(len(marks), np.int64)
    for number, proof in enumerate(proofs):
        own = side == number
        forest, found = _forest(
            proof, marks[own], None if levels is None else np.asarray(levels)[own]
        )
        leaves[own] = found + sum(map(len, forests))
        forests.append(forest)
    return side_by_side(forests), leaves


def _forest(
    proof: CellProof, marks: Floats, levels: Floats | None
) -> tuple[ClusterForest, Indices]:
    """`marked_forest` for one certificate."""
    field, cells = proof.field, proof.connectivity
    summits, joins = proof.summits()
    if not len(summits):
        raise Undecided("no summit stands out by more than the tolerance; ask for a smaller one")
    order = np.lexsort(np.round((cells.lo[summits] - field.box[:, 0]) / field.lengths, 2).T[::-1])
    summits, joins = summits[order], joins[order]
    peak_of = _peaks_of_cells(proof, summits)

    joining = np.flatnonzero((cells.elder[summits] >= 0) & ((joins > 0) | field.positive))
    passes = pass_ranges(proof, cells.link[summits[joining]])
    peaks = peak_ranges(proof, summits)
    marked = field.values(marks) if levels is None else field.levels(np.asarray(levels, float))
    pass_levels = tied(
        np.append(passes.estimate, marked),
        np.append(passes.lower, marked * (1 - ROUNDING)),
        np.append(passes.upper, marked * (1 + ROUNDING)),
    )
    hosts = peak_of[_host_cells(proof, marks, marked)]
    mark_levels = pass_levels[len(joining) :]
    heights = peaks.estimate
    for host, level in zip(hosts, mark_levels, strict=True):
        if level >= peaks.lower[host]:
            heights[host] = level

    heights = np.append(heights, np.full(len(marks), np.inf))
    first = np.append(joining, np.arange(len(summits), len(heights)))
    second = np.append(peak_of[cells.elder[summits[joining]]], hosts)
    places = np.vstack([peaks.places, marks]), np.vstack([passes.places, marks])
    graph = PeakGraph(heights, first, second, pass_levels, 0.0, *places)
    locator, masses = _measured(proof, graph, np.where(cells.child < 0, peak_of, -1))
    births, columns = graph.births, {"mass": masses}
    for name, values in ("birth", births), ("peak", graph.peaks):
        columns[name] = field.densities(values)
        columns[f"log_{name}"] = field.log_densities(values)
    proved = field.proved and field.is_whole and not cells.guessed.any()
    accuracy: Accuracy = (
        "certified" if proved and cells.low[summits].min() > cells.hidden else "numerical"
    )
    finite = np.append(columns["birth"], columns["peak"])
    relative = proof.relative_tolerance
    tolerance = relative * (1 + relative) * float(finite[np.isfinite(finite)].max())
    forest: ClusterForest = build_forest(locator, columns, accuracy, tolerance, relative)
    return forest, graph.tree.home[len(summits) :]


def _host_cells(proof: CellProof, marks: Floats, levels: Floats) -> Indices:
    """The cell of each mark. If erosion has lowered it, the nearest that still has its level."""
    cells = proof.connectivity
    hosts = cells.tree.cells(marks)
    for k in np.flatnonzero(cells.guessed[hosts] & (cells.high[hosts] < _NEARLY * levels)):
        firm = np.flatnonzero((cells.child < 0) & (cells.high >= _NEARLY * min(levels[k], POLE)))
        gaps = np.maximum(cells.lo[firm] - marks[k], marks[k] - cells.hi[firm]).max(axis=1)
        hosts[k] = firm[gaps.argmin()] if len(firm) else hosts[k]
    return hosts


def _measured(proof: CellProof, graph: PeakGraph, peaks: Indices) -> tuple[CellLocator, Floats]:
    """The locator for cells that drain to some peaks, and the masses of its clusters."""
    cells, parents = proof.connectivity, graph.tree.parent
    locator = CellLocator(graph, proof.field, cells.tree, peaks, peaks < 0, np.zeros(len(parents)))
    deepest = clusters_at(parents, locator.floors, locator.leaves, cells.high)
    has_siblings = (parents >= 0) | (np.count_nonzero(parents < 0) > 1)
    births = graph.births[deepest]
    is_shallow = cells.high - births <= proof.scale.slack(proof.blur, births)
    locator = replace(locator, in_valley=(peaks >= 0) & has_siblings[deepest] & is_shallow)
    volumes, masses = measure(locator, deepest, np.where(cells.jumps, 0, cells.low), cells.high)
    return replace(locator, volumes=volumes), masses


def _peaks_of_cells(proof: CellProof, summits: Indices) -> Indices:
    """For each cell, the number of the summit that it drains to, or -1."""
    cells = proof.connectivity
    # The last entry stands for no cell.
    target = np.append(cells.elder, -1)
    target[summits] = summits
    while (target != (further := target[target])).any():
        target = further
    number = np.full(len(target), -1)
    number[summits] = np.arange(len(summits))
    return number[target[cells.upper.owner]]
