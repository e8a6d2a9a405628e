"""How often `estimate` splits a sample that has one mode, and the calibration of its evidence.

The first table has the share of split samples for each family. The second takes the flattest
families, for which chance gains most, and says by how much each test's constant in ``CHANCE`` could
fall before that test alone splits 5% of the worst of them. No such slack may be negative.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import measureclust as mc
from measureclust.engines.sample import necks, valleys

Draw = Callable[[np.random.Generator, int, int], np.ndarray]


def _unit(X: np.ndarray) -> np.ndarray:
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def _bent(
    rng: np.random.Generator, x: np.ndarray, y: np.ndarray, d: int, noise: float
) -> np.ndarray:
    X = rng.normal(0, noise, (len(x), d + 1))
    X[:, :2] += np.column_stack([x, y])
    return X


def _arc(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    angles = rng.uniform(0, 4.5, n)
    return _bent(rng, np.cos(angles), np.sin(angles), d, 0.1 / d**0.25)


def _beside_normal(rng: np.random.Generator, column: np.ndarray, d: int) -> np.ndarray:
    return np.column_stack([column, rng.normal(size=(len(column), d - 1))])


def _counts(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    logs = np.log1p(rng.poisson(rng.choice([1, 3, 10]), n))
    return _beside_normal(rng, logs / logs.std(), d)


def _dependent(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    a, b = rng.binomial(4, 0.5, (2, n))
    return _beside_normal(rng, np.column_stack([a, b, a, a + b])[:, : rng.integers(3, 5)], d)


FAMILIES: dict[str, Draw] = {
    "Gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "Gaussian, falling spectrum": lambda rng, n, d: rng.normal(size=(n, d)) / np.arange(1, d + 1),
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "uniform, falling spectrum": lambda rng, n, d: rng.random((n, d)) / np.arange(1, d + 1),
    "uniform, one long axis": lambda rng, n, d: rng.random((n, d)) * np.r_[10, np.ones(d - 1)],
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)),
    "log-normal": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "Student's t": lambda rng, n, d: rng.normal(size=(n, d)) / rng.chisquare(3, (n, 1)) ** 0.5,
    "Cauchy": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "banana": lambda rng, n, d: _bent(rng, 1.5 * (t := rng.normal(size=n)), t**2, d, 0.3),
    "arc": _arc,
    "sphere": lambda rng, n, d: _unit(rng.normal(size=(n, d + 1))),
    "cap of a sphere": lambda rng, n, d: _unit(rng.normal(size=(n, d + 1)) + 2 * np.eye(d + 1)[0]),
    "survey scales": lambda rng, n, d: 1 + rng.binomial(rng.choice([1, 4, 6, 10]), 0.5, (n, d)),
    "transformed counts": _counts,
    "converted units": lambda rng, n, d: _beside_normal(
        rng, (rng.normal(67, 4, n).round() * 2.54).round(), d
    ),
    "dependent columns": _dependent,
    "resampled rows": lambda rng, n, d: rng.normal(size=(n, d))[rng.integers(n, size=n)],
}
# Rows, dimensions, and the runs for each dimension.
SETTINGS = [
    (50, (1, 2, 3, 8, 50, 768), 20),
    (300, (1, 2, 3, 8, 50, 768), 12),
    (2000, (1, 2, 3, 8, 50, 768), 3),
    (20_000, (1, 2, 3, 8), 1),
    (100_000, (1, 2), 1),
]
FLATTEST = [
    ("uniform", 1),
    ("sphere", 1),
    ("sphere", 2),
    ("arc", 1),
    ("uniform, one long axis", 10),
]
TESTS = "sharp cuts", "wide cuts", "gap", "valley"


def _samples(draw: Draw) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    for n, dimensions, runs in SETTINGS:
        for d in dimensions:
            for _ in range(runs):
                yield f"{n:,} × {d}", draw(rng, n, d)


def false_splits() -> None:
    for name, draw in FAMILIES.items():
        outcomes = [(shape, len(mc.estimate(X).leaves) > 1) for shape, X in _samples(draw)]
        split = [shape for shape, is_split in outcomes if is_split]
        print(f"| {name} | {len(split)} of {len(outcomes)} split | | | | {'; '.join(split)} |")


def _strongest(X: np.ndarray) -> float:
    """The evidence for the best split, as minus the log of its p-value, from that of 0.5 on."""
    p_values = mc.estimate(X, significance=0.5).columns["p_value"][1:]
    return -np.log(p_values.min(initial=0.5))


def slack() -> None:
    constants = [*necks.CHANCE[:, :1], valleys.CHANCE[:1]]
    for name, own in zip(TESTS, constants, strict=True):
        others, rng = [one for one in constants if one is not own], np.random.default_rng(1)
        for one in others:
            one += 1e6
        worst = max(
            np.quantile([_strongest(FAMILIES[family](rng, n, d)) for _ in range(runs)], 0.95)
            for family, d in FLATTEST
            for n, runs in ((60, 200), (300, 200), (2000, 60))
        )
        for one in others:
            one -= 1e6
        print(f"| slack of the test by {name} | {-np.log(0.05) - worst:.1f} | | | | |", flush=True)


def run(data: Path | None) -> None:
    false_splits()
    slack()
