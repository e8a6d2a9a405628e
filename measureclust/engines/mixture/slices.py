"""Masses and areas in the plane: exact along horizontal lines, and adaptive across them."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel
from ...calculus.gaussians import Gaussians
from ...calculus.kernel_sums import KernelSum
from ...trees.walks import depths
from .basins import AscentBasins, JumpTree, MissedCriticalPoint
from .condensing import condense, lattice_sections
from .lines import crossing, integral
from .sections import Sections, Turns, in_batches, line_of

# Terms this far below the lowest birth, all together, move no boundary noticeably.
_FAINT = 18.0
_MOST_HALVINGS = 40
# Up to this many clusters, lines are always cut from end to end.
_FEW_CLUSTERS = 16
# Beside the tip of a thin cluster, a difference can be less than half of the error.
_CAUTION = 3
# Refinement stops at so many lines times the number of bumps and clusters, or at so many lines.
_MOST_WORK, _MOST_LINES = 2**23, 2**17
# Boole's rule, the change in Simpson's rule when its panel is halved, and a third difference.
_RULES = np.array([[7, 32, 12, 32, 7], [1, -4, 6, -4, 1], [-1, 2, 0, -2, 1]]) / [[90], [12], [24]]


class Cut(NamedTuple):
    """The clusters, apart from the root, on parallel lines."""

    #: ``[line, :, cluster]`` is the integral of f, the length, and the number of edges.
    sizes: Floats
    #: Rows of a line, a cluster, and a place where the line crosses that cluster's boundary.
    edges: Floats


class Quadrature(NamedTuple):
    """For each cluster its mass and its area, their estimated errors, and the lines used."""

    totals: Floats
    errors: Floats
    ys: Floats


def cut(basins: AscentBasins, births: Floats, places: Floats, axis: int = 1) -> Cut:
    """Cut all clusters along the lines on which a coordinate has the given values.

    ``births`` lie just above the tree's, so that a line through a saddle is cut there.
    """
    spans = np.full((len(places), 2), [-np.inf, np.inf])
    return _cut_spans(
        basins, births, places, spans, np.ones((len(places), len(births)), bool), axis
    )


def _cut_spans(
    basins: AscentBasins, births: Floats, places: Floats, spans: Floats, wanted: Mask, axis: int = 1
) -> Cut:
    """`cut` for a span of each line, and for some clusters that do not reach beyond it."""
    # Levels are lowered, so that f stays below 1 however many bumps pile up.
    count = len(basins.bumps.heights)
    tree = basins.tree._replace(births=births - math.log(count))
    floor = tree.births[1] - _FAINT - math.log(count)
    depth = depths(tree.parent)
    along, across = np.eye(2)[[1 - axis, axis]]
    lowest_births = np.where(wanted, tree.births, np.inf)[:, 1:].min(axis=1)

    def batch(rows: slice) -> Cut:
        origins = np.outer(places[rows], across)
        if isinstance(bumps := basins.bumps, KernelSum):
            sections = lattice_sections(bumps, places[rows], axis, floor)
        else:
            lowered = bumps._replace(heights=bumps.heights - math.log(count))
            sections = Sections.along(lowered, origins, along[None], floor)
            condense(sections, floor)
        turns = sections.turns(spans[rows])
        points = origins[turns.rows] + np.outer(turns.places, along)
        floors = lowest_births[rows][turns.rows]
        matters, clusters = (turns.levels >= floors)[turns.peaks], np.zeros_like(turns.peaks)
        clusters[matters] = basins.locate(points[turns.peaks[matters]])
        sizes = np.zeros((len(origins), 3, len(births)))
        edges, lowest = np.empty((2 * depth[clusters].sum(), 3)), np.zeros((len(points), 2), int)
        found = sizes, edges, lowest
        used = _descend(sections, spans[rows], turns, clusters, tree, wanted[rows], *found)
        torn = np.flatnonzero((lowest[:, 0] != lowest[:, 1]) & (turns.levels >= floors))
        if len(torn):
            raise MissedCriticalPoint(points[torn], points[torn - 1], points[torn + 1])
        sizes[:, 0] *= count
        return Cut(sizes, edges[:used] + np.array([rows.start, 0, 0]))

    batches = in_batches(batch, len(places), 2 * _terms(basins.bumps))
    return Cut(*map(np.concatenate, zip(*batches, strict=True)))


def _terms(bumps: Gaussians) -> int:
    """About how many terms a line has."""
    if isinstance(bumps, KernelSum):
        return max(bumps.lattice.weights.shape) + len(bumps.lattice.strays)
    return len(bumps.heights)


def _extents(basins: AscentBasins, births: Floats) -> Floats:
    """For each cluster two values of x between which it lies: being connected, it meets every
    vertical line between the first and the last that it meets."""
    extents = np.full((len(births), 2), [-np.inf, np.inf])
    if len(births) > _FEW_CLUSTERS:
        xs = _first_lines(basins, 0)
        lines, clusters = cut(basins, births, xs, 0).edges[:, :2].T.astype(np.int64)
        xs, extents[clusters] = np.concatenate([[-np.inf], xs, [np.inf]]), [np.inf, -np.inf]
        np.minimum.at(extents[:, 0], clusters, xs[lines])
        np.maximum.at(extents[:, 1], clusters, xs[lines + 2])
    return extents


def _sizes(
    basins: AscentBasins, births: Floats, ys: Floats, wanted: Mask, extents: Floats
) -> Floats:
    """The sizes of a `Cut` for the wanted clusters of each line, which is cut only near them."""
    order = np.argsort(extents[:, 0], kind="stable")
    (lo, hi), chosen = extents[order].T, wanted[:, order]
    reached = np.maximum.accumulate(np.where(chosen, hi, -np.inf), axis=1)
    begins = chosen & (lo >= np.insert(reached[:, :-1], 0, -np.inf, axis=1))
    lines, clusters = np.nonzero(chosen)
    is_first = begins[lines, clusters]
    firsts = np.flatnonzero(is_first)
    spans = np.column_stack([lo[clusters[firsts]], np.maximum.reduceat(hi[clusters], firsts)])
    own = np.zeros((len(spans), len(births)), bool)
    own[is_first.cumsum() - 1, order[clusters]] = True
    sizes = _cut_spans(basins, births, ys[lines[firsts]], spans, own).sizes
    return np.add.reduceat(sizes, np.searchsorted(lines[firsts], np.arange(len(ys))))


@kernel
def _descend(
    sections: Sections,
    spans: Floats,
    turns: Turns,
    clusters: Indices,
    tree: JumpTree,
    wanted: Mask,
    sizes: Floats,
    edges: Floats,
    lowest: Indices,
) -> int:
    """Go down both sides of each peak, leaving one cluster after another. Fill a `Cut`, note
    the cluster in which each valley is reached from either side, and count the edges."""
    count = 0
    for number, peak in enumerate(turns.peaks):
        row = turns.rows[peak]
        line = line_of(sections, row)
        for side in (-1, 1):
            valley = peak + side
            is_inner = 0 <= valley < len(turns.rows) and turns.rows[valley] == row
            bottom = turns.places[valley] if is_inner else spans[row, (side + 1) // 2]
            place, cluster, mass = turns.places[peak], clusters[number], 0.0
            while cluster > 0:
                leaves = not is_inner or tree.births[cluster] >= turns.levels[valley]
                if not leaves:
                    lowest[valley, (side + 1) // 2] = max(lowest[valley, (side + 1) // 2], cluster)
                if wanted[row, cluster]:
                    end = crossing(line, tree.births[cluster], bottom, place) if leaves else bottom
                    if end != place:
                        mass += integral(line, min(place, end), max(place, end))
                    place = end
                    sizes[row, 0, cluster] += mass
                    sizes[row, 1, cluster] += abs(end - turns.places[peak])
                    if leaves:
                        edges[count, 0], edges[count, 1], edges[count, 2] = row, cluster, end
                        sizes[row, 2, cluster] += 1
                        count += 1
                cluster = tree.parent[cluster]
    return count


def _first_lines(basins: AscentBasins, axis: int) -> Floats:
    """Lines through all modes, on the scale of each bump, and beyond all clusters."""
    bumps = basins.bumps.sketch
    means, deviations = bumps.means[:, [axis]], np.linalg.norm(bumps.factors[:, [axis]], axis=2)
    above = bumps.heights[:, None] + math.log(len(means)) - basins.tree.births[1]
    reaches = np.sqrt(2 * np.maximum(above, 0)) * deviations
    # Rounding lets the bumps of a kernel estimate share their lines.
    spacings = 2.0 ** np.ceil(np.log2(deviations))
    lines = np.round(means / spacings + np.arange(-3, 4)) * spacings
    lo, hi = (means - reaches).min(), (means + reaches).max()
    return np.unique([lo, hi, *lines.clip(lo, hi).ravel(), *basins.modes.places[:, axis]])


def integrate(basins: AscentBasins, births: Floats, tolerance: float) -> Quadrature:
    """Boole's rule on panels, each halved for the clusters of which it misses a share."""
    edges, extents = _first_lines(basins, 1), _extents(basins, births)
    ys = edges[:-1, None] + np.diff(edges)[:, None] * np.linspace(0, 1, 5)
    lines, position = np.unique(ys, return_inverse=True)
    sizes = cut(basins, births, lines).sizes[position.reshape(ys.shape)]
    totals, errors = np.zeros((2, 2, len(births)))
    budget = min(_MOST_WORK // (_terms(basins.bumps) + len(births)), _MOST_LINES)
    unsettled = np.ones((len(ys), len(births)), bool)
    for halving in range(_MOST_HALVINGS + 1):
        values = sizes[:, :, :2] * (ys[:, -1] - ys[:, 0])[:, None, None, None]
        values *= unsettled[:, None, None]
        fine, fourth, third = np.tensordot(_RULES, values, (1, 1))
        # Where a cluster begins or forks, it has a singularity that one difference may miss.
        singular = (sizes[:, 1:, 2:] != sizes[:, :1, 2:]).any(axis=1)
        gaps = np.maximum(abs(fourth), singular * abs(third))
        shares = (gaps / (totals + fine.sum(axis=0) + 1e-300)).max(axis=1)
        room = max(budget - len(lines), 0) // 8 * (halving < _MOST_HALVINGS)
        unsettled = shares > tolerance
        unsettled[np.argsort(-shares.max(axis=1))[room:]] = False
        totals += (fine * ~unsettled[:, None]).sum(axis=0)
        errors += _CAUTION * (gaps * ~unsettled[:, None]).sum(axis=0)
        rough = unsettled.any(axis=1)
        if not rough.any():
            break
        between, unsettled = (ys[rough, :-1] + ys[rough, 1:]) / 2, unsettled[rough]
        added = _sizes(basins, births, between.ravel(), unsettled.repeat(4, axis=0), extents)
        added = added.reshape(-1, 4, *sizes.shape[2:])
        ys, sizes = _halves(ys[rough], between), _halves(sizes[rough], added)
        lines, unsettled = np.append(lines, between), np.tile(unsettled, (2, 1))
    return Quadrature(totals, errors, np.unique(lines))


def _halves(old: Floats, new: Floats) -> Floats:
    """Panels of five entries, with four more in between, as twice as many panels."""
    both = np.insert(old, np.arange(1, 5), new, axis=1)
    return np.concatenate([both[:, :5], both[:, 4:]])
