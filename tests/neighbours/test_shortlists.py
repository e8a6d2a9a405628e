"""The product of all pairs, and the searches that rest on it, against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import measureclust as mc
from measureclust.hierarchies.ward import rounds
from measureclust.neighbours import shortlists
from measureclust.neighbours.cloud import Cloud
from measureclust.neighbours.graphs import Neighbours
from measureclust.neighbours.shortlists import ProductRows
from tests.hierarchies.ward.oracles import assert_greedy, assert_linked

N, D = 333, 40
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(N, D))
CASES = {
    "noise": NOISE,
    "few directions": NOISE[:, :5] @ RNG.normal(size=(5, D)),
    "tied": np.unique(NOISE > 1, axis=0).astype(float),
    "offset": NOISE + 1e9,
    "far groups": NOISE + 1e6 * (np.arange(N) % 3)[:, None],
    "an outlier": np.vstack([NOISE, np.full(D, 1e25)]),
    "all scales": NOISE * np.exp(4 * RNG.normal(size=(N, 1))),
    "near twins": np.vstack([NOISE[:150], NOISE[:150] + 1e-7 * NOISE[150:300]]),
}
cases = pytest.mark.parametrize("X", CASES.values(), ids=CASES)


@pytest.fixture
def always_listed(monkeypatch):
    monkeypatch.setattr(ProductRows, "suit_lists", lambda *_: True)
    monkeypatch.setattr(rounds, "_MOST_MATRIX_SLOTS", 2)
    monkeypatch.setattr(rounds, "_FRUITFUL_SHARE", 1e-9)


@cases
def test_estimates_and_rims_are_below_the_costs(X):
    lightness = np.exp(3 * np.random.default_rng(1).normal(size=len(X)))
    costs = cdist(X, X, "sqeuclidean") / np.add.outer(lightness, lightness)
    np.fill_diagonal(costs, np.inf)
    others, estimates = ProductRows.of(X, np.ptp(X), lightness=lightness).shortlists(10, None)
    assert (np.diff(np.sort(others)) > 0).all()
    assert (np.diff(estimates) >= 0).all()
    assert (estimates <= np.take_along_axis(costs, others, axis=1)).all()
    np.put_along_axis(costs, others, np.inf, axis=1)
    assert (estimates[:, -1] <= costs.min(axis=1)).all()


def test_estimates_are_close():
    others, estimates = ProductRows.of(NOISE, 8.0).shortlists(10, None)
    squares = cdist(NOISE, NOISE, "sqeuclidean")
    assert estimates == pytest.approx(np.sort(squares)[:, 1:11], rel=1e-4)
    assert np.array_equal(others[:, 0], np.argsort(squares)[:, 1])


@cases
def test_the_blocks_do_not_matter(X, monkeypatch):
    vectors = ProductRows.of(X, np.ptp(X))
    whole = vectors.shortlists(10, None)
    monkeypatch.setattr(shortlists, "_FEWEST_IN_BLOCK", 5)
    monkeypatch.setattr(shortlists, "_MOST_IN_BLOCK", 7)
    assert all(map(np.array_equal, whole, vectors.shortlists(10, None)))


@cases
def test_lists_and_the_tree_find_the_same_neighbours(X, monkeypatch):
    cloud, found = Cloud.of(X)[0], []
    for choice in (True, False):
        monkeypatch.setattr(ProductRows, "suit_lists", lambda *_, choice=choice: choice)
        found.append(Neighbours.of(cloud, 16))
    assert all(map(np.array_equal, *found))
    nearest = np.sort(cdist(cloud.points, cloud.points))[:, 1:17]
    assert np.allclose(found[0].distances, found[0].scaled(nearest), rtol=1e-6, atol=0)


@cases
@pytest.mark.parametrize("spread", [0, 4])
def test_each_merge_from_the_lists_is_a_cheapest_one(X, spread, always_listed):
    weights = np.exp(spread * np.random.default_rng(2).normal(size=len(X)))
    assert_greedy(mc.ward(X, weights), X, weights)


@pytest.mark.parametrize("name", ["noise", "few directions", "tied"])
def test_average_linkage_from_the_lists(name, always_listed):
    X = CASES[name] + 0.25
    weights = np.exp(np.random.default_rng(2).normal(size=len(X)))
    H = mc.linkage(X, "average", weights, metric="cosine")
    assert_linked(H, cdist(X, X, "cosine"), weights, "average")


@pytest.mark.parametrize(
    ("X", "suits"),
    [
        (RNG.normal(size=(2000, 128)), True),
        (RNG.normal(size=(2000, 3)) @ RNG.normal(size=(3, 128)), False),
        (RNG.normal(size=(2000, 128)) + 1e6 * (np.arange(2000) % 3)[:, None], False),
    ],
    ids=["full", "flat", "unresolved"],
)
def test_lists_are_chosen_where_a_tree_rules_out_little(X, suits):
    assert ProductRows.of(X, np.ptp(X)).suit_lists(20) == suits
