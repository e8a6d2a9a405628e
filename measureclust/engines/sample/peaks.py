"""The two ways to divide a sample into basins: at significant borders, or at all of them."""

import numpy as np

from ..._core.arrays import Floats, Indices
from ...neighbours.graphs import Neighbours, Pairs
from ...neighbours.nearest import nearest
from ..grid.basins import follow_uphill
from ..grid.passes import Passes
from .balls import Levels, ball_levels, mean_around
from .basins import Basins, Fit
from .graph import WeightedGraph
from .links import TIED_LENGTHS, Links
from .merging import joins_of
from .parts import parts_of
from .rounding import Spread
from .rows import Sample, votes_of
from .valleys import SCALE, dimensions_of, modes_of

# An averaged log density may exceed that of the point's own ball by this much, or four deviations.
_MOST_RAISED = 1.0
# The least averaging takes in about so many points. A part that suits fewer gets a share of it.
_AVERAGED = 30


def significant_peaks(
    sample: Sample,
    near: Neighbours,
    bridges: Pairs,
    spread: Spread | None,
    given: Levels | None,
    needed: float,
) -> Fit:
    """The basins between which lies the ``needed`` evidence.

    The neighbours are those of the ``spread`` points, if there are any. Unless levels are
    ``given``, they are averaged from the neighbours' balls.
    """
    weights, d = (spread or sample).weights, sample.space.dimension
    links = Links.of(near, bridges, votes_of(weights))
    parts = parts_of(links, needed)
    # The balls of a small part must not reach into the next.
    suitable = (np.bincount(parts.owners[parts.blocks]) ** SCALE)[parts.owners][parts.blocks]
    raw = ball_levels(sample, near, weights, suitable.astype(int).clip(1, near.points.shape[1]))
    graph, blocks = links.graph(), parts.blocks
    coarse = graph.contracted(blocks)
    logs = np.column_stack([np.log(mean_around(near, links.votes)), raw.logs])
    modes = modes_of(
        near, links.votes, coarse.within(parts.owners), blocks, parts.owners, logs, needed
    )
    blocks = graph.polished(blocks, modes.leaves)
    leaves = modes.leaves[blocks]
    sources, places = graph.crossings(leaves)
    inner = graph.within(parts.owners[blocks])
    ceilings = raw.logs + (_MOST_RAISED * d / dimensions_of(near, leaves))[leaves]
    smooth = np.minimum(inner.averaged(modes.levels[blocks, None], 2)[:, 0], ceilings)
    smooth = raw.logs + (smooth - raw.logs) * np.minimum(suitable / _AVERAGED, 1)

    # Each distinct point takes after the nearest moved one, and each moved one has an origin.
    standins: Indices = np.arange(len(weights))
    origins = standins
    if spread:
        standins, origins = nearest(spread.cloud, spread.originals)[0], spread.origins
        raw = raw._replace(squares=raw.squares + spread.square)
    levels = given or Levels(smooth[standins], raw.squares[standins])

    # A link lies at the level of its lower end's ball, grown to be centred on the link.
    heights = given.logs[origins] if given else smooth
    ends = np.stack([sources, graph.targets[places]])
    low = np.where(heights[ends[0]] <= heights[ends[1]], *ends)
    lengths = links.lengths[places].astype(float) * near.unit
    crossing = heights[low] - d * np.log1p(lengths / np.sqrt(raw.squares[low]) / 2)
    highest = _highest_links(leaves[ends], crossing)
    ends, saddles, crossing = ends[:, highest], origins[low[highest]], crossing[highest]
    evidence = np.empty(leaves.max() + 1)
    evidence[modes.leaves] = np.minimum(modes.evidence, parts.evidence[parts.owners])

    pieces, piece_leaves, members = blocks, modes.leaves, blocks
    if spread or sample.is_line:
        pieces = _in_intervals(sample, blocks[standins], modes.leaves)
        kept, pieces = _renumbered(pieces)
        present, piece_leaves = _renumbered(modes.leaves[kept])
        # A leaf that no distinct point takes after hands its passes to the leaf of an origin.
        members, heirs = pieces[origins], np.empty(leaves.max() + 1, np.int32)
        heirs[leaves], heirs[present] = piece_leaves[members], np.arange(len(present))
        leaves, evidence, coarse = heirs[leaves], evidence[present], graph.contracted(members)
    sizes, firsts = np.bincount(members), np.unique(piece_leaves, return_index=True)[1]
    between = joins_of(coarse.contracted(piece_leaves), np.bincount(piece_leaves[members]))
    joins = np.concatenate([joins_of(coarse.within(piece_leaves), sizes), firsts[between]])

    of_points, is_outlier = piece_leaves[pieces], links.is_outlier[standins]
    peaks = _highest_points(levels.logs, of_points)
    below_peaks = levels.logs[peaks[leaves[ends]]].min(axis=0) - 1e-6 * d
    is_outlier[peaks] = False
    # Basins go in the order of their peaks, which on a line is from left to right.
    order = np.argsort(np.argsort(sample.left_to_right)[peaks] if sample.is_line else peaks)
    numbers = np.argsort(order).astype(np.int32)
    first, second = numbers[leaves[ends]]
    passes = Passes(first, second, np.minimum(crossing, below_peaks))
    basins = Basins(numbers[of_points], peaks[order], passes, saddles, pieces, joins)
    return Fit(levels, basins, is_outlier, near.points.shape[1] + 1, evidence=evidence[order])


def every_peak(sample: Sample, near: Neighbours, levels: Levels, k: float) -> Fit:
    """All peaks of the levels, on the links that lie in the ball of one of their ends."""
    links, logs = Links.of(near, Pairs.none(), votes_of(sample.weights)), levels.logs
    radii = np.sqrt(levels.squares) / near.unit * TIED_LENGTHS
    sources: Indices = np.arange(len(logs), dtype=np.int32).repeat(links.stops - links.starts)
    is_short = links.lengths <= np.maximum(radii[sources], radii[links.targets])
    targets = np.where(is_short, links.targets, sources)
    # Of equal points, the first counts as higher.
    falling = np.argsort(-logs, kind="stable").astype(np.uint32)
    ranks = np.argsort(falling).astype(np.int32)
    uphill = falling[np.minimum(np.minimum.reduceat(ranks[targets], links.starts), ranks)]
    of_points, peaks = follow_uphill(logs, uphill)
    sources, places = WeightedGraph(*links[:2], targets, links.lengths).crossings(of_points)
    ends = np.stack([sources, targets[places]])
    low = np.where(ranks[ends[0]] > ranks[ends[1]], *ends)
    highest = _highest_links(of_points[ends], logs[low])
    first, second = of_points[ends[:, highest]]
    passes = Passes(first, second, logs[low[highest]])

    stretch = sample.space.dimension / dimensions_of(near, 0 * of_points)[0]
    scatter, places = (
        np.var(logs - links.graph().averaged(logs[:, None], 2)[:, 0]),
        sample.weights.sum() / k,
    )
    noise = 2 * (stretch**2 + scatter) * places / sample.effective_size, places
    basins = Basins(of_points, peaks, passes, low[highest])
    return Fit(levels, basins, np.zeros(len(logs), bool), k, noise=noise)


def _renumbered(groups: Indices) -> tuple[Indices, Indices]:
    """The groups that occur, and each one's place among them."""
    occurs = np.bincount(groups) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[groups]


def _highest_points(levels: Floats, groups: Indices) -> Indices:
    """The first of each group's highest points."""
    tops = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(tops, groups, levels)
    candidates = np.flatnonzero(levels >= tops[groups] - 1e-9)
    return candidates[np.unique(groups[candidates], return_index=True)[1]]


def _in_intervals(sample: Sample, pieces: Indices, leaves: Indices) -> Indices:
    """On a line, the pieces dealt out again so that each of them, and each leaf, is an interval."""
    if not sample.is_line:
        return pieces
    order = sample.left_to_right
    ranks, in_line = np.arange(len(order)), pieces[order]
    piece_places, leaf_places = (
        (np.bincount(group, ranks) / np.maximum(np.bincount(group), 1))[group]
        for group in (in_line, leaves[in_line])
    )
    dealt = np.empty_like(pieces)
    dealt[order] = in_line[np.lexsort([in_line, piece_places, leaves[in_line], leaf_places])]
    return dealt


def _highest_links(groups: Indices, levels: Floats) -> Indices:
    """Of the links between the two rows of ``groups``, the highest for each pair."""
    falling = np.argsort(-levels, kind="stable")
    first, second = groups[:, falling].astype(np.int64)
    return falling[np.unique(first << 32 | second, return_index=True)[1]]
