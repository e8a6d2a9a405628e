"""The forest of a density on a box, from a certificate on adaptive cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.errors import Undecided
from ..._core.validation import as_count, as_positive
from ...calculus.cells.field import Field
from ...calculus.cells.scale import LogScale
from ...calculus.cells.subdivision import field_of
from ...trees.forest import ClusterForest
from ...trees.sweep import sweep
from ..sides import side_by_side
from .certificate import CellProof
from .geometry import CellGeometry
from .polish import pass_ranges, peak_ranges, tied
from .scales import certify
from .searches import ROUNDING

if TYPE_CHECKING:
    from ...axioms.bases import ClusteringBase
    from ...measures.density import Density

# The default budget of cells is so much work, within limits.
_MOST_WORK, _FEWEST_CELLS, _MOST_CELLS = 500_000_000, 20_000, 1_000_000
# Distance tau separates. Without this margin, plateaus exactly tau apart could not be told so.
_REACH = 1 - 1e-10
# Far below any cell's width, but its inverse is finite.
_LEAST_REACH = 1e-300


def cluster(
    P: Density, base: ClusteringBase, *, tolerance: Any = None, max_cells: Any = None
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
    base.require_builtin("a Density", P.dimension)
    marks = np.empty((0, P.dimension))
    return marked_forest(P, base.tau, marks, tolerance=tolerance, max_cells=max_cells)[0]


def marked_forest(
    P: Density,
    tau: Any,
    marks: Floats,
    levels: Floats | None = None,
    *,
    tolerance: Any = None,
    max_cells: Any = None,
) -> tuple[ClusterForest, Indices]:
    """The forest with a peak of infinite height at each of some points, and the leaf of each.

    A mark joins at its entry of ``levels``, by default the density there, which must be positive.
    Its leaf has no mass, unless it is the only child of a cluster and so has become that cluster.
    """
    return field_forest(field_of(P), tau, marks, levels, tolerance=tolerance, max_cells=max_cells)


def field_forest(
    field: Field, tau: Any, marks: Floats, levels: Floats | None, *, tolerance: Any, max_cells: Any
) -> tuple[ClusterForest, Indices]:
    """`marked_forest` for anything that has bounds on cells."""
    if tolerance is not None:
        tolerance = float(as_positive(tolerance, "tolerance"))
    if max_cells is None:
        max_cells = min(max(_MOST_WORK // field.cost, _FEWEST_CELLS), _MOST_CELLS)
    max_cells = as_count(max_cells, "max_cells", least=1)
    reach = None if tau is None else max(float(tau) * _REACH, _LEAST_REACH)
    proofs = certify(field, reach, tolerance, max_cells)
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
    field, graph = proof.field, proof.connectivity
    summits, joins = proof.summits()
    if not len(summits):
        raise Undecided("no summit stands out by more than the tolerance; ask for a smaller one")
    order = np.lexsort(np.round((graph.lo[summits] - field.box[:, 0]) / field.lengths, 2).T[::-1])
    summits, joins = summits[order], joins[order]
    peak_of = _peaks_of_cells(proof, summits)

    joining = np.flatnonzero((graph.elder[summits] >= 0) & ((joins > 0) | field.positive))
    passes = pass_ranges(proof, graph.link[summits[joining]])
    peaks = peak_ranges(proof, summits)
    marked = field.values(marks) if levels is None else field.levels(np.asarray(levels, float))
    pass_levels = tied(
        np.append(passes.estimate, marked),
        np.append(passes.lower, marked * (1 - ROUNDING)),
        np.append(passes.upper, marked * (1 + ROUNDING)),
    )
    hosts = peak_of[graph.tree.cells(marks)]
    mark_levels = pass_levels[len(joining) :]
    heights = peaks.estimate
    for host, level in zip(hosts, mark_levels, strict=True):
        if level >= peaks.lower[host]:
            heights[host] = level

    heights = np.append(heights, np.full(len(marks), np.inf))
    first = np.append(joining, np.arange(len(summits), len(heights)))
    second = np.append(peak_of[graph.elder[summits[joining]]], hosts)
    skeleton = sweep(heights, first, second, pass_levels)
    births = skeleton.births(pass_levels, 0.0)
    leaf = np.where((peak_of >= 0) & (graph.child < 0), skeleton.home[peak_of], -1)
    geometry = CellGeometry(proof, leaf, skeleton.parent, births)
    columns = {"mass": geometry.masses}
    for name, values in ("birth", births), ("peak", heights[skeleton.summit]):
        columns[name] = field.densities(values)
        if isinstance(field, LogScale):
            columns[f"log_{name}"] = field.log_densities(values)
    proved = field.proved and not graph.guessed.any() and graph.low[summits].min() > graph.hidden
    top = max(peaks.upper[np.isfinite(peaks.estimate)].max(initial=0), births.max())
    forest = ClusterForest(
        skeleton.parent,
        columns,
        geometry,
        "certified" if proved else "numerical",
        proof.tolerance(top),
    )
    return forest, skeleton.home[len(summits) :]


def _peaks_of_cells(proof: CellProof, summits: Indices) -> Indices:
    """For each cell, the number of the summit that it drains to, or -1."""
    graph = proof.connectivity
    # The last entry stands for no cell.
    target = np.append(graph.elder, -1)
    target[summits] = summits
    while (target != (further := target[target])).any():
        target = further
    number = np.full(len(target), -1)
    number[summits] = np.arange(len(summits))
    return number[target[graph.upper.owner]]
