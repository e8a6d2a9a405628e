"""`compare` beside the run of Ward whose tree it scores."""

from pathlib import Path

import numpy as np
import sympy as sp

import measureclust as mc

from .harness import measure, report


def run(data: Path | None) -> None:
    x = sp.Symbol("x")
    measures = {
        "a quartic": mc.Density(2 - (x**2 - 1) ** 2, (x, -1.5, 1.5)),
        "the claw": mc.catalog.marron_wand(10),
        "Wand–Jones I": mc.catalog.wand_jones("I"),
        "256² white noise": mc.Grid(np.random.default_rng(0).random((256, 256))),
    }
    for name, P in measures.items():
        truth = mc.cluster(P)
        few = P.sample(5000, rng=1)
        mc.compare(truth, few, mc.ward(few))
        side_by_side(name, truth, P.sample(1_000_000, rng=0))


def side_by_side(name: str, truth: mc.ClusterForest, X: np.ndarray) -> None:
    ward = measure(lambda: mc.ward(X))
    ours = measure(lambda: mc.compare(truth, X, ward.result))
    assert ours.result.sizes[truth.parents < 0].sum() == len(X)
    case = f"1,000,000 points of {name}, {len(truth):,} true clusters"
    report(case, ours, "`ward` on them", ward, "every point is in a root")
