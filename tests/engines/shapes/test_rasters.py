"""Random shapes on a lattice, where nearly every contact is degenerate, against rasters."""

import itertools
import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import shapely

import measureclust as mc
from tests.engines.shapes.oracle import computed_forest, raster_forest

SIDE = 6
SEEDS = range(12)
FAMILIES = [
    mc.ConvexSets(),
    mc.Balls(1),
    mc.Balls(2),
    mc.Balls(3),
    mc.Balls(math.inf),
    mc.DyadicBoxes(),
]


@cache
def triangles():
    """Each unit square as four triangles: their centres, distances, and fans around corners."""
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.array(
        [
            np.array([square[k - 1], square[k], (0.5, 0.5)]) + (x, y)  # noqa: RUF005
            for x, y, k in itertools.product(range(SIDE), range(SIDE), range(4))
        ]
    )
    centers, shapes = corners.mean(axis=1), shapely.polygons(corners)
    fans = {}
    for vertex in np.unique(corners.reshape(-1, 2), axis=0):
        angles = (np.arange(8) + 0.5) * np.pi / 4
        probes = shapely.points(vertex + 0.1 * np.column_stack([np.cos(angles), np.sin(angles)]))
        fan = np.full(8, -1)
        eighth, triangle = shapely.STRtree(shapes).query(probes, "within")
        fan[eighth] = triangle
        fans[tuple(vertex)] = fan
    return centers, shapely.distance(shapes, shapes[:, None]), fans


def plane_adjacency(family, tau, scale):
    _, distances, fans = triangles()
    if tau or family == mc.ConvexSets():
        return lambda inside: distances < (tau or 0.1) - 1e-9
    # The eighths of a turn around a vertex that one block covers.
    if family == mc.Balls(1):
        blocks = [(k, (k + 1) % 8) for k in (1, 3, 5, 7)]
    elif family in (mc.Balls(math.inf), mc.DyadicBoxes()):
        blocks = [(k, k + 1) for k in (0, 2, 4, 6)]
    else:
        blocks = [tuple((k + np.arange(4)) % 8) for k in range(8)]

    def joined(inside):
        adjacent, inside = np.zeros(distances.shape, bool), np.append(inside, False)
        for vertex, fan in fans.items():
            both = inside[fan] & inside[np.roll(fan, 1)]
            adjacent[fan[both], np.roll(fan, 1)[both]] = True
            dyadic = all((Fraction(x) * scale).denominator % 3 for x in vertex)
            if dyadic or family != mc.DyadicBoxes():
                fitting = [fan[block[0]] for block in blocks if inside[fan[list(block)]].all()]
                adjacent[np.ix_(fitting, fitting)] = True
        return adjacent

    return joined


def lattice_rings(rng):
    (x, y), size, kind = rng.integers(0, SIDE, 2), rng.integers(1, 3), rng.integers(5)
    if kind == 0:
        rings = [[(x, y), (x + size, y), (x + size, y + 1), (x, y + 1)]]
    elif kind == 1:
        rings = [[(x - 1, y), (x, y - 1), (x + 1, y), (x, y + 1)]]
    elif kind == 2:
        rings = [[(x, y), (x + size * rng.choice([-1, 1]), y), (x, y + size * rng.choice([-1, 1]))]]
    elif kind == 3:
        rings = [[(x, y), (x + 1, y), (x + 1, y + size), (x, y + size)]]
    else:
        hole = [(x + 1, y), (x + 2, y + 1), (x + 1, y + 1)]
        rings = [[(x, y), (x + 3, y), (x + 3, y + 2), (x, y + 2)], hole]
    return rings if np.min(rings[0]) >= 0 and np.max(rings[0]) <= SIDE else lattice_rings(rng)


@pytest.mark.parametrize("seed", SEEDS)
def test_polygons(seed):
    rng, centers = np.random.default_rng(seed), triangles()[0]
    scale = Fraction(1, 3) if seed % 2 else 1
    levels, terms = np.zeros(len(centers), int), []
    for weight in rng.integers(1, 3, rng.integers(1, 7)):
        shapes = [lattice_rings(rng) for _ in range(rng.integers(1, 6))]
        covered = [shapely.contains_xy(shapely.Polygon(s[0], s[1:]), centers) for s in shapes]
        levels += weight * np.any(covered, axis=0)
        scaled = [[np.array(ring, object) * scale for ring in rings] for rings in shapes]
        terms.append(weight * mc.Indicator(mc.union(mc.Polygon(s[0], s[1:]) for s in scaled)))
    P, volumes = sum(terms), [Fraction(1, 4) * scale**2] * len(centers)
    assert P.density(centers * float(scale)).tolist() == levels.tolist()
    for family, tau in [
        *((f, None) for f in FAMILIES),
        (mc.Balls(2), 1),
        (mc.Balls(1), Fraction(3, 2)),
    ]:
        forest = mc.cluster(P, family, tau=tau and tau * scale)
        expected = raster_forest(levels, volumes, plane_adjacency(family, tau, scale))
        assert computed_forest(forest, centers * float(scale)) == expected, (family, tau)
    assert sum(root.mass for root in forest.roots) == P.mass
    for cluster in forest:
        assert np.isclose(cluster.region.to_shapely().area, float(cluster.region.volume))


@pytest.mark.parametrize("d, side", [(1, 40), (3, 6), (4, 4)])
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_boxes(seed, d, side):
    rng = np.random.default_rng(seed)
    cells = np.indices([side] * d).reshape(d, -1).T
    levels, terms = np.zeros(len(cells), int), []
    for weight in rng.integers(1, 3, rng.integers(1, 7)):
        lo = rng.integers(0, side, (rng.integers(1, 5), 1, d))
        hi = np.minimum(lo + rng.integers(1, 4, lo.shape), side)
        levels += weight * ((cells >= lo) & (cells < hi)).all(axis=2).any(axis=0)
        terms.append(weight * mc.Indicator(mc.union(map(mc.Box, lo[:, 0], hi[:, 0]))))
    steps = np.abs(cells - cells[:, None])
    squares = (np.maximum(steps - 1, 0) ** 2).sum(axis=2)
    for family, tau, adjacent in [
        (mc.ConvexSets(), None, squares == 0),
        (mc.DyadicBoxes(), None, squares == 0),
        (mc.Balls(2), None, steps.sum(axis=2) == 1),
        (mc.Balls(2), 1, squares < 1),
        (mc.Balls(2), 2, squares < 4),
    ]:
        expected = raster_forest(levels, [1] * len(cells), lambda _, adjacent=adjacent: adjacent)
        assert computed_forest(mc.cluster(sum(terms), family, tau=tau), cells + 0.5) == expected
