"""Each kind of public call on a small input, a large one, and one of a tenth that size."""

import io
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from operator import attrgetter, methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import fastcluster
import numpy as np
import sympy as sp
from matplotlib.figure import Figure
from scipy import ndimage
from sklearn.datasets import load_iris, load_wine

import measureclust as mc

from .harness import Run, measure, remark, report

x, y = sp.symbols("x y")


class Case(NamedTuple):
    """``call(prepare(n))`` is timed without the preparation, on a fresh input each time."""

    name: str
    unit: str
    small: int
    large: int
    prepare: Callable[[int], Any]
    call: Callable[[Any], Any]


def cloud(n: int, d: int = 3) -> np.ndarray:
    """Seven heavy-tailed groups of unequal size and width."""
    rng = np.random.default_rng(5)
    group = rng.choice(7, n, p=np.arange(1, 8) / 28)
    return rng.normal(0, 9, (7, d))[group] + rng.standard_t(4, (n, d)) * (0.3 + group[:, None] / 5)


def image(n: int) -> np.ndarray:
    """Photon counts of a blurred, log-normal sky."""
    rng, side = np.random.default_rng(5), round(n**0.5)
    return rng.poisson(20 * np.exp(8 * ndimage.gaussian_filter(rng.normal(size=(side, side)), 3)))


def mixture(m: int, d: int = 2) -> mc.GaussianMixture:
    rng = np.random.default_rng(5)
    shapes = rng.normal(0, 0.5, (m, d, d))
    covariances = shapes @ shapes.transpose(0, 2, 1) + 0.2 * np.eye(d)
    return mc.GaussianMixture(
        rng.uniform(1, 3, m), rng.random((m, d)) * 3 * m ** (1 / d), covariances
    )


def ripples(n: int) -> mc.Density:
    return mc.Density(sp.exp(-x / n) * (3 + sp.cos(6 * x) + sp.sin(x)), (x, 0, n))


def dunes(n: int) -> mc.Density:
    return mc.Density(3 + sp.sin(6 * x) * sp.cos(3 * y) + x / n, (x, 0, n / 2), (y, 0, 2))


def discs(n: int) -> list[mc.Ball]:
    rng = np.random.default_rng(5)
    return list(map(mc.Ball, (rng.random((n, 2)) * 2 * n**0.5).tolist(), rng.uniform(0.2, 1, n)))


def thirds(n: int) -> dict[mc.Interval, int]:
    """The first intervals of Cantor's construction, each with the weight 1."""
    ends = [(Fraction(0), Fraction(1))]
    for parent in range(n // 2):
        lo, hi = ends[parent]
        ends += [(lo, (2 * lo + hi) / 3), ((lo + 2 * hi) / 3, hi)]
    return {mc.Interval(lo, hi): 1 for lo, hi in ends}


def simple(n: int) -> mc.SimpleMeasure:
    return mc.SimpleMeasure(mc.Intervals(), thirds(n))


def grid_forest(n: int) -> mc.ClusterForest:
    return mc.cluster(mc.Grid(image(n)))


def hierarchy(n: int) -> mc.Hierarchy:
    return mc.ward(cloud(n))


def with_tree(n: int) -> tuple[np.ndarray, mc.Hierarchy]:
    return cloud(n), hierarchy(n)


def with_points(P: mc.Measure, n: int) -> tuple[mc.ClusterForest, np.ndarray]:
    return mc.cluster(P), P.sample(n, rng=5)


def trial(n: int) -> tuple[mc.ClusterForest, np.ndarray, mc.Hierarchy]:
    truth, X = with_points(mixture(8), n)
    return truth, X, mc.ward(X)


def render(result: Any, **options: Any) -> None:
    figure = Figure()
    result.plot(figure.subplots(), **options)
    figure.savefig(io.BytesIO(), format="png")


def measures() -> Iterator[Case]:
    yield Case("`cluster`, formula on the line", "periods", 2, 300, ripples, mc.cluster)
    yield Case("`cluster`, formula in the plane", "hills", 2, 60, dunes, mc.cluster)
    on_line = partial(mixture, d=1)
    yield Case("`cluster`, mixture on the line", "components", 3, 1000, on_line, mc.cluster)
    yield Case("`cluster`, mixture in the plane", "components", 3, 100, mixture, mc.cluster)
    cells = "cells", 400, 4_000_000
    yield Case("`cluster`, image", *cells, image, lambda a: mc.cluster(mc.Grid(a)))
    yield Case("`cluster`, image, tau = 3", *cells, image, lambda a: mc.cluster(mc.Grid(a), tau=3))
    sets = "sets", 10, 10_000
    yield Case("`union`, discs", *sets, discs, lambda A: mc.union(A).volume)
    yield Case("`cluster`, discs", *sets, discs, lambda A: mc.cluster(sum(map(mc.Indicator, A))))
    yield Case("`SimpleMeasure`", *sets, thirds, partial(mc.SimpleMeasure, mc.Intervals()))
    yield Case("`cluster`, simple measure", *sets, simple, mc.cluster)
    yield Case("`structure`", *sets, lambda n: simple(n).forest, mc.structure)
    camel = mc.catalog.camel
    yield Case("`approximate`", "levels", 4, 300, int, lambda n: mc.approximate(camel(), n))
    steps = "levels", 4, 100, lambda n: (mc.approximate(camel(), n), camel())
    yield Case("`is_adapted`", *steps, lambda pair: mc.is_adapted(*pair))
    kinds = {
        "formula on the line": lambda: ripples(7),
        "formula in the plane": lambda: dunes(4),
        "mixture": lambda: mixture(8),
        "image": lambda: mc.Grid(image(250_000)),
        "discs": lambda: sum(map(mc.Indicator, discs(30))),
    }
    points = "points", 100, 1_000_000
    for kind, make in kinds.items():
        drawn = partial(lambda make, n: (make(), n), make)
        located = partial(lambda make, n: with_points(make(), n), make)
        yield Case(f"`sample`, {kind}", *points, drawn, lambda a: a[0].sample(a[1], rng=0))
        yield Case(f"`locate`, {kind}", *points, located, lambda a: a[0].locate(a[1]))


def point_sets() -> Iterator[Case]:
    rows, few = ("points", 150, 500_000), ("points", 20, 300)
    yield Case("`ward`", *rows, cloud, mc.ward)
    yield Case("`estimate`", *rows, cloud, mc.estimate)
    yield Case("`farthest_first`", *rows, cloud, mc.farthest_first)
    yield Case("`certify`", *rows, with_tree, lambda a: mc.certify(a[0], a[1].cut(7)))
    yield Case("`judge`", "points", 150, 20_000, with_tree, lambda a: mc.judge(*a, "diameter"))
    yield Case("`compare`", *rows, trial, lambda a: mc.compare(*a))
    on_line = partial(cloud, d=1)
    yield Case("`ward_ratios`, line", *rows, on_line, lambda X: mc.ward_ratios(X, 10))
    kmeans = partial(mc.optimal_clustering, k=7, objective="kmeans")
    yield Case("`optimal_clustering`, k-means, line", *rows, on_line, kmeans)
    yield Case("`optimal_clustering`, diameter", *few, cloud, partial(kmeans, objective="diameter"))
    yield Case("`nested_hierarchy`", *few, cloud, lambda X: mc.nested_hierarchy(X, "diameter"))


def results(path: Path) -> Iterator[Case]:
    def saved(result: Any) -> Path:
        mc.save(path, result)
        return path

    forests, hierarchies = ("cells", 400, 4_000_000), ("points", 150, 500_000)
    yield Case("forest `prune`", *forests, grid_forest, methodcaller("prune", min_prominence=9))
    yield Case("forest `table`", *forests, grid_forest, methodcaller("table"))
    yield Case("forest `leaves`", *forests, grid_forest, attrgetter("leaves"))
    yield Case("forest `plot(tree=True)`", *forests, grid_forest, partial(render, tree=True))
    for method in ("cut", "centers", "lower_bound"):
        yield Case(f"hierarchy `{method}`", *hierarchies, hierarchy, methodcaller(method, 7))
    yield Case("hierarchy `suggest_k`", *hierarchies, hierarchy, methodcaller("suggest_k"))
    for kind, sizes, make in (
        ("forest", forests, grid_forest),
        ("hierarchy", hierarchies, hierarchy),
    ):
        yield Case(f"{kind} `repr`", *sizes, make, repr)
        yield Case(f"{kind} `plot`", *sizes, make, render)
        yield Case(f"{kind} `to_newick`", *sizes, make, methodcaller("to_newick"))
        yield Case(f"{kind} `to_networkx`", *sizes, make, methodcaller("to_networkx"))
        yield Case(f"{kind} `save`", *sizes, make, saved)
        yield Case(f"{kind} `load`", *sizes, lambda n, make=make: saved(make(n)), mc.load)


def best(case: Case, n: int, repeats: int) -> Run:
    runs = (measure(partial(case.call, case.prepare(n)), seconds=0) for _ in range(repeats))
    return min(runs, key=attrgetter("seconds"))


def time_case(case: Case) -> None:
    small, tenth = best(case, case.small, 2), best(case, case.large // 10, 2)
    large = best(case, case.large, 1)
    growth = f"{large.seconds / tenth.seconds:.1f} times a tenth"
    text = f"{growth}; {small.seconds:.2g} s at {case.small:,}"
    remark(f"{case.name}, {case.large:,} {case.unit}", large, text)


def small_tables() -> None:
    """Here the fixed cost of a call shows."""
    shapes = (50, 2), (200, 4), (200, 20), (500, 2), (500, 10), (1000, 2), (1000, 10)
    tables = [("iris", load_iris().data), ("wine", load_wine().data)]
    for name, X in [*tables, *(("groups", cloud(*shape)) for shape in shapes)]:
        ours, peers = (
            measure(partial(mc.ward, X)),
            (fastcluster.linkage, fastcluster.linkage_vector),
        )
        runs = (measure(partial(peer, X, "ward")) for peer in peers)
        theirs = min(runs, key=attrgetter("seconds"))
        assert np.allclose(ours.result.heights, theirs.result[:, 2])
        case = f"`ward`, {name}, {len(X):,} × {X.shape[1]}"
        report(case, ours, "fastcluster", theirs, "same heights")


def run(data: Path | None) -> None:
    small_tables()
    with TemporaryDirectory() as folder:
        for case in (*measures(), *point_sets(), *results(Path(folder, "result"))):
            time_case(case)
