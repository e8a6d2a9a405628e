import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage, linkage

import measureclust as mc
from tests.hierarchies.price.oracles import GUARANTEES, OBJECTIVES, Brute, instances, ratio

objectives = st.sampled_from(OBJECTIVES)


def check(H, brute, guarantee):
    assert H.guarantee == approx(guarantee)
    assert brute.n == 1 or (is_valid_linkage(H.linkage) and is_monotonic(H.linkage))
    for k, optimum in enumerate(brute.optima(), 1):
        assert H.cost(k) == approx(brute.cost(H.cut(k)))
        assert H.lower_bound(k) <= optimum * (1 + 1e-9) + 1e-12
        assert H.cost(k) <= guarantee * optimum * (1 + 1e-9)
        assert len(H.centers(k)) == k


@given(instances(), objectives)
def test_hierarchies_keep_their_guarantees(instance, objective):
    X, options = instance
    brute = Brute(X, objective, **options)
    for refine in (True, False):
        check(mc.farthest_first(X, objective, refine=refine, **options), brute, 8)
        H = mc.nested_hierarchy(X, objective, refine=refine, **options)
        check(H, brute, GUARANTEES[objective])
    check(mc.farthest_first(X, objective, rng=1, **options), brute, 2 * np.e**2 / (np.e - 1))
    H = mc.nested_hierarchy(X, objective, algorithm=1, refine=False, **options)
    check(H, brute, 4 if objective == "point_radius" else 8)


@given(instances(), objectives)
def test_optima_against_every_partition(instance, objective):
    X, options = instance
    brute = Brute(X, objective, **options)
    for k, optimum in enumerate(brute.optima(), 1):
        best = mc.optimal_clustering(X, k, objective, **options)
        assert sorted(set(best.labels)) == list(range(k))
        assert best.optimal
        assert (best.cost, brute.cost(best.labels)) == approx((optimum, optimum))


@given(instances(), st.sampled_from([*OBJECTIVES, "kmeans"]))
def test_prices_and_judgements_against_every_hierarchy(instance, objective):
    X, options = instance[0], {} if objective == "kmeans" else instance[1]
    brute, price = Brute(X, objective, **options), mc.price_of_hierarchy(X, objective, **options)
    assert price.ratio == approx(brute.price())
    check(price.hierarchy, brute, price.ratio)
    verdict = mc.judge(X, price.hierarchy, objective, **options)
    assert verdict.exact.all()
    assert verdict.ratios == approx(list(map(ratio, price.hierarchy.costs, brute.optima())))


@settings(max_examples=150)
@given(instances(9), objectives, st.integers(0, 1000))
def test_nesting_any_two_partitions(instance, objective, seed):
    (X, options), rng = instance, np.random.default_rng(seed)
    brute = Brute(X, objective, **options)
    fine, coarse = rng.integers(0, 9, len(X)), rng.integers(0, 3, len(X))
    labels = mc.nest(X, fine, coarse, objective, **options)
    assert len(set(labels)) <= len(set(coarse))
    assert len(set(zip(fine, labels, strict=True))) == len(set(fine))
    gamma = 1 if objective == "point_radius" else 2
    assert brute.cost(labels) <= (gamma * brute.cost(fine) + brute.cost(coarse)) * (1 + 1e-9)


def test_the_randomised_variant_is_within_2e_on_average():
    X = np.cumsum(0.6 ** np.arange(12))
    trees = [mc.farthest_first(X, "diameter", rng=seed, refine=False) for seed in range(40)]
    optima = mc.price_of_hierarchy(X, "diameter").optima
    assert (np.mean([H.costs for H in trees], axis=0) <= 2 * np.e * optima).all()
    assert len({H.linkage.tobytes() for H in trees}) > 1


@pytest.mark.parametrize("objective", ["diameter", "point_radius", "discrete_radius"])
def test_refined_hierarchies_beat_complete_linkage(objective):
    X = np.random.default_rng(0).normal(size=(60, 2))
    trees = (
        linkage(X, "complete"),
        mc.farthest_first(X, objective),
        mc.nested_hierarchy(X, objective),
    )
    theirs, *ours = (mc.judge(X, tree, objective, exact="worst") for tree in trees)
    assert max(verdict.worst_ratio for verdict in ours) <= theirs.worst_ratio
    assert theirs.exact[theirs.worst_level - 1]
    assert theirs.worst_ratio == mc.judge(X, trees[0], objective, exact=True).worst_ratio


@pytest.mark.parametrize("objective", ["diameter", "kmeans"])
def test_the_price_of_twelve_points_is_attained(objective):
    X = np.random.default_rng(3).normal(size=(12, 3))
    price, brute = mc.price_of_hierarchy(X, objective), Brute(X, objective)
    ratios = [
        ratio(brute.cost(price.hierarchy.cut(k)), mc.optimal_clustering(X, k, objective).cost)
        for k in range(1, 13)
    ]
    assert max(ratios) == approx(price.ratio)
    assert price.ratio <= mc.judge(X, mc.ward(X), objective).worst_ratio * (1 + 1e-12)
