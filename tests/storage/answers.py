"""What a result says of itself through its public members, as plain arrays."""

import numpy as np

import measureclust as mc


def two_hills(points):
    """The function behind the frozen forests of callables. It must never change."""
    x, rest = points[:, 0], points[:, 1:]
    return (1 + x / 10) * np.exp(-4 * (x**2 - 1) ** 2 - (rest**2).sum(axis=1))


def load(path):
    return mc.load(path, function=two_hills) if "callable" in path.stem else mc.load(path)


def forest_answers(forest, points):
    answers = {f"table.{name}": column for name, column in forest.table().items()}
    for name, column in forest.table(exact=True).items():
        if column.dtype == object:
            answers[f"exact.{name}"] = [str(value) for value in column]
    regions = [cluster.region for cluster in forest]
    answers |= {
        "accuracy": forest.accuracy,
        "tolerance": float(forest.tolerance or 0),
        "locate": forest.locate(points),
        "bounds": np.array([region.bounds for region in regions], float),
        "dimensions": [region.hausdorff_dimension for region in regions],
        "contains": [region.contains(points) for region in regions],
    }
    if isinstance(forest, mc.GridForest | mc.SampleForest):
        answers["labels"] = forest.labels
    if isinstance(forest, mc.SampleForest):
        answers |= {"k": forest.k, "log_densities": forest.log_densities}
        for name, rows in ("rows", None), ("points", points):
            answers[f"flat_labels.{name}"] = forest.flat_labels(rows)
            answers[f"assign_all.{name}"] = forest.flat_labels(rows, assign_all=True)
    return {name: np.asarray(value) for name, value in answers.items()}


def hierarchy_answers(H):
    answers = {"linkage": H.linkage, "about": [str(H.objective), str(H.method), str(H.guarantee)]}
    for k in range(1, 5):
        for method in ("cut", "cost", "lower_bound", "centers"):
            try:
                answers[f"{method}.{k}"] = getattr(H, method)(k)
            except mc.MeasureClustError as error:
                answers[f"{method}.{k}"] = type(error).__name__
    return {name: np.asarray(value) for name, value in answers.items()}


def answers_of(result, points):
    if isinstance(result, mc.Hierarchy):
        return hierarchy_answers(result)
    return forest_answers(result, points)
