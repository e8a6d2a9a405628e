"""Exact numbers and filtered arrays, against SymPy and Fraction."""

import operator
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from measureclust.numbers.coordinates import compare
from measureclust.numbers.exact import exact, is_dyadic, rounded, sign, to_sympy
from measureclust.numbers.reals import Reals
from measureclust.sets.search import BoxTree

r2, r3 = sp.sqrt(2), sp.sqrt(3)


@pytest.mark.parametrize(
    "a, b",
    [
        (sp.sqrt(5 + 2 * sp.sqrt(6)), r2 + r3),
        (sp.sqrt(6) / (r2 + r3), 3 * r2 - 2 * r3),
        (1 / (r2 * r3 + sp.sqrt(3 + 2 * r2) - 1), 1 / (sp.sqrt(6) + r2)),
        (sp.sin(1) ** 2, 1 - sp.cos(1) ** 2),
        ((sp.cbrt(2) + 1) ** 3, 3 + 3 * sp.cbrt(2) + 3 * sp.cbrt(4)),
        (0.5, sp.Rational(1, 2)),
    ],
)
def test_equal_numbers_in_disguise(a, b):
    tiny = sp.Rational(1, 10**60)
    assert [compare(a, b + step) for step in (-tiny, 0, tiny)] == [1, 0, -1]


def test_rounding_survives_cancellation():
    value = sp.sqrt(10**40 + 1) - 10**20
    assert rounded(exact(value)) == pytest.approx(0.5e-20, rel=1e-15)
    assert to_sympy(exact(value)) == value
    assert sign(exact(sp.pi) - exact(Fraction(355, 113))) == -1
    assert is_dyadic(exact(sp.sqrt(3 + 2 * r2) - r2))
    assert not is_dyadic(exact(r2))


numbers = st.one_of(
    st.integers(-3, 3),
    st.fractions(-3, 3, max_denominator=7),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from([0.1, 0.2, 0.3, 2**53 + 1, 1e-170, 1e160]),
)
operations = st.sampled_from([operator.add, operator.sub, operator.mul])


@given(st.lists(st.tuples(numbers, numbers, numbers), min_size=1), operations, operations)
def test_signs_ranks_and_enclosures_are_right(rows, inner, outer):
    def formula(a, b, c):
        return outer(inner(a, b), c) / (c * c + 1)

    found = formula(*map(Reals.of, zip(*rows, strict=True)))
    truth = [formula(*map(Fraction, row)) for row in rows]
    assert found.sign().tolist() == [(x > 0) - (x < 0) for x in truth]
    assert found.ranks().tolist() == [sorted(set(truth)).index(x) for x in truth]
    lower, upper = (end.tolist() for end in found.enclosure())
    assert all(lo <= x <= hi for lo, x, hi in zip(lower, truth, upper, strict=True))


@pytest.mark.parametrize("n, d", [(1, 1), (2, 2), (64, 1), (65, 2), (200, 3), (40, 70)])
def test_the_box_tree_finds_exactly_the_pairs_that_meet(n, d):
    rng = np.random.default_rng(n)
    lo = rng.integers(0, 12, (n, d))
    hi = lo + rng.integers(0, 4, (n, d)) + 9 * (d > 9)
    boxes, labels = np.hstack([lo, hi]).astype(float), rng.integers(0, 3, n)
    meet = ((lo <= hi[:, None]) & (hi >= lo[:, None])).all(axis=2)
    assert (
        sorted(np.column_stack(BoxTree(boxes).query(boxes)).tolist()) == np.argwhere(meet).tolist()
    )
    pairs = np.sort(np.column_stack(BoxTree(boxes, labels).pairs()), axis=1).tolist()
    assert sorted(pairs) == np.argwhere(np.triu(meet & (labels != labels[:, None]))).tolist()
