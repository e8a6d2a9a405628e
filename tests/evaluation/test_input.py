"""Every argument of the calls that judge a tree: bad input, data as users hold it, and threads."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.mixture import GaussianMixture

import measureclust as mc
from measureclust.plot import colours

pytestmark = pytest.mark.filterwarnings("error")

P = mc.Grid([3, 1, 2])
X = np.array([[0.25], [0.5], [1.25], [2.25], [2.5], [2.875]])
Z = np.array([[0, 1, 1, 2], [3, 4, 1, 2], [5, 7, 2, 3], [2, 6, 3, 3], [8, 9, 4, 6]], float)
BAD = [[], np.nan, 1j, [[1], [1, 2]], "abc", object(), -1, np.full(6, np.nan), np.ones((6, 2, 2))]
COUNTS = [*BAD, 0, 1.5, np.inf, 1e308, 10**30]
ARRAYS = [*BAD, None, np.full(6, np.inf), np.ones(6, complex), list("abcdef")]


@cache
def calls():
    """Each call with good arguments, and the values that each argument must refuse."""
    H, truth = mc.ward(X), mc.cluster(P)
    metric = {"X": ARRAYS, "objective": BAD, "metric": BAD, "centers": BAD}
    return {
        "compare": (
            mc.compare,
            {"truth": truth, "X": X, "tree": Z},
            {"truth": ARRAYS, "X": ARRAYS, "tree": [*ARRAYS[:-1], Z[::-1]], "rng": ["abc", -1]},
        ),
        "study": (
            mc.study,
            {"P": P, "methods": "ward", "sizes": 5, "repeats": 1, "rng": 0},
            {"P": ARRAYS, "methods": ARRAYS, "sizes": COUNTS, "repeats": COUNTS}
            | {"executor": BAD, "truth": [*BAD, mc.cluster(mc.Grid([[1]]))]},
        ),
        "certify": (
            mc.certify,
            {"X": X, "labels": [0, 0, 0, 1, 1, 1]},
            {"X": ARRAYS, "labels": BAD, "weights": BAD},
        ),
        "optimal_clustering": (
            mc.optimal_clustering,
            {"X": X, "k": 2, "objective": "kmeans"},
            metric | {"k": COUNTS, "weights": BAD, "time_limit": BAD},
        ),
        "price": (mc.price_of_hierarchy, {"X": X, "objective": "diameter"}, metric),
        "judge": (
            mc.judge,
            {"X": X, "tree": Z, "objective": "diameter"},
            metric | {"tree": ARRAYS, "most": COUNTS, "exact": BAD, "assume_metric": BAD},
        ),
        "ward_ratios": (mc.ward_ratios, {"X": X}, {"X": ARRAYS, "most": COUNTS, "weights": BAD}),
        "Hierarchy": (
            mc.Hierarchy,
            {"linkage": Z},
            {"linkage": [*ARRAYS, Z[::-1], Z * [9, 1, 1, 1], Z * [1, 1, -1, 1], Z * [1, 1, 1, 2]]}
            | {"objective": [1], "method": [None], "guarantee": BAD},
        ),
        **{
            name: (getattr(H, name), {"k": 2}, {"k": COUNTS})
            for name in ("cut", "cost", "lower_bound", "centers")
        },
        "suggest_k": (H.suggest_k, {}, {"count": BAD, "most": BAD}),
        "to_newick": (H.to_newick, {}, {"names": [[], 1, "abcdef", set(range(6)), range(10**12)]}),
        "plot a hierarchy": (H.plot, {}, {"k": COUNTS, "most": COUNTS, "names": [[], 1]}),
        "plot a forest": (
            truth.plot,
            {},
            {"tree": BAD, "numbers": BAD, "log": BAD, "most": COUNTS},
        ),
        "plot a comparison": (mc.compare(truth, X, H).plot, {}, {"ax": [*BAD, [None]]}),
        "plot a study": (mc.study(P, "ward", 5, repeats=1).plot, {}, {"score": BAD}),
        "colours": (colours, {"result": H, "k": 2}, {"result": ARRAYS, "k": [*COUNTS, None]}),
    }


def test_bad_arguments_are_refused_by_name():
    for call, good, bad in calls().values():
        for name, values in bad.items():
            for value in values:
                with pytest.raises(mc.InvalidInput, match=name):
                    call(**good | {name: value})


def test_too_many_levels_are_refused_at_once():
    with pytest.raises(mc.InvalidInput, match="at most 42,949 for 100,000 points"):
        mc.ward_ratios(np.arange(100_000), 100_000)


@pytest.mark.parametrize(
    "held",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        np.asfortranarray,
        lambda array: array.astype(">f4"),
        lambda array: np.broadcast_to(array, array.shape),
    ],
)
def test_data_as_users_hold_it_gives_the_same_results(held):
    for call, good, _ in calls().values():
        if arrays := {name: held(good[name]) for name in good.keys() & {"X", "tree", "linkage"}}:
            assert str(call(**good | arrays)) == str(call(**good))


def test_a_hierarchy_keeps_its_own_linkage():
    given = Z.copy()
    H = mc.Hierarchy(given)
    given[:] = 1e9
    assert H.cut(2).tolist() == [0, 0, 0, 1, 1, 1]


def test_threads_that_share_their_arguments_agree():
    jobs = [(call, good) for name, (call, good, _) in calls().items() if "plot" not in name]
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda job: str(job[0](**job[1])), 4 * jobs))
    assert texts == 4 * [str(call(**good)) for call, good in jobs]


def test_a_model_may_number_its_clusters_in_any_way():
    def recovery(labels):
        truth, model = mc.cluster(mc.Grid([5, 0, 4, 4])), SimpleNamespace(fit=None, labels_=labels)
        return mc.compare(truth, [0.5, 2.5, 3.5], model).recovery.tolist()

    assert recovery([10**12, 3, 3]) == recovery([0.2, 0.7, 0.7]) == [1, 1]
    assert recovery([-3, -2, -2]) == [0, 0]
    for labels in ([0, 1, np.nan], np.zeros((3, 2)), list("abb")):
        with pytest.raises(mc.InvalidInput, match=r"tree\.labels_"):
            recovery(labels)


@pytest.mark.parametrize("named_truth", [False, True])
def test_the_truth_and_the_tree_each_read_a_table_in_their_own_way(named_truth):
    means = pd.DataFrame([[0, 0], [12, 0]], columns=["a", "b"])
    mixture = mc.GaussianMixture([1, 1], means if named_truth else means.values, [np.eye(2)] * 2)
    table = pd.DataFrame(mixture.sample(300, rng=0), columns=["a", "b"])
    truth, swapped = mc.cluster(mixture), table[["b", "a"]]
    assert mc.compare(truth, table, mc.estimate(swapped)).adjusted_rand == 1
    if named_truth:
        model = GaussianMixture(2, random_state=0).fit(swapped.values)
        for tree in mc.estimate(swapped.values), model:
            assert mc.compare(truth, swapped, tree).adjusted_rand == 1


def test_points_on_an_axis_of_times_may_be_dates():
    days = pd.date_range("2020-01-01", periods=5)
    truth = mc.cluster(mc.Grid(xr.DataArray([5, 1, 4, 2, 3], {"time": days})))
    result = mc.compare(truth, days.values, truth)
    assert (result.sizes.tolist(), result.max_distortion) == ([c.size for c in truth], 0)
