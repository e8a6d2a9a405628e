"""What the scikit-learn estimators add to the time of the functions inside them."""

from pathlib import Path

import numpy as np

import measureclust as mc
from measureclust.estimators import DensityTree, Ward

from .bench_ward import blobs
from .harness import measure, report


def run(data: Path | None) -> None:
    X = blobs(100_000, 2)
    rivals = {
        "`ward` and `cut`": (Ward(20), lambda: mc.ward(X).cut(20)),
        "`estimate` and `flat_labels`": (
            DensityTree(),
            lambda: mc.estimate(X).flat_labels(assign_all=True),
        ),
    }
    for name, (model, function) in rivals.items():
        model.fit(X)
        ours, theirs = measure(lambda model=model: model.fit_predict(X)), measure(function)
        pairs = np.unique(np.column_stack([ours.result, theirs.result]), axis=0)
        assert len(pairs) == model.n_clusters_
        report(f"`{type(model).__name__}`, 100,000 × 2", ours, name, theirs, "same partition")
