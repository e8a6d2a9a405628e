"""A cluster has one colour everywhere, and its neighbours have others."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import measureclust as mc
from measureclust.plot import colours
from measureclust.plot.view import View
from measureclust.trees.colours import GROUND, OUTSIDE, PALETTE

HILLS = mc.GaussianMixture([3, 2, 1], [0, 3.5, 9], [1, 1, 1])
CENTRES = [[0, 0], [6, 0], [0, 9]]
WIDER = mc.GaussianMixture([1, 1, 1], CENTRES, [2 * np.eye(2)] * 3)
# Machado, Oliveira and Fernandes (2009), for linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def panel():
    return FigureCanvasAgg(Figure(figsize=(4, 3))).figure.subplots()


def seen_at(ax, places):
    """The rendered colours at some places."""
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    x, y = ax.transData.transform(places).astype(int).T
    return pixels[y, x]


def branch_colours(forest):
    return forest.plot(panel(), tree=True, most=1000).collections[0].get_colors()[::-1, :3]


def noise(seed, shape):
    return mc.cluster(mc.Grid(np.random.default_rng(seed).random(shape)))


@pytest.mark.parametrize("vision", VISIONS)
def test_the_palette_is_distinct_to_colour_blind_readers(vision):
    rgb = np.array([to_rgb(colour) for colour in (*PALETTE, GROUND, OUTSIDE, "white")])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    seen = np.clip(linear @ np.transpose(VISIONS[vision]), 0, 1)
    to_xyz = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
    x, y, z = np.cbrt(seen @ to_xyz.T).T
    lab = np.transpose([116 * y, 500 * (x - y), 200 * (y - z)])
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 14


def test_bands_and_branches_agree():
    forest = mc.cluster(HILLS)
    ax, table = forest.plot(panel(), numbers=False), forest.table()
    tops = [float(c.children[0].birth if c.children else c.peak) for c in forest]
    places = np.transpose([table["mode"], (table["birth"] + tops) / 2])
    assert seen_at(ax, places) == pytest.approx(colours(forest)[:-1], abs=0.01)
    assert branch_colours(forest) == pytest.approx(colours(forest)[:-1])


@pytest.mark.parametrize("count", [2, 12], ids=["outlined", "traced"])
def test_the_plane_shows_what_locate_says(count):
    rng = np.random.default_rng(count)
    means = 3.5 * np.argwhere(np.ones((4, 3)))[:count]
    P = mc.GaussianMixture(rng.uniform(1, 1.5, count), means, [np.eye(2)] * count)
    forest, X = mc.cluster(P), P.sample(400, rng)
    ax = forest.plot(panel(), numbers=False)
    X = X[(abs(X - means.mean(axis=0)) < np.ptp(means, axis=0) / 2 + 3).all(axis=1)]
    gaps = abs(seen_at(ax, X) - colours(forest)[forest.locate(X)]).max(axis=1)
    # The rest lie on borders and contours.
    assert np.mean(gaps < 0.1) > 0.6


@pytest.mark.parametrize("seed", range(6))
def test_neighbours_differ_and_pruning_keeps_the_colours(seed):
    whole = noise(seed, [(12,), (300,), (40, 40)][seed % 3])
    before = colours(whole)
    for forest in (whole, whole.prune(min_prominence=0.2), whole.prune(min_mass=1.5)):
        own = branch_colours(forest)
        assert own == pytest.approx(colours(forest)[:-1])
        pairs = [(c.parent, c) for c in forest if c.parent]
        for row in (forest.roots, forest.leaves, *(c.children for c in forest)):
            pairs += pairwise(row)
        assert all((own[a.index] != own[b.index]).any() for a, b in pairs)
        # Only two of one colour that pruning made neighbours change, and then only in shade.
        old = before[forest.origins]
        clashing = {b.index for a, b in pairs if (old[a.index] == old[b.index]).all()}
        assert set(np.flatnonzero((own != old).any(axis=1))) <= clashing
        assert not clashing or (forest is not whole and len(whole) > 8)


def test_a_shortened_tree_has_the_colours_of_the_sets():
    forest = noise(0, (200, 200))
    ax, shown = forest.plot(panel(), tree=True), View.of(forest, 200).indices
    assert 190 < len(shown) <= 200
    assert ax.collections[0].get_colors()[::-1, :3] == pytest.approx(colours(forest)[shown])


def test_the_sources_of_a_noisy_image_all_differ():
    x = np.arange(3000)
    signal = sum(np.exp(-(((x - at) / 60) ** 2)) for at in range(250, 3000, 500))
    whole = mc.cluster(mc.Grid(signal + 0.05 * np.random.default_rng(0).random(3000), floor=0.1))
    sources = whole.prune(min_prominence=0.3)
    assert len(whole) > 100
    assert len(np.unique(colours(sources)[:-1], axis=0)) == len(sources) == 6


@pytest.mark.parametrize("k", [1, 3, 30])
def test_a_cut_has_the_colours_of_its_labels(k):
    X = np.random.default_rng(0).normal(size=(40, 2))
    H = mc.ward(X)
    ax, expected = H.plot(panel(), k=k), colours(H, k)[H.cut(k)]
    lines = ax.collections[0]
    feet = sorted(
        (line[0, 0], tuple(colour[:3]))
        for line, colour in zip(lines.get_segments(), lines.get_colors(), strict=True)
        if line[0, 1] == 0
    )
    rows = [int(label.get_text()) for label in ax.get_xticklabels()]
    assert np.array([colour for _, colour in feet]) == pytest.approx(expected[rows])
    for a, b in pairwise(rows):
        assert (expected[a] == expected[b]).all() == (H.cut(k)[a] == H.cut(k)[b])
    if k <= len(PALETTE):
        dots = mc.certify(X, H.cut(k)).plot(panel()).collections[0]
        assert dots.get_facecolors()[:, :3] == pytest.approx(expected)


@pytest.mark.parametrize("method", [mc.ward, lambda X: mc.cluster(WIDER)], ids=["ward", "forest"])
def test_the_best_node_and_its_points_take_the_true_colour(method):
    P = mc.GaussianMixture([3, 2, 1], CENTRES, [np.eye(2)] * 3)
    truth, X = mc.cluster(P), P.sample(600, rng=0)
    comparison = mc.compare(truth, X, method(X))
    _, middle, right = comparison.plot([panel(), panel(), panel()])
    dots, marks = middle.collections[0], right.collections[-1]
    found = truth.locate(dots.get_offsets())
    for leaf in truth.leaves:
        colour = colours(truth)[leaf.index]
        painted, inside = (dots.get_facecolors()[:, :3] == colour).all(axis=1), found == leaf.index
        score = 2 * (painted & inside).sum() / (painted.sum() + inside.sum())
        assert score == pytest.approx(comparison.recovery[leaf.index])
        (mark,) = marks.get_offsets()[(marks.get_facecolors()[:, :3] == colour).all(axis=1)]
        assert mark[1] == painted.sum()
