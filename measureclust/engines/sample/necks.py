"""How likely chance is to make a sample as thin as it is between two groups of points.

The points near the border are placed on a line that crosses it. If the density has one mode along
that line, no stretch of it is thinner than both a stretch to its left and one to its right. The
line is drawn in three ways, since each kind of border shows best at its own scale:

- By the links that each parallel cut severs, with their wide strengths: few links mean a long step.
  This needs no coordinates, and pools the evidence of two whole clusters.
- The same with the sharp strengths, which sees more in many dimensions.
- By each point's distance from the other group, which sees a narrow but long and empty gap.
"""

import numpy as np

from ..._core.arrays import Floats, Indices
from ..._core.kernels import kernel
from ..._core.threads import parallel_ranges
from .bands import find_band, place_in
from .links import SHARP, WIDE, Links

# The columns of `measure_necks`. The first three are the gains along the three lines.
_GAP, _SEVERED, _LAYERS, _THINNESS = 2, 3, 4, 5
#: A row for each line, with what chance gains: a constant, and factors for the places where the
#: border could have lain, its winding through sparse spots, the sample's thinness, and the other
#: pairs. ``python -m benchmarks false_splits`` measures them against unimodal samples.
CHANCE = np.array(
    [
        [-3.0, 2.6, 1.0, 6.2, 2.6],
        [-2.1, 1.4, 0.25, 3.5, 0.0],
        [-2.3, 0.4, 0.7, 4.3, 0.0],
    ]
)

_SMOOTHINGS = 8
# A cut severs about this much where nothing lies between a point and the next.
_LEAST_CUT = 0.5
# Points this thin lie on curves, across which a cut severs less than this.
_CURVED, _CUT_OF_A_CURVE = 0.75, 3.0
# Long shapes vary in width. Beyond so many layers, a neck must be thinner by a growing factor.
_COMPACT, _MOST_DEPTH = 50, 1.35
_MOST_KNOTS = 128


def evidence_of(necks: Floats, sizes: Indices, count: int) -> Floats:
    """Minus the log p-value of each neck, between groups of ``sizes`` of the ``count`` points."""
    places, thinness = (
        np.log(np.maximum(necks[:, _LAYERS] / 10, 1.4)),
        necks[:, _THINNESS].clip(0, 1.1),
    )
    winding = necks[:, _SEVERED] * thinness * np.sqrt(places)
    # In many dimensions small groups touch many others, so each pair is one of many.
    others = np.log(count / sizes) * np.maximum(1 - 2 * thinness, 0)
    # A thin shape has gaps by chance, the more the longer it is.
    gaps = thinness * np.minimum(np.log(sizes) / np.log(100), 1) ** 2
    terms = np.column_stack([np.ones(len(necks)), places, winding, gaps, others])
    # However little chance can do, a border without a gain is no evidence.
    return np.minimum(necks[:, :3] - terms @ CHANCE.T, 2 * necks[:, :3]).max(axis=1)


def measure_necks(
    links: Links, blocks: Indices, owners: Indices, pairs: Indices, seeds: Indices, sizes: Indices
) -> Floats:
    """A row for each pair of linked groups, of which the smaller comes first.

    Point ``p`` is in the group ``owners[blocks[p]]``. For each pair, ``seeds`` has a point of the
    smaller group, which is connected, and ``sizes`` the number of points in both.
    """
    necks = np.zeros((len(pairs), 6))
    grain = 1 + 4096 * len(pairs) // int(sizes.sum())
    parallel_ranges(
        _measure, len(pairs), links, blocks, owners, pairs, seeds, sizes, necks, grain=grain
    )
    return necks


@kernel
def _measure(
    start: int,
    stop: int,
    links: Links,
    blocks: Indices,
    owners: Indices,
    pairs: Indices,
    seeds: Indices,
    sizes: Indices,
    necks: Floats,
) -> None:
    places, band = np.empty(len(blocks), np.uint32), np.empty(len(blocks), np.int32)
    depths = np.empty(len(blocks))
    for i in range(start, stop):
        count = find_band(links, blocks, owners, pairs[i], seeds[i], places, band, depths)
        _measure_band(links, places, band[:count], depths[:count], sizes[i], necks[i])


@kernel
def _measure_band(
    links: Links, places: Indices, band: Indices, depths: Floats, size: int, neck: Floats
) -> None:
    count, room, border = len(band), 0, 0
    votes, spacings, gaps = np.empty(count), np.empty(count), np.full(count, np.inf)
    for i in range(count):
        room += links.stops[band[i]] - links.starts[band[i]]
        border += depths[i] < 0
        votes[i], spacings[i] = links.votes[band[i]], links.spacings[band[i]]
        neck[_THINNESS] += links.thinness[band[i]] / count
    # Each row is a link within the band: its two ends, and its place among all links.
    inner, found = np.empty((room + 1, 3), np.uint64), 0
    for i in range(count):
        for link in range(links.starts[band[i]], links.stops[band[i]]):
            j = place_in(places, band, count, links.targets[np.uint64(link)])
            inner[found, 0], inner[found, 1], inner[found, 2] = i, j, link
            found += j > i
            if j >= 0 and depths[i] * depths[j] < 0:
                gaps[i] = min(gaps[i], links.lengths[link])
    inner, lengths = inner[:found], np.empty(found)
    for k in range(found):
        lengths[k] = max(
            links.lengths[inner[k, 2]], min(spacings[inner[k, 0]], spacings[inner[k, 1]])
        )

    order = _ascending(_smoothed(links, inner, depths))
    wide, cuts, all_cuts = _positions_by_cuts(links, WIDE, inner, lengths, order)
    sharp, _, _ = _positions_by_cuts(links, SHARP, inner, lengths, order)
    neck[_SEVERED], neck[_LAYERS] = cuts[border - 1], size * count / all_cuts
    depth = min(1 + neck[_THINNESS] * max(np.log(neck[_LAYERS] / _COMPACT), 0), _MOST_DEPTH)
    # A border that runs beside a curve says nothing about how the curve goes on. Only a gap does.
    if neck[_THINNESS] < _CURVED or neck[_SEVERED] < _CUT_OF_A_CURVE:
        neck[WIDE] = _thinnest(wide, votes, order, border, 0.0, depth)
        neck[SHARP] = _thinnest(sharp, votes, order, border, 0.0, 1.0)

    # Only what a gap has beyond a point's own spacing is empty, and nothing finer is resolved.
    facing = border = 0
    grain, positions = 0.0, np.empty(count)
    for i in range(count):
        if gaps[i] < np.inf:
            positions[facing] = max(gaps[i] - spacings[i], 1e-3 * gaps[i]) * np.sign(depths[i])
            votes[facing] = votes[i]
            grain, facing, border = grain + spacings[i], facing + 1, border + (depths[i] < 0)
    order = _ascending(positions[:facing])
    for i in range(facing):
        gaps[i] = positions[order[i]]
    neck[_GAP] = _thinnest(gaps[:facing], votes, order, border, grain / facing, 1.0)


@kernel
def _smoothed(links: Links, inner: Indices, depths: Floats) -> Floats:
    """Depths averaged over neighbours, so that cuts at equal depths follow no chance pattern."""
    shares, strengths = np.full(len(depths), 0.25), np.empty(len(inner))
    for k in range(len(inner)):
        strengths[k] = links.strengths[WIDE, links.ranks[inner[k, 2]]]
        shares[inner[k, 0]] += strengths[k]
        shares[inner[k, 1]] += strengths[k]
    sums, depths = np.empty(len(depths)), depths.copy()
    for _ in range(_SMOOTHINGS):
        for i in range(len(depths)):
            sums[i] = 0.25 * depths[i]
        for k in range(len(inner)):
            sums[inner[k, 0]] += strengths[k] * depths[inner[k, 1]]
            sums[inner[k, 1]] += strengths[k] * depths[inner[k, 0]]
        for i in range(len(depths)):
            depths[i] = sums[i] / shares[i]
    return depths


@kernel
def _ascending(values: Floats) -> Indices:
    """The stable order of some values, by a merge sort that compiles quickly."""
    count, width = len(values), 1
    order, spare = np.arange(count), np.empty(count, np.int64)
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for i in range(start, stop):
                a, b = order[min(left, count - 1)], order[min(right, count - 1)]
                from_right = (left == middle) | ((right < stop) & (values[b] < values[a]))
                spare[i] = b if from_right else a
                left, right = left + (not from_right), right + from_right
        order, spare, width = spare, order, 2 * width
    return order


@kernel
def _positions_by_cuts(
    links: Links, scale: int, inner: Indices, lengths: Floats, order: Indices
) -> tuple[Floats, Floats, float]:
    """The positions in this order, the strength that the cut after each severs, and its sum.

    That strength is the number of points in a layer as thick as the severed links are long. The
    mean of their lengths is harmonic, so that a stray long link does not pass for a gap.
    """
    count = len(order)
    turns, cuts, flows = np.empty(count, np.uint64), np.zeros(count), np.zeros(count)
    for i in range(count):
        turns[order[i]] = i
    longest = all_cuts = 0.0
    for k in range(len(inner)):
        a, b, link = turns[inner[k, 0]], turns[inner[k, 1]], inner[k, 2]
        strength = links.strengths[scale, links.ranks[link]] * (1 if a < b else -1)
        cuts[a] += strength
        cuts[b] -= strength
        flows[a] += strength / lengths[k]
        flows[b] -= strength / lengths[k]
        longest = max(longest, lengths[k])
    positions, cut, flow = np.zeros(count), 0.0, 0.0
    for i in range(count - 1):
        cut, flow = cut + cuts[i], flow + flows[i]
        cuts[i] = max(cut, 1e-9)
        all_cuts += cuts[i]
        thickness = cuts[i] / max(flow, cuts[i] / longest)
        positions[i + 1] = positions[i] + thickness / (cuts[i] + _LEAST_CUT)
    cuts[-1] = 0
    return positions, cuts, all_cuts


@kernel
def _thinnest(
    positions: Floats, votes: Floats, order: Indices, border: int, grain: float, depth: float
) -> float:
    """The log-likelihood that a thin stretch near the border gains over a rate with one mode.

    ``border`` points lie on the left. No dense stretch counts as narrower than ``grain``,
    and a thin one counts only as far as it is more than ``depth`` times thinner.
    """
    count = len(order)
    through, variance = np.zeros(count), votes[order[0]] ** 2
    for i in range(1, count):
        through[i] = through[i - 1] + (votes[order[i - 1]] + votes[order[i]]) / 2
        variance += votes[order[i]] ** 2
    total = through[-1] + (votes[order[0]] + votes[order[-1]]) / 2
    # Stretches end at knots, which lie densely near the border.
    knots, first, last = np.empty(2 * _MOST_KNOTS, np.int64), _MOST_KNOTS, _MOST_KNOTS
    for size, step in ((border, -1), (count - border, 1)):
        away = 0
        while away < size:
            first, last = first - (step < 0), last + (step > 0)
            knots[first if step < 0 else last - 1] = border + step * away - (step < 0)
            away = min(away + max(1, min(away, size // 5)), size - (away < size - 1))
    best = 0.0
    for a in range(first + 1, last - 2):
        for b in range(a + 1, last - 1):
            if knots[b] < 0.8 * border or knots[a] > 0.8 * border + 0.2 * count:
                continue
            width = (positions[knots[b]] - positions[knots[a]]) / depth
            thin = through[knots[b]] - through[knots[a]], width
            left = _densest(positions, through, knots[first : a + 1], grain, *thin)
            if left > best:
                right = _densest(positions, through, knots[b:last], grain, *thin)
                best = max(best, min(left, right))
    return best * total / variance


@kernel(_nrt=False, forceinline=True)
def _densest(
    positions: Floats, through: Floats, knots: Indices, grain: float, thin: float, thin_width: float
) -> float:
    """The most that two Poisson rates gain over one, for a denser stretch between some knots."""
    best = 0.0
    for a in range(len(knots)):
        for b in range(a + 1, len(knots)):
            held = through[knots[b]] - through[knots[a]]
            width = max(positions[knots[b]] - positions[knots[a]] + grain, 1e-9 * thin_width)
            expected = (held + thin) * width / (width + thin_width)
            excess, rest = held - expected, held + thin - expected
            # Pearson's statistic bounds the gain, and spares most logarithms.
            if excess > 0 and excess * excess * (held + thin) > best * expected * rest:
                best = max(best, held * np.log(held / expected) + thin * np.log(thin / rest))
    return best
