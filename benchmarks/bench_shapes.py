"""Unions of polygons against shapely's ``unary_union``, and the growth of the time with size."""

import functools
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely

import measureclust as mc

from .harness import measure, remark, report

COUNT = 20_000


def scattered(n: int, depth: float, corners: int = 4, lattice: bool = False) -> Any:
    """Rings of regular polygons, turned at random, that cover each point ``depth`` times."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 7, (n, 1)) + np.arange(corners) * 2 * np.pi / corners
    centers = rng.uniform(0, np.sqrt(n * 2 / depth), (n, 1, 2))
    rings = centers + np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return np.round(100 * rings).astype(int) if lattice else rings


def squares(n: int, share: float) -> Any:
    """Rings of unit squares that fill a share of a lattice."""
    side = int(np.sqrt(n / share)) + 1
    places = np.divmod(np.random.default_rng(0).permutation(side**2)[:n], side)
    return np.column_stack(places)[:, None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


UNIONS: dict[str, Callable[[int], Any]] = {
    "squares, mostly apart": lambda n: scattered(n, 0.05),
    "squares, overlapping": lambda n: scattered(n, 1),
    "squares, 4 deep": lambda n: scattered(n, 4),
    "squares, 20 deep": lambda n: scattered(n, 20),
    "16-gons, overlapping": lambda n: scattered(n, 1, 16),
    "64-gons, a little overlapping": lambda n: scattered(n, 0.3, 64),
    "triangles with integer corners": lambda n: scattered(n, 1, 3, lattice=True),
    "touching lattice squares": lambda n: squares(n, 0.4),
}


def against_shapely(name: str, n: int = COUNT) -> None:
    rings = UNIONS[name](n)
    sets, shapes = [mc.Polygon(ring) for ring in rings], shapely.polygons(rings.astype(float))
    ours = measure(lambda: mc.cluster(mc.Indicator(mc.union(sets))))
    theirs = measure(lambda: shapely.unary_union(shapes))
    assert np.isclose(ours.result.floats("mass").sum(), theirs.result.area, rtol=1e-9)
    report(f"union of {n:,} {name}", ours, "shapely.unary_union", theirs, "same area")
    whole = measure(lambda: mc.cluster(mc.Indicator(mc.union(shapes))))
    assert len(whole.result) == len(ours.result)
    report("the same from shapely geometries", whole, "shapely.unary_union", theirs, "same area")


def one_by_one(n: int) -> Any:
    sets = map(mc.Polygon, scattered(n, 1))
    return mc.cluster(mc.Indicator(functools.reduce(operator.or_, sets)))


GROWTH: dict[str, tuple[int, Callable[[int], Any]]] = {
    "polygons, united one by one": (COUNT, one_by_one),
    "polygons, added one by one": (
        COUNT,
        lambda n: mc.cluster(sum(mc.Indicator(mc.Polygon(ring)) for ring in scattered(n, 1))),
    ),
    "polygons, with tau": (
        COUNT,
        lambda n: mc.cluster(mc.Indicator(mc.union(map(mc.Polygon, scattered(n, 0.2)))), tau=2),
    ),
    "discs": (
        COUNT,
        lambda n: mc.cluster(sum(mc.Indicator(mc.Ball(r[0], 1)) for r in scattered(n, 0.5))),
    ),
    "nested discs": (
        COUNT,
        lambda n: mc.cluster(sum(mc.Indicator(mc.Ball((k / 3, 0), k + 1)) for k in range(n))),
    ),
    "nested intervals": (
        100_000,
        lambda n: mc.cluster(sum(mc.Indicator(mc.Interval(-k, k)) for k in range(1, n + 1))),
    ),
}


def growth(name: str) -> None:
    n, call = GROWTH[name]
    small, large = measure(lambda: call(n // 10)), measure(lambda: call(n))
    ratio = large.seconds / small.seconds
    remark(f"{n:,} {name}", large, f"{ratio:.1f}× the time for {n // 10:,}, building included")


def run(data: Path | None) -> None:
    for _, call in GROWTH.values():
        call(1000)
    mc.cluster(mc.Indicator(mc.union(map(mc.Polygon, scattered(400, 20)))))
    for name in UNIONS:
        against_shapely(name)
    for name in GROWTH:
        growth(name)
    centres = np.random.default_rng(0).random((400, 3))
    balls = measure(lambda: mc.cluster(sum(mc.Indicator(mc.Ball(c, 0.08)) for c in centres)))
    remark("400 balls of radius 0.08 in the unit cube", balls, f"{len(balls.result.leaves)} leaves")
