"""Discs among polygons: against shapely in general position, and against themselves on lattices."""

import contextlib
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import shapely

import measureclust as mc
from measureclust.sets.overlays.base import Blocks
from measureclust.sets.overlays.bodies import BodyOverlay
from measureclust.sets.overlays.passes import labelled

SEEDS = range(8)


def births_and_masses(forest):
    return np.array(sorted(zip(forest.floats("birth"), forest.floats("mass"), strict=True)))


def by_shapely(shapes, weights, tau):
    """The births and masses, from shapely's faces and their distances."""
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(shapely.boundary(shapes))]))
    levels = shapely.contains(shapes, shapely.point_on_surface(faces)[:, None]) @ weights
    near = shapely.STRtree(faces).query(faces, "dwithin", tau or 1e-12)
    found, before, floor = [], None, 0
    for level in np.unique(levels[levels > 0]):
        label = labelled(len(faces), *near[:, (levels[near] >= level).all(axis=0)])
        parts = [np.flatnonzero(label == own) for own in set(label[levels >= level])]
        for part in parts:
            if before is None or sum(before[p[0]] == before[part[0]] for p in parts) > 1:
                found.append((floor, shapely.area(faces[part]) @ levels[part]))
        before, floor = label, level
    return np.array(sorted(found))


@pytest.mark.parametrize("tau", [None, 0.5])
@pytest.mark.parametrize("seed", SEEDS)
def test_general_position(seed, tau):
    rng = np.random.default_rng(seed)
    sets = [mc.Ball(rng.uniform(0, 7, 2), rng.uniform(0.3, 2)) for _ in range(7)]
    sets += [mc.Polygon(rng.uniform(0, 7, 2) + rng.uniform(-2, 2, (3, 2))) for _ in range(5)]
    weights = rng.integers(1, 4, len(sets))
    P = sum(weight * mc.Indicator(A) for weight, A in zip(weights, sets, strict=True))
    forest = mc.cluster(P, tau=tau)
    expected = by_shapely([A.to_shapely() for A in sets], weights, tau)
    assert births_and_masses(forest) == pytest.approx(expected, rel=1e-3, abs=2e-3)
    assert sum(root.mass for root in forest.roots) == pytest.approx(P.mass, rel=1e-12)
    points = rng.uniform(-1, 8, (500, 2))
    assert forest.locator.level(points).tolist() == P.density(points).tolist()


def lattice_measure(seed, move):
    rng, terms = np.random.default_rng(seed), []
    for kind in rng.integers(0, 5, 7):
        x, y = rng.integers(0, 6, 2).tolist()
        corners = [(x, y), (x + 2, y), (x + 2, y + 1), (x, y + 1)]
        A = mc.Ball(move(x, y), 1 + kind // 4) if kind else mc.Polygon([move(*c) for c in corners])
        terms.append(rng.integers(1, 3) * mc.Indicator(A))
    return sum(terms)


@pytest.mark.parametrize("seed", SEEDS)
def test_tangent_discs_keep_their_forest_when_rotated(seed):
    c, s = Fraction(3, 5), Fraction(4, 5)
    P = lattice_measure(seed, lambda x, y: (x, y))
    turned = lattice_measure(seed, lambda x, y: (c * x - s * y, s * x + c * y))
    floats = lattice_measure(seed, lambda x, y: (float(-y), float(x)))
    for family, tau in [(mc.Balls(2), None), (mc.ConvexSets(), None), (mc.Balls(2), 1)]:
        forest = mc.cluster(P, family, tau=tau)
        assert forest.accuracy == "exact"
        assert sum(root.mass for root in forest.roots).evalf(30) == pytest.approx(P.mass.evalf(30))
        for copy in (turned, floats):
            found = births_and_masses(mc.cluster(copy, family, tau=tau))
            assert found == pytest.approx(births_and_masses(forest))


def test_the_overlay_for_any_dimension_agrees_with_the_plane():
    compared = 0
    for seed, p in itertools.product(range(12), [1, 1.5, 2, 3, math.inf]):
        places = np.random.default_rng(seed).integers(0, 7, (9, 2)).tolist()
        discs = mc.union(mc.Ball(place, 1) for place in places[:6])
        A = discs | mc.union(mc.Box((x, y), (x + 1, y + 2)) for x, y in places[6:])
        cells = BodyOverlay([(1, A)])
        with contextlib.suppress(mc.Undecided):  # Three boundaries meet in a contact.
            passes = cells.passes(Blocks("balls", p))
            count = labelled(len(cells.rank), passes.first, passes.second).max() + 1
            assert count == len(mc.cluster(mc.Indicator(A), mc.Balls(p))), (seed, p)
            compared += 1
    assert compared > 40
