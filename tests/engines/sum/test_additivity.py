"""Disjoint additivity across the engines, and the one rule for weights that it needs."""

from fractions import Fraction
from itertools import groupby, product

import numpy as np
import pytest
import sympy as sp

import measureclust as mc
from measureclust.engines.sum import terms

x, y = sp.symbols("x y")
TENTHS = [0.1, 0.2, 0.3, 0.4]


def step(a, b):
    return mc.Indicator(mc.Interval(a, b))


def box(a, b, d):
    return mc.Box((a, *[0] * (d - 1)), (b, *[1] * (d - 1))) if d > 1 else mc.Interval(a, b)


def limits(a, b, d):
    return [(x, a, b), (y, 0, 1)][:d]


def cell(a, d):
    return mc.Grid(np.eye(4)[a].reshape(-1, *[1] * (d - 1)))


#: For each kind, the measure with density 1 on the unit cell that starts at a.
CELLS = {
    "shapes": lambda a, d: mc.Indicator(box(a, a + 1, d)),
    "uniform": lambda a, d: mc.Uniform(box(a, a + 1, d)),
    "simple": lambda a, d: mc.SimpleMeasure(None, {box(a, a + 1, d): 1}),
    "formula": lambda a, d: mc.Density(1, *limits(a, a + 1, d)),
    "grid": cell,
}


def staircase(unit, scale=1):
    """Flat at 0.3, and then one step up. In binary, 0.1 + 0.2 would be a second peak."""
    weights = zip([0.3, 0.1, 0.2, 0.3, 0.4], [0, 1, 1, 2, 3], strict=True)
    return scale * sum(weight * unit(a) for weight, a in weights)


@pytest.mark.parametrize("scale", [1, 0.7, 0.123456789, np.e, np.pi, sp.sqrt(2)])
@pytest.mark.parametrize("kind", CELLS)
def test_a_decimal_weight_means_the_same_in_every_engine(kind, scale):
    (root,) = mc.cluster(staircase(lambda a: CELLS[kind](a, 1), scale))
    assert float(root.peak) == pytest.approx(0.4 * float(scale))


@pytest.mark.parametrize("d", [2, 3])
def test_decimal_weights_of_shapes_off_the_line(d):
    P = staircase(lambda a: CELLS["shapes"](a, d))
    for forest in mc.cluster(P), mc.cluster(P / P.mass):
        assert (len(forest), forest.accuracy, type(forest[0].peak)) == (1, "certified", float)


@pytest.mark.parametrize("kind", ["shapes", "simple", "formula", "grid"])
def test_a_float32_weight_is_the_decimal_that_it_prints_as(kind):
    (root,) = mc.cluster(np.float32(0.1) * CELLS[kind](0, 1))
    assert float(root.peak) == 0.1


@pytest.mark.parametrize("seed", range(20))
def test_steps_have_the_leaves_of_their_exact_heights(seed):
    rng = np.random.default_rng(seed)
    heights, P = np.zeros(8, int), 0
    for tenths, a in zip(rng.integers(1, 4, 12).tolist(), rng.integers(0, 7, 12), strict=True):
        heights[a : a + 2] += tenths
        P = P + tenths / 10 * step(a, a + 2)
    runs = [0, *(height for height, _ in groupby(heights.tolist())), 0]
    peaks = [b for a, b, c in zip(runs, runs[1:], runs[2:], strict=False) if a < b > c]
    assert sorted(leaf.peak for leaf in mc.cluster(P).leaves) == [p / 10 for p in sorted(peaks)]


def random_measure(kind, d, at, rng):
    """A measure on [at, at + 4] x [0, 1] with ties that floats would break."""
    w = rng.choice(TENTHS, 3).tolist()
    middle = (0.5,) * (d - 1)
    if kind == "shapes":
        # The gap is 0.2 as typed, and less or more in binary.
        ends = [(0, 1), (1, 2), (1, 2), (2, 3.1), (3.3, 4)]
        weights = [w[0] + w[1], w[0], w[1], round(w[0] + w[1], 1), w[2]]
        sets = (box(at + a, at + b, d) for a, b in ends)
        return sum(weight * mc.Indicator(A) for weight, A in zip(weights, sets, strict=True))
    if kind == "simple":
        sets = box(at, at + 4, d), box(at, at + 1, d), box(at + 2, at + 3, d)
        return mc.SimpleMeasure(None, dict(zip(sets, w, strict=True)))
    if kind == "grid":
        values = np.array([w[0], 0.3, 0.1 + 0.2, 0.3, w[1], 0, 0, w[2]]).reshape(-1, *[1] * (d - 1))
        return w[2] * mc.Grid(values, spacing=0.1, origin=(at, 0)[:d])
    if kind == "formula":
        return mc.Density(w[0] + w[1] * (x - at - 1.5) ** 2 + (d - 1) * y, *limits(at, at + 4, d))
    if kind == "function":
        return mc.Density.from_function(
            lambda p: w[0] + w[1] * (p[:, 0] - at - 1.5) ** 2 + p[:, 1:].sum(axis=1),
            [(at, at + 4), (0, 1)][:d],
        )
    if kind == "atoms":
        return sum(weight * mc.Dirac((at + a, *middle)) for a, weight in enumerate(w))
    return mc.Density(w[0] + w[1] * x**2, on=mc.Curve((at + 2 + x, x / 2), (x, -1, 1)))


def rows(forest):
    """Each cluster by its own levels and mass, and its parent's mass."""
    facts = [forest.floats(name) for name in ("birth", "peak", "mass")]
    return np.column_stack([*facts, np.append(facts[2], 0)[forest.parents]])


def in_order(table):
    return table[np.lexsort(table.round(5).T)]


KINDS = ["shapes", "simple", "grid", "formula", "function", "atoms", "curve"]


@pytest.mark.parametrize(("d", "tau"), [(1, None), (1, 0.2), (2, None)])
def test_a_distant_measure_changes_nothing_nearby(d, tau):
    """A mixture is positive everywhere, so nothing is distant from it."""
    rng = np.random.default_rng(d)
    kinds = KINDS[: 5 + d]
    near, far = ([random_measure(kind, d, at, rng) for kind in kinds] for at in (0, 100_000))
    alone = {id(P): mc.cluster(P, tau=tau) for P in near + far}
    points = rng.random((50, d)) * (4, 1)[:d]
    for (kind, P), (other, Q) in product(*(zip(kinds, own, strict=True) for own in (near, far))):
        forest, own = mc.cluster(P + Q, tau=tau), alone[id(P)]
        expected = in_order(np.vstack([rows(own), rows(alone[id(Q)])]))
        assert in_order(rows(forest)) == pytest.approx(expected, rel=1e-7), (kind, other)
        masses = [np.append(one.floats("mass"), 0)[one.locate(points)] for one in (forest, own)]
        assert masses[0] == pytest.approx(masses[1], rel=1e-7), (kind, other)


def test_a_distant_formula_leaves_shapes_their_exact_contacts():
    squares = mc.Indicator(mc.Box((0, 0), (1, 1)) | mc.Box((1, 1), (2, 2)))
    bent = mc.Indicator(mc.Polygon([(3, 0), (5, 0), (5, 2), (4, 0.5), (3, 2)]))
    forest = mc.cluster(squares + bent + mc.Density(y, (x, 9, 11), (y, 0, 2)), mc.Balls(2))
    assert forest.table()["volume"].tolist() == pytest.approx([1, 1, 2.5, 4])


def test_a_tall_formula_does_not_swallow_a_distant_one(tmp_path):
    low = mc.Density(2 + x * y, (x, -1, 1), (y, -1, 1))
    forest = mc.cluster(low + 1e15 * mc.Density(x + y, (x, 5, 6), (y, 0, 1)))
    mc.save(tmp_path / "a.mcz", forest)
    for one in forest, mc.load(tmp_path / "a.mcz"):
        assert one.locate([(-0.5, -0.5), (0.5, 0.5), (0.5, -0.5), (5.5, 0.5)]).tolist() == [
            1,
            2,
            0,
            3,
        ]


def test_scaled_weights_are_saved_unrounded(tmp_path):
    mc.save(tmp_path / "a.mcz", mc.cluster(staircase(lambda a: step(a, a + 1), np.e)))
    assert mc.load(tmp_path / "a.mcz")[0].region == mc.Interval(0, 4)


@pytest.mark.parametrize("most", [3, 4])
def test_the_size_of_a_grid_in_a_sum_decides_only_a_refusal(most, monkeypatch):
    monkeypatch.setattr(terms, "_MOST_CELLS", most)
    grid = mc.Grid([3, 1, 2, 0])
    assert mc.cluster(grid + step(9, 10)).floats("mass").tolist() == [6, 3, 2, 1]
    if most < 4:
        with pytest.raises(mc.Undecided, match="Grid"):
            mc.cluster(grid + Fraction(3, 2) * step(1, 2))
    else:
        assert mc.cluster(grid + Fraction(3, 2) * step(1, 2)).floats("mass").tolist() == [7.5]


def test_a_distant_term_hides_no_mass():
    near = mc.Density.from_function(lambda p: 6 * p[:, 0] * (1 - p[:, 0]), [(0, 1)])
    P = near + 3 * mc.Density(1, (x, 10**7, 10**7 + 1))
    assert P.mass == pytest.approx(4)
    assert np.mean(P.sample(4000, rng=0) < 1) == pytest.approx(0.25, abs=0.03)
    bessel = mc.Density(sp.besselk(1, x), (x, 1, 2), (y, 0, 1))
    Q = bessel + mc.Density(1, (x, 10**5, 10**5 + 1), (y, 0, 1))
    assert Q.mass == pytest.approx(float(1 + sp.besselk(0, 1) - sp.besselk(0, 2)))
