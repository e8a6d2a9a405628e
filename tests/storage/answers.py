"""What a result says of itself through its public members, as plain arrays."""

import contextlib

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
        "dimensions": [region.hausdorff_dimension for region in regions],
        "contains": [region.contains(points) for region in regions],
    }
    with contextlib.suppress(mc.InvalidInput):  # A forest of distances has no coordinates.
        answers["bounds"] = np.array([region.bounds for region in regions], float)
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


def later_answers(result, points):
    """The answers to the questions that came with version 2 of the format."""
    if isinstance(result, mc.Hierarchy):
        tables, answers = {"segments": lambda: result.table(min(3, result.size))}, {}
    else:
        tables = {"persistence": result.persistence}
        answers = {"basins": result.flat_labels(points, assign_all=True)}
    for name, table in tables.items():
        with contextlib.suppress(mc.InvalidInput):
            answers |= {f"{name}.{key}": np.array(column, float) for key, column in table().items()}
    return answers


def frozen_beside(path):
    """The points of a frozen file, and its answers."""
    with np.load(path.with_suffix(".npz")) as archive:
        frozen = dict(archive)
    return frozen.pop("points"), frozen


def assert_same_answers(answers, frozen):
    for name, expected in frozen.items():
        got = answers[name]
        assert got.shape == expected.shape, name
        if expected.dtype.kind == "f":
            noise = 1e-12 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(got, expected, rtol=1e-9, atol=noise, err_msg=name)
        else:
            np.testing.assert_array_equal(got, expected, name)
