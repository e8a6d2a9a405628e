"""Studies: their figures, their seeds, their executors and their failures."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import stats
from scipy.cluster.hierarchy import linkage
from sklearn.cluster import AgglomerativeClustering

import measureclust as mc

P = mc.GaussianMixture([0.5, 0.5], [-2, 2], [1, 1])
METHODS = {"ward": "ward", "single": partial(linkage, method="single")}


def run(**options):
    return mc.study(P, METHODS, [50, 200], repeats=3, rng=7, **options)


@pytest.fixture(scope="module")
def serial():
    return run()


def test_each_run_is_a_comparison_on_a_sample_that_all_methods_share():
    seen = []

    def spoiler(X):
        seen.append(X.copy())
        tree = mc.ward(X)
        X[:] = 0
        return tree

    result = mc.study(P, [spoiler, "ward", AgglomerativeClustering()], [60], repeats=2, rng=0)
    assert result.methods == ("spoiler", "ward", "AgglomerativeClustering")
    assert not np.array_equal(*seen)
    for repeat, X in enumerate(seen):
        one = mc.compare(mc.cluster(P), X, mc.ward(X))
        scores = [one.recovery.mean(), one.separated, one.max_distortion, one.mean_distortion]
        scores.append(one.adjusted_rand)
        assert result.scores[:, 0, repeat] == pytest.approx(np.array([scores] * 3))


def test_the_table_holds_students_intervals_of_the_runs(serial):
    runs, table = pd.DataFrame(serial.runs()), pd.DataFrame(serial.table())
    values = runs.query("method == 'single' and size == 200")["mean_distortion"]
    row = table.query("method == 'single' and size == 200 and score == 'mean_distortion'")
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    expected = [values.mean(), max(low, 0), high, 3]
    assert row[["mean", "low", "high", "runs"]].values[0] == pytest.approx(expected)
    assert (len(runs), len(table)) == (12, 20)


def test_a_sample_does_not_depend_on_the_other_sizes(serial):
    alone = mc.study(P, "ward", 200, repeats=2, rng=7)
    assert np.array_equal(alone.scores[0, 0], serial.scores[0, 1, :2])


def test_pools_give_the_same_scores(serial):
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(run(executor=pool).scores, serial.scores)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(run(executor=pool).scores, serial.scores)


def test_dask_gives_the_same_scores(serial):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **loopback) as workers, Client(workers) as client:
        assert np.array_equal(run(executor=client).scores, serial.scores)


def test_a_failing_method_loses_only_its_own_runs(serial):
    def fragile(X):
        if len(X) > 100:
            raise MemoryError("too many rows")
        return mc.ward(X)

    methods = {"$fragile$": fragile, "_ward": "ward"}
    with pytest.warns(RuntimeWarning, match="failed in 3 runs, first with MemoryError: too many"):
        result = mc.study(P, methods, [50, 200], repeats=3, rng=7)
    assert np.array_equal(result.scores[1], serial.scores[0])
    assert np.array_equal(result.scores[0, 0], serial.scores[0, 0])
    assert np.isnan(result.scores[0, 1]).all()
    assert [failure[:3] for failure in result.failures] == [("$fragile$", 200, k) for k in range(3)]
    assert "MemoryError" in str(result)
    ax = result.plot(score="separated")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"\$fragile\$", "_ward"]
    plt.close(ax.figure)


@pytest.mark.parametrize(
    ("methods", "sizes", "message"),
    [(["wart"], [9], "one of ward"), ([], [9], "at least one"), ("ward", [0], "size")],
)
def test_bad_arguments_are_refused_before_any_run(methods, sizes, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.study(P, methods, sizes)
