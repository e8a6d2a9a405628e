"""A measure is what its arrays held when it was made."""

import numpy as np
import pytest
import sympy as sp
from scipy.stats import gaussian_kde

import measureclust as mc

t = sp.Symbol("t")
ROWS = [[1.0, 1.5], [4.0, 2.0], [2.0, 5.0]]


def from_kde(a):
    kde = gaussian_kde(a.T, bw_method=0.3)
    kde.dataset = a.T
    return mc.GaussianMixture.from_kde(kde)


#: Each takes views of one array, also where it needs a single number.
MEASURES = {
    "mixture": lambda a: mc.GaussianMixture(a[:, 0], a, [np.eye(2)] * 3),
    "mixture on a line": lambda a: mc.GaussianMixture(a[0], a[1], a[2]),
    "kernel estimate": from_kde,
    "function": lambda a: mc.Density.from_function(lambda p: p[:, 0], a[:1]),
    "formula": lambda a: mc.Density(a[0, 0, ...], (t, a[0, 1, ...], a[1, 0, ...])),
    "curve": lambda a: mc.Uniform(mc.Curve((t, a[0, 0, ...]), (t, 0, a[1, 0, ...]))),
    "atoms": lambda a: mc.Dirac(a[0]) * a[2, 0, ...] + mc.Dirac(a[1]) / a[2, 1, ...],
    "ball": lambda a: mc.Uniform(mc.Ball(a[0], a[1, 0, ...])),
    "box": lambda a: mc.Indicator(mc.Box(a[0], a[1])) * a[2, 0, ...],
    "polygon": lambda a: mc.Indicator(mc.Polygon(a)),
    "simple": lambda a: mc.SimpleMeasure(None, [(mc.Box(a[0], a[1]), a[2, 0, ...])]),
}


def answers(P):
    forest = mc.cluster(P)
    return float(P.mass), P.sample(5, rng=0), forest.floats("peak"), forest.floats("mass")


@pytest.mark.parametrize("name", MEASURES)
def test_a_later_change_of_the_arrays_changes_nothing(name):
    array = np.array(ROWS)
    P = MEASURES[name](array)
    array *= 3
    np.testing.assert_equal(answers(P), answers(MEASURES[name](np.array(ROWS))))


def test_a_later_change_of_a_collection_changes_nothing():
    sets = [mc.Interval(0, 1), mc.Interval(2, 3)]
    weights, family = dict.fromkeys(sets, 1), mc.FiniteFamily(sets)
    Q = mc.SimpleMeasure(family, weights)
    sets.clear(), weights.clear(), Q.weights.clear()
    assert (Q.mass, len(mc.cluster(Q)), len(family.sets)) == (2, 2, 2)
