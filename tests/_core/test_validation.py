"""Data as users hold it."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from measureclust import InvalidInput
from measureclust._core.validation import as_count, as_points, as_weights, real_array

CLEAN = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])


@pytest.mark.parametrize(
    "held",
    [
        CLEAN.tolist(),
        CLEAN.astype(">f4"),
        CLEAN.astype(np.uint8),
        CLEAN.astype(np.float16),
        CLEAN.astype(np.longdouble),
        CLEAN.astype(object),
        np.asfortranarray(CLEAN),
        CLEAN[::-1].copy()[::-1],
        np.ma.masked_array(CLEAN),
        pd.DataFrame(CLEAN),
        pd.DataFrame(CLEAN).astype({0: "Int64", 1: "Float32"}),
        [[Fraction(1), Decimal(2)], [3, 4], [5, 6]],
    ],
)
def test_any_container_gives_the_same_points(held):
    points = as_points(held)
    assert points.dtype == np.float64
    assert points.flags.c_contiguous
    assert np.array_equal(points, CLEAN)


@pytest.mark.parametrize(
    ("held", "message"),
    [
        ([0, 1, 2, np.nan, 10], "row 3"),
        ([[0, 1], [np.inf, 2]], "row 1, column 0"),
        ([1, None], "row 1"),
        (pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [1.5, 2]}), "row 1, column 0"),
        (pd.DataFrame({"a": [1, 2], "b": ["3", "4"]}), "row 0, column 1"),
        (np.ma.masked_array([1, 2], [False, True]), "masked at row 1"),
        ([], "at least one point"),
        (3, "at least one point"),
        ([[1, 2], [3]], "ragged"),
        (["1", "2"], "text"),
        ([1j], "complex"),
        (np.array(["2020-01-01"], "datetime64[D]"), "dates"),
        (np.ones((2, 2, 2)), "shape"),
        (scipy.sparse.eye_array(2), "sparse"),
        ({1: 2}, "not dict"),
        ([10**400], "too large"),
    ],
)
def test_bad_points_are_refused_with_the_cause(held, message):
    with pytest.raises(InvalidInput, match=message):
        as_points(held)


def test_a_query_may_be_one_point_or_none():
    assert as_points([1, 2], dimension=2).shape == (1, 2)
    assert as_points([1, 2], dimension=1).shape == (2, 1)
    assert as_points(1, dimension=1).shape == (1, 1)
    assert as_points([], dimension=3).shape == (0, 3)


def test_large_integers_keep_every_digit():
    assert real_array(np.array([2**60 + 1], object), "X")[0] == 2**60 + 1


@pytest.mark.parametrize(
    ("weights", "message"), [([1, -1], "row 1"), ([0, 0], "all be zero"), ([1], "shape")]
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InvalidInput, match=message):
        as_weights(weights, 2)


def test_counts_are_whole_numbers():
    assert as_count(1e6, "n") == as_count(np.int32(10**6), "n") == 10**6
    for bad in (1.5, True, "3", None, -1, np.nan, [1]):
        with pytest.raises(InvalidInput):
            as_count(bad, "n")
