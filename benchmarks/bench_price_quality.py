"""Worst-level ratios to the optimum on classic data. A mere upper bound is marked with ≤."""

import time
from functools import partial
from pathlib import Path

import fastcluster
import numpy as np

import measureclust as mc

from .harness import measure, remark

# Each set's first numeric column. The smallest sets come first, and leave their time to the rest.
SETS = {"galaxies": 1, "volcano": 1, "faithful": 1, "geyser": 1, "olive": 3, "quakes": 1}
OBJECTIVES = ("diameter", "discrete_radius")
SECONDS = 110


def run(data: Path | None) -> None:
    if data is None:
        return
    deadline, rows_left = time.monotonic() + SECONDS, len(SETS) * len(OBJECTIVES)
    for objective in OBJECTIVES:
        mc.nested_hierarchy(np.random.default_rng(0).random((50, 2)), objective)
    for name, first in SETS.items():
        table = np.loadtxt(data / "classic" / f"{name}.csv", str, delimiter=",")
        X = table[1:, first:].astype(float)
        for objective in OBJECTIVES:
            nested = measure(partial(mc.nested_hierarchy, X, objective))
            trees = {
                "complete": fastcluster.linkage(X, "complete"),
                "nested": nested.result,
                "farthest first": mc.farthest_first(X, objective),
                "its textbook form": mc.farthest_first(X, objective, refine=False),
            }
            seconds = max(deadline - time.monotonic(), 0) / rows_left / len(trees)
            rows_left -= 1
            cells = []
            for method, tree in trees.items():
                verdict = mc.judge(X, tree, objective, exact="worst", time_limit=seconds)
                mark = "" if verdict.exact[verdict.worst_level - 1] else "≤ "
                cells.append(f"{method} {mark}{verdict.worst_ratio:.3f}")
            remark(f"worst level, {name}, {objective}", nested, ", ".join(cells))
