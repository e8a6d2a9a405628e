"""Every argument of the calls on points: a named refusal, or the result for clean data."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import measureclust as mc
from measureclust.estimators import DensityTree, Ward

X = np.random.default_rng(0).integers(0, 50, (12, 2)) + np.arange(12)[:, None] % 2 * 500.0
HALVES, ONES = np.arange(12) % 2, np.ones(12)
METRIC = {"X": X, "objective": "diameter", "metric": "euclidean", "centers": None}


def fitted(model):
    def call(X, sample_weight, **options):
        return model(**options).fit(X, sample_weight=sample_weight).predict(X)

    return call


CALLS = {
    "estimate": (
        lambda **given: mc.estimate(**given).log_densities,
        {"X": X, "weights": ONES, "k": 3, "significance": 0.5},
    ),
    "flat_labels": (
        lambda **given: mc.estimate(X, k=3).flat_labels(**given),
        {"points": X, "assign_all": True},
    ),
    "Ward": (fitted(Ward), {"X": X, "sample_weight": ONES, "n_clusters": 2}),
    "Ward by height": (
        lambda **given: Ward(None, **given).fit(X).labels_,
        {"distance_threshold": 100},
    ),
    "DensityTree": (fitted(DensityTree), {"X": X, "sample_weight": ONES, "k": 3}),
    "farthest_first": (
        lambda **given: mc.farthest_first(**given).costs,
        {**METRIC, "start": 1, "rng": None, "refine": None, "assume_metric": False},
    ),
    "nested_hierarchy": (
        lambda **given: mc.nested_hierarchy(**given).costs,
        {**METRIC, "algorithm": 1, "refine": True, "time_limit": 60, "assume_metric": False},
    ),
    "nest": (mc.nest, {**METRIC, "fine": np.arange(12) // 2, "coarse": np.arange(12) // 6}),
    "certify": (
        lambda **given: mc.certify(**given).lower_bound,
        {"X": X, "labels": np.arange(12) % 3, "weights": ONES},
    ),
    "optimal_clustering": (
        lambda **given: mc.optimal_clustering(**given).cost,
        {**METRIC, "objective": "kmeans", "k": 3, "weights": ONES, "time_limit": 60},
    ),
    "suggest_k": (lambda **given: mc.ward(X).suggest_k(**given).best, {"count": 3, "most": 4}),
}
NEVER_VALID = ["text", 1j, np.nan, [[1.5, 2], [3]], {"a": 1}, object(), np.ones((2, 2, 2)) / 2]
SOMETIMES_VALID = [None, [], 0, -1, 1e-320, 1e308, np.inf, 10**30, 10**400, np.array([1, 2])]


@pytest.mark.parametrize("name", CALLS)
def test_a_bad_argument_is_named(name):
    call, good = CALLS[name]
    for argument, value in good.items():
        spoilt = [value * factor for factor in (np.nan, 1j)] if np.ndim(value) else []
        for bad in NEVER_VALID + spoilt * (argument not in ("labels", "fine", "coarse")):
            with pytest.raises(mc.InvalidInput, match=argument):
                call(**{**good, argument: bad})


#: The power of the lengths' unit in a call's answer. The others give labels or counts.
DEGREES = {"farthest_first": 1, "nested_hierarchy": 1, "certify": 2, "optimal_clustering": 2}
SCATTER = np.square(X - X.mean(axis=0)).sum()


def expected(name, argument, value, factor, usual):
    """The answer for an argument's value, or for the usual one times a factor. None if unknown."""
    if factor is None:
        if argument == "distance_threshold":
            return np.arange(12) * (value < 1)
        if argument in ("X", "points") and value is not None:
            return [1, 0] if argument == "X" else [0] * (len(value) // 2)
        # These calls' default k is another one. No other option changes an answer on these points.
        return None if argument == "k" else usual
    if argument in ("labels", "fine", "coarse"):
        return usual if factor else SCATTER if name == "certify" else 0 * HALVES
    if argument == "points":
        return None
    if argument != "X":
        return usual * factor if name in DEGREES else usual
    if name == "estimate" and factor:
        return usual - 2 * np.log(abs(factor))
    if name in DEGREES:
        return usual * abs(factor) * abs(factor) ** (DEGREES[name] - 1)
    return usual if factor or name == "nest" else 0 * HALVES


def partition(labels):
    return pd.factorize(np.ravel(labels))[0].tolist()


@pytest.mark.parametrize("name", CALLS)
@np.errstate(over="ignore", under="ignore")
def test_an_extreme_argument_works_or_is_refused(name):
    call, good = CALLS[name]
    usual, answered = call(**good), 0
    for argument, value in good.items():
        scaled = [(value * one, one) for one in (0, -1, 1e305, 5e-324)] if np.ndim(value) else []
        for extreme, factor in [(one, None) for one in SOMETIMES_VALID] + scaled:
            with suppress(mc.InvalidInput):
                found = call(**{**good, argument: extreme})
                right, answered = expected(name, argument, extreme, factor, usual), answered + 1
                if right is None:
                    assert np.shape(found) == (12,) and np.isfinite(found).all()
                elif name in (*DEGREES, "estimate", "suggest_k"):
                    # A bound stays finite, and the smallest floats have few digits.
                    found, right = np.minimum(found, 1.7e308), np.minimum(right, 1.7e308)
                    assert found == pytest.approx(right, rel=1e-9, abs=2e-323), (argument, extreme)
                else:
                    assert partition(found) == partition(right), (argument, extreme)
    assert answered >= 5


@pytest.mark.parametrize("name", CALLS)
def test_data_as_users_hold_it(name):
    call, good = CALLS[name]
    forms = [np.ndarray.tolist, pd.DataFrame, np.asfortranarray, lambda a: a.astype(">f4")]
    forms += [lambda a: a.astype(np.int16), lambda a: np.broadcast_to(a, a.shape)]
    expected = call(**good)
    for form in forms:
        given = {key: form(value) if np.ndim(value) == 2 else value for key, value in good.items()}
        assert np.array_equal(call(**given), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.estimate(X, k=0), "k must be from 1 to 12"),
        (lambda: mc.estimate(X, k=13), "k must be from 1 to 12"),
        (lambda: mc.estimate(X, k=2.5), "whole"),
        (lambda: mc.estimate(X, significance=0), "significance"),
        (lambda: mc.estimate(X, significance=5), "significance"),
        (lambda: mc.estimate(X, [1, 1, -1] * 4), "row 2"),
        (lambda: mc.estimate([*X, [1e308, 0]]), "orders of magnitude"),
        (lambda: mc.estimate(np.arange(10**6), k=10**6), "k must be from 1 to 549756"),
        (lambda: Ward(None, distance_threshold=-1).fit(X), "negative"),
    ],
)
def test_limits(call, message):
    with pytest.raises(mc.InvalidInput, match=message):
        call()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_ward_predicts_its_own_labels_at_any_scale(scale):
    model = Ward(5).fit(X * scale)
    assert np.array_equal(model.predict((X + 0.1) * scale), model.labels_)


def test_threads_may_share_results():
    points = np.random.default_rng(0).normal(size=(1500, 12))

    def answers(forest, H, tree):
        return [
            (forest.locate(points + 0.1).tolist(), H.cost(k), tree.lower_bound(k))
            for k in (900, 3, 400)
        ]

    def results():
        return mc.estimate(points), mc.farthest_first(points, "diameter"), mc.ward(points)

    shared = results()
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: answers(*shared), range(3)))
    assert found == [answers(*results())] * 3


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_estimate_refuses_integers_whose_lost_digits_matter(dtype):
    small = np.random.default_rng(0).permutation(10**4)[:200].astype(dtype)
    late = dtype(2**60)
    harmed = [
        late + small % 100,
        late + small * 1001,
        np.append(late + small % 9, 2 * late + small % 9),
        np.column_stack([small * 10**9, late + small % 9]),
    ]
    for rows in harmed:
        with pytest.raises(mc.InvalidInput, match="subtract an offset"):
            mc.estimate(rows)
    sparse = small * (10**9 + 1)
    expected = mc.estimate(sparse).log_densities
    for rows in (late + sparse, np.column_stack([sparse, np.full(200, late + 1)])):
        np.testing.assert_allclose(mc.estimate(rows).log_densities, expected, atol=1e-6)
