"""Each score of `compare` against its definition, pair by pair."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn import cluster as models
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import measureclust as mc


def nodes_of_merges(merges):
    nodes = [{row} for row in range(len(merges) + 1)]
    for first, second in np.asarray(merges)[:, :2].astype(int):
        nodes.append(nodes[first] | nodes[second])
    return nodes


def members(forest, X):
    inside = [set() for _ in forest]
    for row, index in enumerate(forest.locate(X)):
        cluster = forest[index] if index >= 0 else None
        while cluster is not None:
            inside[cluster.index].add(row)
            cluster = cluster.parent
    return inside


def by_definition(heights, truth, X, nodes):
    """The scores for a step density, whose true joining level is its least value in between."""
    cells = np.floor(X[:, 0]).astype(int)
    f = np.asarray(heights, float)[cells]
    inside = members(truth, X)
    recovery = [
        max((2 * len(rows & node) / (len(rows) + len(node)) for node in nodes if node), default=0)
        for rows in inside
    ]

    def smallest(rows):
        return min((node for node in nodes if rows <= node), key=len, default=None)

    cores = [{i for i in inside[c.index] if f[i] > (c.birth + c.peak) / 2} for c in truth]
    holders = [smallest(core) if core else None for core in cores]
    apart = [
        bool(holders[a.index] and holders[b.index] and not holders[a.index] & holders[b.index])
        for a, b in combinations(truth, 2)
        if a.parent == b.parent
    ]
    gaps = []
    for i, j in combinations(range(len(X)), 2):
        low, high = sorted((cells[i], cells[j]))
        node = smallest({i, j})
        gaps.append(abs(min(heights[low : high + 1]) - (f[list(node)].min() if node else 0)))
    return recovery, np.mean(apart or [1]), max(gaps, default=0), np.mean(gaps or [0])


def assert_scores(result, expected):
    recovery, separated, largest, mean = expected
    assert result.recovery == pytest.approx(recovery)
    assert result.separated == pytest.approx(separated)
    assert result.max_distortion == pytest.approx(largest)
    assert result.mean_distortion == pytest.approx(mean)
    assert result.mean_distortion_error == 0


step_heights = st.lists(st.integers(0, 9), min_size=1, max_size=16).filter(any)


@settings(max_examples=150)
@given(step_heights, st.integers(1, 40), st.sampled_from(["ward", "single", "centroid"]), st.data())
def test_scores_of_a_linkage_matrix(heights, n, method, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    X = rng.uniform(0, len(heights), (n, 1))
    blurred = np.hstack([X, rng.normal(0, data.draw(st.sampled_from([0, 1, 30])), (n, 1))])
    Z = linkage(blurred, method) if n > 1 else np.empty((0, 4))
    truth = mc.cluster(mc.Grid(heights))
    assert_scores(mc.compare(truth, X, Z), by_definition(heights, truth, X, nodes_of_merges(Z)))


@given(step_heights, step_heights, st.integers(1, 40))
def test_scores_of_a_forest(heights, other, n):
    X = np.random.default_rng(n).uniform(0, len(heights), (n, 1))
    truth, tree = mc.cluster(mc.Grid(heights)), mc.cluster(mc.Grid(other))
    cells = np.floor(X[:, 0]).astype(int)
    f, g = np.array(heights)[cells], np.append(other, [0] * 16)[cells]
    level_sets = [
        {j for j in range(n) if least(other, cells[i], cells[j]) >= level}
        for i in range(n)
        for level in range(1, g[i] + 1)
    ]
    distortions = by_definition(heights, truth, X, level_sets)[2:]
    if np.array_equal(f, g):
        gaps = [abs(least(heights, *two) - least(other, *two)) for two in combinations(cells, 2)]
        distortions = max(gaps, default=0), np.mean(gaps or [0])
    nesting = by_definition(heights, truth, X, members(tree, X))[:2]
    assert_scores(mc.compare(truth, X, tree), (*nesting, *distortions))


def least(heights, *cells):
    return np.append(heights, [0] * 16)[min(cells) : max(cells) + 1].min()


@pytest.mark.parametrize(
    "P",
    [
        mc.catalog.marron_wand(10),
        mc.GaussianMixture([3, 2], [[0, 0], [3, 1]], [np.eye(2)] * 2),
        mc.Grid([1, 6, 2, 5, 1, 0, 4, 9, 3, 7]),
        mc.Indicator(mc.Interval(0, 3)) + mc.Dirac(1) + 2 * mc.Dirac(2),
    ],
)
def test_the_truth_itself_scores_perfectly(P):
    whole, X = mc.cluster(P), P.sample(300, rng=0)
    for truth in whole, whole.select(whole.is_leaf), whole.above(mass=0.8):
        result = mc.compare(truth, X, truth)
        assert (result.max_distortion, result.mean_distortion, result.adjusted_rand) == (0, 0, 1)


def test_labels_and_models_get_the_adjusted_rand_index_of_scikit_learn():
    P = mc.GaussianMixture([1, 1], [[0, 0], [3, 0]], [np.eye(2)] * 2)
    truth, X = mc.cluster(P), P.sample(200, rng=0)
    modal, Z = X[:, 0] > 1.5, linkage(X, "ward")
    mixture = GaussianMixture(2, random_state=0).fit(X)
    piped = make_pipeline(StandardScaler(), GaussianMixture(3, random_state=0)).fit(X)
    noisy = make_pipeline(StandardScaler(), models.DBSCAN(0.25)).fit(X)
    cases = [(mixture, mixture.predict(X)), (piped, piped.predict(X)), (noisy, noisy[-1].labels_)]
    for tree, labels in [*cases, (Z, cut_tree(Z, 2).ravel())]:
        for given_tree in tree, labels, labels.tolist(), labels.astype(str):
            result = mc.compare(truth, X, given_tree)
            assert result.adjusted_rand == pytest.approx(adjusted_rand_score(modal, labels))
    for tree, labels in cases:
        assert np.array_equal(*(mc.compare(truth, X, one).recovery for one in (tree, labels)))
    methods = [mixture, piped, lambda X: X[:, 0] > 1.5]
    scores = mc.study(P, methods, 100, repeats=1, rng=0).runs()["adjusted_rand"]
    assert scores[:2].min() > 0.3
    assert scores[2] == 1


HEIGHTS = [1, 6, 2, 5, 1, 0, 4, 9, 3, 7]


@pytest.fixture(scope="module")
def case():
    P = mc.Grid(HEIGHTS)
    return mc.cluster(P), P.sample(80, rng=1)


def test_a_hierarchy_counts_as_its_linkage(case):
    truth, X = case
    expected = by_definition(HEIGHTS, truth, X, nodes_of_merges(linkage(X, "ward")))
    assert_scores(mc.compare(truth, X, mc.ward(X)), expected)
    assert_scores(mc.compare(truth, X[:, 0].tolist(), linkage(X, "ward").tolist()), expected)
    assert_scores(mc.compare(truth, X, models.AgglomerativeClustering().fit(X)), expected)


def test_hdbscan_counts_as_its_spanning_tree(case):
    truth, X = case
    model = models.HDBSCAN(min_samples=1, copy=True).fit(X)
    expected = by_definition(HEIGHTS, truth, X, nodes_of_merges(linkage(X, "single")))
    assert_scores(mc.compare(truth, X, model), expected)


def test_optics_counts_as_its_nested_ranges(case):
    truth, X = case
    model = models.OPTICS().fit(X)
    nodes = [set(model.ordering_[first : last + 1]) for first, last in model.cluster_hierarchy_]
    assert_scores(mc.compare(truth, X, model), by_definition(HEIGHTS, truth, X, nodes))


def test_a_flat_model_counts_as_its_clusters(case):
    truth, X = case
    model = models.DBSCAN(eps=0.2, min_samples=4).fit(X)
    nodes = [set(np.flatnonzero(model.labels_ == k)) for k in range(model.labels_.max() + 1)]
    assert -1 in model.labels_
    assert_scores(mc.compare(truth, X, model), by_definition(HEIGHTS, truth, X, nodes))


def test_the_sampled_mean_is_within_its_error_of_the_mean_of_all_pairs(monkeypatch):
    P = mc.Grid(HEIGHTS)
    truth, X = mc.cluster(P), P.sample(1600, rng=2)
    tree = mc.ward(X)
    sampled = mc.compare(truth, X, tree)
    monkeypatch.setattr("measureclust.evaluation.distortion._MOST_POINTS_FOR_ALL_PAIRS", 1600)
    exact = mc.compare(truth, X, tree)
    assert (
        0 < abs(sampled.mean_distortion - exact.mean_distortion) < 4 * sampled.mean_distortion_error
    )
    assert sampled.max_distortion == exact.max_distortion


def test_a_deep_truth_and_a_deep_tree():
    steps = np.arange(1, 3001)
    P = mc.Grid(np.column_stack([steps, steps + 2]).ravel())
    truth = mc.cluster(P)
    X = np.arange(6000) + 0.5
    # Each merge adds the next cell to the left, so every suffix is a node, as in the truth.
    Z = [[5998 - i, 5999 + i, 1, i + 2] for i in range(5999)]
    result = mc.compare(truth, X, Z)
    assert result.recovery.min() == 1
    assert result.separated == 1
    assert result.max_distortion == 0
    assert len(str(pickle.loads(pickle.dumps(result))).splitlines()) < 30


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ([[0, 1, 1, 2]], "built on 2 rows, but X has 3"),
        ([[0, 1, 1, 2], [0, 2, 1, 2]], "row 1 merges 0 and 2"),
        ([[0, 3, 1, 2], [1, 2, 1, 2]], "row 0 merges 0 and 3"),
        ([[0, 1.5, 1, 2], [2, 3, 1, 2]], "row 0"),
        ([0, 1], "shape"),
        ([0, np.nan, 1], "missing"),
        (GaussianMixture(), "call fit"),
        ("ward", "text"),
        (models.KMeans(), "call fit"),
    ],
)
def test_a_bad_tree_is_refused(case, tree, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.compare(case[0], [0.5, 1.5, 2.5], tree)


def test_points_from_another_space_are_refused(case):
    with pytest.raises(mc.InvalidInput, match=r"X must have shape \(n, 1\)"):
        mc.compare(case[0], np.ones((2, 2)), [[0, 1, 1, 2]])
