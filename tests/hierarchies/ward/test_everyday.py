"""Small inputs with known answers, and data as users hold it."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import measureclust as mc
from tests.hierarchies.ward.oracles import assert_exactly_greedy, blobs, renamed


def test_weights_act_as_repeated_rows():
    weighted = mc.ward([0, 2, 5], [100, 100, 1])
    repeated = mc.ward(np.repeat([0, 2, 5], [100, 100, 1]))
    assert_allclose(weighted.heights, [4.221585, 20.347457], rtol=1e-6)
    assert_array_equal(weighted.heights, repeated.heights[-2:])
    assert_array_equal(weighted.cut(2), repeated.cut(2)[[0, 100, 200]])
    assert weighted.linkage[:, 3].tolist() == [2, 3]


def test_all_orders_of_a_tied_input_give_one_tree():
    trees = {renamed(mc.ward(order), order).tobytes() for order in permutations(range(4))}
    assert len(trees) == 1
    assert mc.ward(np.arange(64)).cut(8).tolist() == np.repeat(range(8), 8).tolist()


def test_duplicates_merge_at_exactly_zero():
    heights = mc.ward([0.1] * 7 + [0.7] * 5).heights
    assert heights[:10].tolist() == [0] * 10
    assert heights[10] == pytest.approx(1.449138)
    assert mc.ward([0.0, -0.0, 1.0]).heights[0] == 0
    assert not mc.ward(np.ones((500, 7))).heights.any()


@pytest.mark.parametrize("scale", [1e160, 1e-170, 1e306, 1e-307])
def test_extreme_scales(scale):
    heights = mc.ward(np.array([0, 1, 10, 12]) * scale).heights
    assert_allclose(heights / scale, [1, 2, 14.849242], rtol=1e-7)


@pytest.mark.parametrize(
    "offset",
    [1.7e15, np.int64(1_700_000_000_000_000_123), np.int64(-(2**63)), np.uint64(2**64 - 21)],
)
def test_timestamps(offset):
    X = np.array([0, 1, 4, 20], np.asarray(offset).dtype) + offset
    assert_allclose(mc.ward(X).heights, [1, 4.041452, 22.453656], rtol=1e-7)
    assert_array_equal(mc.ward(X.tolist()).linkage, mc.ward(X).linkage)


@pytest.mark.parametrize(
    ("X", "weights"),
    [
        ([0, 1e-3, 3e-3, 7e-3, 1e15, 1e15 + 1, 1e15 + 3, 1e15 + 7], None),
        ([0, 1e-9, 3e-9, 8e-9, 1e307], None),
        ([[1e300, 1e-300], [1e300, 2e-300], [1e300, 5e-300], [0, 1], [0, 3]], None),
        (np.geomspace(1e-300, 1e300, 25), None),
        (np.array([0, 1, 3, 2**62, 2**62 + 1, 2**62 + 5, -(2**62) - 2, -(2**62)]), None),
        ([0, 1, 3, 7, 20, 21], [1e-300, 1, 1e-150, 5e-324, 1e100, 1e100]),
        ([0, 1, 3, 7], [1e308] * 4),
        ([0, 1e-200, 3e-200, 1e100], [1e-30, 1, 1e30, 0]),
    ],
)
def test_wide_ranges_stay_exact(X, weights):
    assert_exactly_greedy(mc.ward(X, weights), X, weights)


@given(st.data(), st.integers(1, 12), st.integers(1, 5))
def test_ties_and_zero_weights_in_any_order(data, n, d):
    row = st.tuples(*[st.integers(0, 3)] * d, st.sampled_from([0, 0.1, 0.7, 1, 1, 2]))
    rows = np.array(data.draw(st.lists(row, min_size=n, max_size=n)))
    rows[0, -1] = 1
    H = mc.ward(rows[:, :-1], rows[:, -1])
    assert_exactly_greedy(H, rows[:, :-1], rows[:, -1])
    order = data.draw(st.permutations(range(n)))
    names = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    shuffled = mc.ward(rows[order, :-1], rows[order, -1])
    assert_array_equal(renamed(H, names), renamed(shuffled, names[order]))


@pytest.mark.parametrize("d", [2, 40])
def test_a_row_without_weight_joins_its_nearest_and_changes_nothing(d):
    X = blobs(900, d)
    weights = np.random.default_rng(0).integers(0, 3, len(X))
    kept = weights > 0
    H, without = mc.ward(X, weights), mc.ward(X[kept], weights[kept])
    assert_array_equal(H.heights[-len(without.heights) :], without.heights)
    nearest = ((X[:, None] - X[kept]) ** 2).sum(axis=2).argmin(axis=1)
    labels = H.cut(kept.sum())
    assert_array_equal(labels, labels[kept][nearest])


def test_one_row():
    H = mc.ward([[3, 4]])
    assert (H.linkage.shape, H.cut(1).tolist(), H.cost(1)) == ((0, 4), [0], 0)
    assert H.cut(height=0).tolist() == [0]


def test_every_form_of_the_data_gives_the_same_tree():
    X = np.random.default_rng(0).integers(0, 100, (50, 3))
    locked = X.astype(float)
    locked.flags.writeable = False
    forms = [X.tolist(), pd.DataFrame(X), np.asfortranarray(X), locked, np.repeat(X, 2, 1)[:, ::2]]
    forms += [X.astype(dtype) for dtype in (np.uint8, np.float16, ">f8", np.longdouble, object)]
    forms.append(np.insert(X.astype(float), [0, 2], 1e300, axis=1))
    for form in forms:
        assert_array_equal(mc.ward(form).linkage, mc.ward(X).linkage)


def test_the_result_owns_its_data():
    X, weights = blobs(30, 2), np.arange(1.0, 31)
    H, expected = mc.ward(X, weights), mc.ward(X.copy(), weights.copy())
    assert_array_equal(X, blobs(30, 2))
    X[:], weights[:] = 0, 1
    assert_array_equal(H.centers(3), expected.centers(3))


@pytest.mark.parametrize(
    ("X", "weights", "message"),
    [
        ([0, 1, 2, np.nan, 10], None, "row 3"),
        ([[0, 1], [2, np.inf]], None, "row 1, column 1"),
        ([], None, "at least one point"),
        (np.zeros((2, 2, 2)), None, "shape"),
        (["a", "b"], None, "text"),
        ([0, 1, 2], [1, -1, 1], "negative.*row 1"),
        ([0, 1, 2], [0, 0, 0], "all be zero"),
        ([0, 1, 2], [1, 1], "shape"),
        ([0, 1], [5e-324, 1e308], "too wide a range"),
        ([-1e308, 1e308], None, "largest float"),
        ([0, 1e300], [1e100, 1e100], "largest float"),
    ],
)
def test_bad_input_is_named(X, weights, message):
    with pytest.raises(mc.InvalidInput, match=message):
        mc.ward(X, weights)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long doubles are float64 here")
@pytest.mark.parametrize(
    "hold", [pd.DataFrame, lambda rows: pd.DataFrame(rows).convert_dtypes(), list]
)
def test_timestamps_keep_their_digits_beside_a_float_column(hold):
    rows = [[2**60 + time, 0.5] for time in (0, 1, 4)]
    np.testing.assert_allclose(mc.ward(hold(rows)).heights, mc.ward([0, 1, 4]).heights)
