"""Each step of the evidence for a split, against its definition."""

from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

import measureclust as mc
from measureclust.engines.sample import necks, valleys
from measureclust.engines.sample.bands import find_band
from measureclust.engines.sample.links import SHARP, Links
from measureclust.engines.sample.rows import bridges_in, neighbours_in
from measureclust.neighbours.cloud import Cloud

R = np.random.default_rng


def linked(points):
    """The points in the order of their links, and those."""
    cloud = Cloud.of(points)[0]
    near = neighbours_in(cloud, None)
    return cloud.points, Links.of(near, bridges_in(cloud, near), np.ones(len(points)))


def sources_of(links):
    return np.arange(len(links.starts)).repeat(links.stops - links.starts)


def gain(dense, thin):
    """The log-likelihood ratio of two Poisson rates to one, for pairs of a count and a width."""
    (a, s), (b, t) = dense, thin
    both = (a + b) * np.log((a + b) / (s + t))
    return a * np.log(a / s) + b * np.log(b / t) - both if a / s > b / t else 0.0


@pytest.mark.parametrize(("grain", "depth"), [(0.0, 1.0), (0.3, 1.0), (0.0, 1.3)])
@pytest.mark.parametrize("seed", range(5))
def test_a_thin_stretch_needs_a_denser_one_on_each_side(seed, grain, depth):
    # With so few points, each one is a knot.
    rng, count, border = R(seed), 14, 6
    positions = np.cumsum(rng.exponential(size=count) ** 2)
    votes, order = rng.uniform(0.5, 1, count), rng.permutation(count)

    def stretch(a, b):
        return np.trapezoid(votes[order][a : b + 1]), positions[b] - positions[a]

    def hill(points, thin):
        stretches = [stretch(a, b) for a, b in combinations(points, 2)]
        return max(gain((held, width + grain), thin) for held, width in stretches)

    gains = []
    for a, b in combinations(range(1, count - 1), 2):
        if b >= 0.8 * border and a <= border + 0.2 * (count - border):
            thin = np.divide(stretch(a, b), [1, depth])
            gains.append(min(hill(range(a + 1), thin), hill(range(b, count), thin)))
    expected = max(gains) * votes.sum() / (votes @ votes)
    found = necks._thinnest(positions, votes, order, border, grain, depth)
    assert found == pytest.approx(expected)


def test_a_step_is_the_length_of_the_severed_links_over_their_strength():
    points, links = linked(R(0).random((60, 2)))
    sources, order = sources_of(links), np.argsort(points[:, 0])
    own = np.flatnonzero(sources < links.targets)
    inner = np.column_stack([sources[own], links.targets[own], own]).astype(np.uint64)
    lengths, strengths = links.lengths[own].astype(float), links.strengths[SHARP, links.ranks[own]]
    positions, cuts, _ = necks._positions_by_cuts(links, SHARP, inner, lengths, order)
    turns = np.argsort(order)[inner[:, :2]]
    for i, step in enumerate(np.diff(positions)):
        is_severed = (turns.min(axis=1) <= i) & (i < turns.max(axis=1))
        harmonic = 1 / np.average(1 / lengths[is_severed], weights=strengths[is_severed])
        assert cuts[i] == pytest.approx(strengths[is_severed].sum())
        assert step == pytest.approx(harmonic / (cuts[i] + 0.5))


@pytest.mark.parametrize("border", [0.4, 9])
def test_a_band_holds_the_points_nearest_to_the_border_along_links(border):
    points, links = linked(R(0).random((1500, 2)) * [30, 1])
    sides = (points[:, 0] > border).astype(np.int32)
    # A third group is neither entered nor crossed.
    sides[(points[:, 0] > border + 1) & (points[:, 1] > 0.7)] = 2
    sources, targets, count = sources_of(links), links.targets, len(points)
    places, band, depths = np.zeros(count, np.uint32), np.empty(count, np.int32), np.empty(count)
    owners, pair = np.arange(3, dtype=np.int32), np.arange(2)
    size = find_band(links, sides, owners, pair, int(sides.argmin()), places, band, depths)
    band, depths = band[:size], depths[:size]

    is_inner, is_crossing = sides[sources] == sides[targets], sides[sources] + sides[targets] == 1
    ends = sources[is_inner], targets[is_inner]
    graph = csr_array((links.lengths[is_inner], ends), shape=(count, count))
    starts = np.unique(sources[is_crossing])
    halves = [links.lengths[is_crossing & (sources == start)].min() / 2 for start in starts]
    expected = (dijkstra(graph, indices=starts) + np.array(halves)[:, None]).min(axis=0)
    most = min(max(8 * (sides[starts] == 0).sum(), 200), 8 * (sides == 0).sum())
    assert depths == pytest.approx(expected[band] * (2 * sides[band] - 1))
    for side in range(2):
        nearest = np.sort(expected[sides == side])[:most]
        assert np.sort(expected[band[sides[band] == side]]) == pytest.approx(nearest)


def test_a_neck_pays_for_each_kind_of_search():
    def evidence(line, severed=4, layers=20, thinness=0.25, size=100, count=100, gain=50):
        neck = np.array([[*np.eye(3)[line] * gain, severed, layers, thinness]])
        return necks.evidence_of(neck, np.array([size]), count)[0]

    for line in range(3):
        assert evidence(line, severed=0, layers=200) < evidence(line, severed=0)
        assert evidence(line, severed=8) < evidence(line)
        assert evidence(line, severed=0, thinness=0.5) < evidence(line, severed=0)
        assert evidence(line, gain=0, severed=0, thinness=0) <= 0
    assert evidence(SHARP, count=10_000) < evidence(SHARP)
    assert evidence(SHARP, count=10_000, thinness=0.5) == evidence(SHARP, thinness=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_peak_is_judged_by_its_rise_above_the_pass_to_a_higher_one(seed):
    rng, count = R(seed), 40
    first, second = np.c_[[range(count - 1), range(1, count)], [[3, 10], [20, 35]]]
    heights, variances = rng.normal(size=count), rng.uniform(0.01, 0.03, count)
    trials = rng.uniform(5, 50, count)

    def evidence(block):
        for saddle in np.argsort(-heights):
            kept = np.minimum(heights[first], heights[second]) >= heights[saddle]
            graph = csr_array((np.ones(kept.sum()), (first[kept], second[kept])), (count, count))
            parts = connected_components(graph, directed=False)[1]
            if heights[parts == parts[block]].max() > heights[block]:
                z = (heights[block] - heights[saddle]) / variances[[block, saddle]].sum() ** 0.5
                return z**2 / 2 - valleys.CHANCE @ [1, np.log(trials[block])]
        return np.inf

    expected = np.array([evidence(block) for block in range(count)])
    peaks, found = valleys._significant_peaks(first, second, heights, variances, trials, 3.0)
    kept = np.unique(peaks)
    assert kept.tolist() == np.flatnonzero(expected >= 3).tolist()
    assert len(kept) > 2
    # A peak need not border on a higher one's basin, but the lowest does.
    lowest = kept[heights[kept].argmin()]
    assert found[lowest] == pytest.approx(expected[lowest])


@pytest.mark.parametrize(("count", "width", "seed"), [(3000, 0.003, 3), (12_000, 0.001, 0)])
def test_noise_across_a_line_makes_no_valleys(count, width, seed):
    # These split unless the scatter of the radii, and that of the blocks, count as noise.
    rng = R(seed)
    X = np.column_stack([rng.random(count), rng.normal(0, width, count)])
    assert len(mc.estimate(X).leaves) == 1
