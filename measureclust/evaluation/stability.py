"""`stability`: how often each cluster comes back when the rows are resampled (Hennig, 2007)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from .._core.arrays import Array, Floats, Indices, Seed, frozen
from .._core.errors import InvalidInput
from .._core.executors import outcomes, require_executor
from .._core.progress import progress
from .._core.results import Frozen, Summary
from .._core.types import Data
from .._core.validation import as_count, as_generator
from ..trees.text import clipped, counted, left_out
from .partitioners import Partitioner, partitioner

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Hennig's rules of thumb. A cluster is stable from the first on, and dissolves up to the second.
STABLE, DISSOLVED = 0.75, 0.5

_MOST_LEVELS, _MOST_REPEATS = 1000, 100_000
_MOST_LINES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Frozen):
    """How well resamples reproduce each cluster. The mappings have a key for each k.

    Attributes
    ----------
    method
        The name of the method.
    labels
        The clusters of all rows, numbered as the method numbers them. Noise is -1.
    scores
        Of shape ``(repeats, clusters)``: a cluster's best Jaccard index with any cluster of a
        resample, among the rows that were drawn. It is NaN if none of its rows was.
    """

    method: str
    labels: Mapping[int, Indices]
    scores: Mapping[int, Floats]

    @property
    def jaccard(self) -> Mapping[int, Floats]:
        """``jaccard[k]`` has each cluster's mean score. From 0.75 on it counts as stable."""
        return MappingProxyType({k: frozen(_mean(one, one)) for k, one in self.scores.items()})

    def table(self) -> dict[str, Array]:
        """Columns that ``pandas.DataFrame`` accepts, with a row for each k and each cluster.

        They are ``k``, ``cluster``, ``size``, ``jaccard``, and ``dissolved``: the share of the
        resamples in which the cluster scored at most 0.5.
        """
        parts = [
            {
                "k": np.full(scores.shape[1], k),
                "cluster": np.arange(scores.shape[1]),
                "size": np.bincount(self.labels[k] + 1)[1:],
                "jaccard": _mean(scores, scores),
                "dissolved": _mean(scores <= DISSOLVED, scores),
            }
            for k, scores in self.scores.items()
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a dot for each cluster's mean score over k, and return the Matplotlib axes.

        A dot's area grows with the cluster's size, and a line joins the weakest clusters.
        """
        from ..plot.stability import draw

        return draw(self, ax)

    def _summary(self) -> Summary:
        rows = []
        for k, means in islice(self.jaccard.items(), _MOST_LINES):
            known = means[~np.isnan(means)]
            figures = (known.min(), known.mean()) if len(known) else (np.nan, np.nan)
            stable = f"{np.count_nonzero(known >= STABLE)} of {len(means)}"
            rows.append([str(k), *(f"{figure:.2f}" for figure in figures), stable])
        repeats = counted(len(next(iter(self.scores.values()))), "resample")
        heading = f"Stability ({clipped(self.method, 40)}): Jaccard indices in {repeats}"
        below = left_out(len(self.scores) - len(rows), "more row")
        return Summary([heading], ["k", "weakest", "mean", "stable"], rows, below)


def _mean(values: Array, scores: Floats) -> Floats:
    """For each cluster, the mean over the resamples in which it has a score."""
    is_known = ~np.isnan(scores)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=is_known) / is_known.sum(axis=0)


def stability(
    X: Data,
    method: object = "ward",
    n_clusters: int | Iterable[int] = range(2, 11),
    *,
    repeats: int = 50,
    rng: Seed = None,
    executor: Executor | None = None,
    metric: str | None = None,
) -> Stability:
    """Measure how well each cluster survives the bootstrap, which needs no true labels.

    A resample draws n of the n rows with replacement, and so gives each a whole weight. It is
    clustered anew, and each cluster of all rows is matched with the most similar one.

    Parameters
    ----------
    X, metric
        As for `linkage`. A model or a callable gets the metric as its parameter ``metric``.
    method
        A method of `linkage`, ``"estimate"``, a scikit-learn model or a callable. The callable gets
        the drawn rows, or all rows and their weights if it has a parameter for those, and the
        number of clusters if it has the parameter ``k`` or ``n_clusters``. It returns a
        `Hierarchy`, a linkage matrix, a forest from `estimate`, or a label for each row.
    n_clusters
        The numbers of clusters to try. For a method that chooses its own, that is the only key.
    repeats
        The number of resamples.
    rng
        The seed. The result depends on it alone, and not on the executor.
    executor
        A `concurrent.futures.Executor` or a Dask ``Client``. By default the resamples take turns.

    Returns
    -------
    Stability

    Examples
    --------
    >>> X = np.arange(60) % 20 + np.repeat([0, 100, 300], 20)
    >>> stability(X, n_clusters=3, rng=0).jaccard[3]
    array([1., 1., 1.])
    """
    repeats = as_count(repeats, "repeats", least=1, most=_MOST_REPEATS)
    require_executor(executor)
    seed = int(as_generator(rng).integers(2**63))
    name, size, partition = partitioner(X, method, metric, seed)
    labels = partition(np.ones(size, np.int64), _levels(n_clusters, size), None)
    tasks = [partial(_repeat, partition, labels, [seed, repeat]) for repeat in range(repeats)]
    found = []
    with progress(repeats, "Stability", " resamples") as bar:
        for outcome in outcomes(tasks, executor):
            found.append(outcome())
            bar.update()
    return Stability(name, labels, {k: np.array([one[k] for one in found]) for k in labels})


def _levels(n_clusters: int | Iterable[int], size: int) -> list[int]:
    given = islice(n_clusters, _MOST_LEVELS + 1) if np.iterable(n_clusters) else [n_clusters]  # type: ignore[arg-type]
    levels = [as_count(k, "each of n_clusters", least=1, most=size) for k in given]
    if not 0 < len(levels) <= _MOST_LEVELS:
        raise InvalidInput(f"n_clusters must hold from 1 to {_MOST_LEVELS:,} numbers")
    return sorted(set(levels))


def _repeat(
    partition: Partitioner, labels: dict[int, Indices], seed: list[int]
) -> dict[int, Floats]:
    size, generator = len(next(iter(labels.values()))), np.random.default_rng(seed)
    counts = np.bincount(generator.integers(size, size=size), minlength=size)
    drawn, found = counts > 0, partition(counts, list(labels), next(iter(labels)))
    return {k: _best_jaccard(own[drawn], found[k], own.max() + 1) for k, own in labels.items()}


def _best_jaccard(first: Indices, second: Indices, count: int) -> Floats:
    """For each of ``count`` clusters of one labelling, its best index with any of another."""
    sizes, others = np.bincount(first + 1, minlength=count + 1), np.bincount(second + 1)
    ones = np.ones(len(first), np.int32)
    common = csr_array((ones, (first + 1, second + 1)), (len(sizes), len(others))).tocoo()
    indices = common.data / (sizes[common.row] + others[common.col] - common.data)
    best = np.zeros(count + 1)
    np.maximum.at(best, common.row, indices * (common.col > 0))
    return np.where(sizes > 0, best, np.nan)[1:]
