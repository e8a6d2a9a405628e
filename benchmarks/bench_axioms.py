"""Simple measures on many sets: ten times the sets may cost at most 15 times the time."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import measureclust as mc

from .harness import measure, remark

#: Some sets, and the number of their clusters.
Case = tuple[Sequence[mc.Set], int]

_HEXAGON = np.exp(1j * (np.arange(6) * np.pi / 3 + 0.1)).view(float).reshape(6, 2)


def _chain(n: int) -> Case:
    return [mc.Interval(-k, k) for k in range(1, n + 1)], 1


def _comb(n: int) -> Case:
    spine = [mc.Interval(0.0, 3.0 * k + 2) for k in range(n // 2)]
    return spine + [mc.Interval(3.0 * k + 1, 3.0 * k + 2) for k in range(1, n // 2)], n - 1


def _islands(n: int) -> Case:
    centres = 3 * np.column_stack(np.divmod(np.arange(n // 2), int(n**0.5)))
    return [mc.Polygon(c + r * _HEXAGON) for c in centres for r in (1, 0.5)], n // 2


def _terraces(n: int) -> Case:
    rings = [mc.Polygon(10 * k * _HEXAGON) for k in range(1, n // 2 + 1)]
    beads = [mc.Polygon((10 * k + 5) * _HEXAGON[1] + _HEXAGON) for k in range(1, n // 2)]
    return rings + beads, n - 1


def _seconds(name: str, build: Callable[[int], Case], n: int, tenth: float) -> float:
    def work() -> None:
        # Each repeat gets new sets, because a set keeps what it has worked out about itself.
        sets, clusters = build(n)
        shuffled = [(sets[i], 1) for i in np.random.default_rng(0).permutation(len(sets))]
        assert len(mc.cluster(mc.SimpleMeasure(None, shuffled))) == clusters

    run = measure(work)
    if tenth:
        growth = f"{run.seconds / tenth:.1f} times the time of a tenth"
        remark(f"sets, SimpleMeasure and cluster, {n:,} {name}", run, growth)
    return run.seconds


def run(data: Path | None) -> None:
    for name, build, n in [
        ("nested intervals", _chain, 100_000),
        ("intervals in a comb", _comb, 100_000),
        ("polygons in nested pairs", _islands, 20_000),
        ("polygons, nested 10,000 deep", _terraces, 20_000),
    ]:
        _seconds(name, build, 200, 0)
        _seconds(name, build, n, _seconds(name, build, n // 10, 0))
