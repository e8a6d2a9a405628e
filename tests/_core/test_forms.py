"""Every call that takes an array gives one result, however the user holds the numbers."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import measureclust as mc

X = np.array([[3, 1], [4, 9], [5, 2], [60, 61], [63, 70], [67, 62], [69, 66.0]])
WARD = mc.estimators.Ward(2)

FORMS = {
    "lists": lambda X: X.tolist(),
    "big-endian": lambda X: X.astype(">i2"),
    "unsigned": lambda X: X.astype(np.uint8),
    "half": lambda X: X.astype(np.float16),
    "long": lambda X: X.astype(np.longdouble),
    "strided": lambda X: X[::-1].repeat(2, axis=0)[::-2],
    "matrix": lambda X: X.view(np.matrix),
    "unmasked": lambda X: np.ma.array(X, mask=False),
    "unmasked rows": lambda X: list(np.ma.array(X, mask=False)),
    "nullable": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32"}),
}
CALLS = {
    "ward": lambda X: mc.ward(X).linkage,
    "judge": lambda X: mc.judge(X, mc.ward(X), "kmeans").costs,
    "certify": lambda X: mc.certify(X, [0, 0, 0, 1, 1, 1, 1]).cost,
    "fit": lambda X: WARD.fit(X).distances_,
    "predict": lambda X: WARD.fit(X).predict(X),
    "grid": lambda X: mc.Grid(X).mass,
    "contains": lambda X: mc.Ball((0, 0), 6).contains(X),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("call", CALLS)
def test_every_form_gives_the_same_result(call):
    expected = CALLS[call](X)
    for name, form in FORMS.items():
        given = form(X)
        np.testing.assert_array_equal(CALLS[call](given), expected, name)
        np.testing.assert_array_equal(np.array(given, float), X, name)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 61, reason="long doubles are short here")
@pytest.mark.parametrize("kinds", [("int64", "float64"), ("Int64", "Float64")])
def test_large_integers_keep_their_digits_in_an_estimator(kinds):
    table = pd.DataFrame({0: np.array([0, 1, 10, 12]) + 2**60, 1: 0}).astype(dict(enumerate(kinds)))
    assert WARD.fit(table).distances_[:2].tolist() == [1, 2]
    assert WARD.predict(table).tolist() == WARD.labels_.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("given", "message"),
    [(np.ma.masked_equal(X, 9), "masked at row 1"), (X.astype(str).astype(object), "not '3.0'")],
)
def test_estimators_refuse_what_ward_refuses(given, message):
    for estimator in (WARD, mc.estimators.DensityTree()):
        with pytest.raises(mc.InvalidInput, match=message):
            estimator.fit(given)


@pytest.mark.parametrize("two", [np.longdouble(2), Decimal(2), np.array(2), np.float16(2)])
def test_any_real_number_scales_a_measure(two):
    P = 3.0 * mc.Dirac(0)
    assert ((two * P).mass, (P / two).mass) == (6, 1.5)


def test_a_mass_beyond_floats_is_infinite():
    assert (1e308 * mc.Dirac(0) + 1e308 * mc.Dirac(1)).mass == math.inf
