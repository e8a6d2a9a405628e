from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import measureclust as mc
from measureclust import Ball, Interval
from measureclust.axioms import nesting

ROOT, CHAIN, LEFT, RIGHT, FAR = (
    Interval(*ends) for ends in [(0, 9), (1, 8), (1, 2), (4, 6), (10, 11)]
)
SETS = [RIGHT, FAR, ROOT, LEFT, CHAIN]


def test_definitions_4_and_5():
    F = mc.forest_of(SETS)
    assert set(F.edges) == {(ROOT, CHAIN), (CHAIN, LEFT), (CHAIN, RIGHT)}
    assert set(mc.structure(F).edges) == {(ROOT, LEFT), (ROOT, RIGHT)}
    assert set(mc.roots(F)) == {ROOT, FAR} and set(mc.leaves(F)) == {LEFT, RIGHT, FAR}
    assert [mc.siblings(F, A) for A in (ROOT, CHAIN, LEFT)] == [[FAR], [], [RIGHT]]
    assert mc.ground(F) == ROOT | FAR
    assert nx.utils.graphs_equal(mc.structure(mc.structure(F)), mc.structure(F))


def test_relating_map():
    small, large = [CHAIN, LEFT, Interval(4, 5)], [ROOT, LEFT, RIGHT]
    assert mc.relating_map(small, large) == dict(zip(small, large, strict=True))
    assert mc.relating_map(large, small) is None
    assert mc.relating_map([LEFT, RIGHT], [ROOT, FAR]) is None
    assert mc.relating_map([LEFT, RIGHT], [ROOT, LEFT]) is None
    assert mc.is_isomonotone([small, [*large, CHAIN]]) and not mc.is_isomonotone([large, small])


def test_equality_up_to_null_sets():
    P = mc.Indicator(Interval(0, 1) | Interval(8, 9))
    F, G = [Interval(0, 5), Interval(8, 9)], [Interval(0, 1, False), Interval(2, 9)]
    assert mc.forests_equal(F, G, P) and not mc.forests_equal(F, G)
    assert not mc.forests_equal(F, G, P + mc.Dirac(0))
    assert mc.forests_equal(F, G, P + mc.Dirac(0), tolerance=1)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12)), min_size=1, max_size=6))
def test_any_intervals_against_the_definition(pairs):
    ends = {(lo, lo + length) for lo, length in pairs}
    crossing = any(a < c <= b < d for a, b in ends for c, d in ends)
    sets = [Interval(lo, lo + length) for lo, length in pairs]
    if crossing:
        with pytest.raises(mc.InvalidInput, match="neither nested nor separated") as error:
            mc.forest_of(sets)
        (a, b), (c, d) = sorted(A.bounds for A in error.value.witness)
        assert a < c <= b < d
    else:
        closure = nx.transitive_closure(mc.forest_of(sets))
        expected = {(A, B) for A in ends for B in ends if A != B and A[0] <= B[0] <= B[1] <= A[1]}
        assert {(A.bounds, B.bounds) for A, B in closure.edges} == expected


def test_nesting_that_floats_cannot_see():
    sets = [Interval(1 - Fraction(k, 10**30), 2) for k in (3, 1, 4, 2, 0)]
    chain = nx.topological_sort(mc.forest_of(sets))
    assert list(chain) == sorted(sets, key=lambda A: A.lo)


def test_deep_discs_are_nested_with_few_tests(monkeypatch):
    """Each small disc lies in the bounding boxes of many large ones that do not hold it."""
    n, calls, real = 300, [], nesting.is_subset
    monkeypatch.setattr(nesting, "is_subset", lambda A, B: calls.append(1) or real(A, B))
    rings = [Ball((0, 0), 10 * k) for k in range(1, n + 1)]
    beads = [Ball((6 * k - 3, 8 * k - 4), 1) for k in range(1, n + 1)]
    order = np.random.default_rng(0).permutation(2 * n)
    F = mc.forest_of([(rings + beads)[i] for i in order])
    assert set(F.edges) == {*zip(rings[1:], rings, strict=False), *zip(rings, beads, strict=True)}
    assert len(calls) < 3 * n
