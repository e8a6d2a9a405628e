"""`study`: the scores of several methods against the truth, as the sample grows."""

import copy
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from .._core.arrays import Array, Floats, Seed
from .._core.errors import InvalidInput
from .._core.executors import outcomes, require_executor
from .._core.progress import progress
from .._core.results import Frozen, Summary
from .._core.validation import as_count, as_generator
from ..engines.dispatch import cluster
from ..engines.sample.method import estimate
from ..hierarchies.farthest.method import farthest_first
from ..hierarchies.ward.method import LINKAGES, linkage
from ..measures.base import Measure
from ..trees.forest import ClusterForest
from ..trees.text import clipped, counted, left_out
from .comparison import MOST_POINTS, compare, require_truth

#: Each score, with the greatest value that it can take.
SCORES = {
    "recovery": 1,
    "separated": 1,
    "max_distortion": np.inf,
    "mean_distortion": np.inf,
    "adjusted_rand": 1,
}
_OUR_METHODS: dict[str, Callable[..., object]] = {
    **{name: partial(linkage, method=name) for name in LINKAGES},
    "estimate": estimate,
    "farthest_first": farthest_first,
}
_CONFIDENCE = 0.95
_MOST_LINES = 40
_MOST_SIZES = 1000
_MOST_RUNS = 10**6


class Failure(NamedTuple):
    """A run in which a method gave no tree that could be scored."""

    method: str
    size: int
    repeat: int
    error: str


@dataclass(frozen=True, eq=False, repr=False)
class Study(Frozen):
    """The scores of each method on the same samples.

    Attributes
    ----------
    methods, sizes
        The names of the methods, and the sample sizes.
    scores : array of shape (methods, sizes, repeats, 5)
        `compare`'s ``recovery``, ``separated``, ``max_distortion``, ``mean_distortion`` and
        ``adjusted_rand``, or NaN for a failed run. Recovery is the mean over the true clusters.
    failures
        The failed runs, each with its error.
    """

    methods: tuple[str, ...]
    sizes: tuple[int, ...]
    scores: Floats
    failures: tuple[Failure, ...]

    def intervals(self) -> tuple[Floats, Floats, Floats]:
        """The mean over the runs that succeeded, and the ends of Student's 95% interval for it.

        Each has shape ``(methods, sizes, 5)``. An interval needs two runs.
        """
        succeeded = ~np.isnan(self.scores)
        runs = succeeded.sum(axis=2)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = self.scores.sum(axis=2, where=succeeded) / runs
            squares = ((self.scores - mean[:, :, None]) ** 2).sum(axis=2, where=succeeded)
            half = stdtrit(runs - 1, (1 + _CONFIDENCE) / 2) * np.sqrt(squares / (runs - 1) / runs)
        least = [-1 if name == "adjusted_rand" else 0 for name in SCORES]
        return mean, np.maximum(mean - half, least), np.minimum(mean + half, list(SCORES.values()))

    def table(self) -> dict[str, Array]:
        """A dict of columns with one row for each method, size and score."""
        columns = _combinations(method=self.methods, size=self.sizes, score=tuple(SCORES))
        figures = (*self.intervals(), (~np.isnan(self.scores)).sum(axis=2))
        return columns | dict(
            zip(("mean", "low", "high", "runs"), map(np.ravel, figures), strict=True)
        )

    def runs(self) -> dict[str, Array]:
        """A dict of columns with one row for each method, size and repeat."""
        repeats = range(self.scores.shape[2])
        columns = _combinations(method=self.methods, size=self.sizes, repeat=repeats)
        return columns | {name: self.scores[..., k].flatten() for k, name in enumerate(SCORES)}

    def plot(self, ax: Any = None, *, score: str = "recovery") -> Any:
        """Draw one score with its interval against the sample size, and return the axes.

        ``score`` is one of the names under ``scores``.
        """
        if not isinstance(score, str) or score not in SCORES:
            raise InvalidInput(f"score must be one of {', '.join(SCORES)}, not {score!r}")
        from ..plot.study import draw

        return draw(self, ax, score)

    def _summary(self) -> Summary:
        means = self.intervals()[0].reshape(-1, len(SCORES))
        rows = [
            [clipped(method, 30), f"{size:,}", *(f"{mean:.3g}" for mean in row)]
            for (method, size), row in zip(
                product(self.methods, self.sizes), means[:_MOST_LINES], strict=False
            )
        ]
        complaints = [clipped(line, 160) for line in _complaints(self.failures)[:_MOST_LINES]]
        return Summary(
            [f"Study: means of {counted(self.scores.shape[2], 'repeat')}"],
            ["method", "size", *SCORES],
            rows,
            left_out(len(means) - len(rows), "more row") + complaints,
            words=1,
        )


def _combinations(**values: Any) -> dict[str, Array]:
    grids = np.meshgrid(*values.values(), indexing="ij")
    return {name: grid.ravel() for name, grid in zip(values, grids, strict=True)}


def _complaints(failures: tuple[Failure, ...]) -> list[str]:
    errors: dict[str, list[str]] = {}
    for failure in failures:
        errors.setdefault(failure.method, []).append(failure.error)
    return [
        f"{name} failed in {counted(len(own), 'run')}, first with {own[0]}"
        for name, own in errors.items()
    ]


def study(
    P: Measure,
    methods: Any,
    sizes: Any,
    *,
    repeats: int = 10,
    rng: Seed = None,
    executor: Any = None,
    truth: ClusterForest | None = None,
) -> Study:
    """Run `compare` for each method on repeated samples of each size.

    All methods get the same samples, which depend only on the seed, the size and the repeat. A
    method that fails loses only those runs: they are listed in ``failures``, with one warning.

    Parameters
    ----------
    P
        The measure to sample.
    methods
        A list of methods, or a dict from names to methods. A method is one of `linkage`,
        ``"estimate"``, ``"farthest_first"``, a callable from ``(n, d)`` points to any tree that
        `compare` takes, or a scikit-learn model, of which a copy is fitted.
    sizes
        The sample sizes.
    repeats
        The number of samples of each size. All methods and sizes together take a million runs.
    rng
        The seed.
    executor
        A `concurrent.futures.Executor` or a Dask ``Client``. By default the runs take turns.
    truth
        The true forest, if it is not ``cluster(P)``.

    Returns
    -------
    Study
    """
    if not isinstance(P, Measure):
        raise InvalidInput(f"P must be a measure, not {type(P).__name__}")
    named = _named(methods)
    counts = _sizes(sizes)
    repeats = as_count(repeats, "repeats", least=1, most=_MOST_RUNS // (len(named) * len(counts)))
    require_executor(executor)
    seed = int(as_generator(rng).integers(2**63))
    truth = cluster(P) if truth is None else truth
    require_truth(truth)
    if truth.locator.dimension != P.dimension:
        raise InvalidInput(f"truth lies in R^{truth.locator.dimension}, but P in R^{P.dimension}")
    runs = list(product(named, counts, range(repeats)))
    tasks: list[Callable[[], Any]] = [
        partial(_run, P, truth, named[name], size, [seed, size, k]) for name, size, k in runs
    ]
    scores = np.full((len(runs), len(SCORES)), np.nan)
    failures = []
    with progress(sum(size for _, size, _ in runs), "study", "point") as bar:
        for index, result in enumerate(outcomes(tasks, executor)):
            try:
                scores[index] = result()
            except Exception as error:
                if isinstance(error.__cause__, KeyboardInterrupt):  # numba can wrap Ctrl-C.
                    raise error.__cause__ from None
                name, size, repeat = runs[index]
                failures.append(Failure(name, size, repeat, f"{type(error).__name__}: {error}"))
            bar.update(runs[index][1])
    if failures:
        warnings.warn("; ".join(_complaints(tuple(failures))), RuntimeWarning, stacklevel=2)
    shape = len(named), len(counts), repeats, len(SCORES)
    return Study(tuple(named), counts, scores.reshape(shape), tuple(failures))


def _sizes(sizes: Any) -> tuple[int, ...]:
    listed = list(islice(sizes, _MOST_SIZES + 1)) if np.iterable(sizes) else [sizes]
    counts = tuple(as_count(size, "each of sizes", least=1, most=MOST_POINTS) for size in listed)
    if not 0 < len(set(counts)) == len(counts) <= _MOST_SIZES:
        raise InvalidInput(f"sizes must be from 1 to {_MOST_SIZES:,} different numbers")
    return counts


def _named(methods: Any) -> dict[str, Any]:
    """Each method under a name of its own."""
    if not isinstance(methods, Mapping):
        single = isinstance(methods, str) or hasattr(methods, "fit") or not np.iterable(methods)
        listed, methods = [methods] if single else methods, {}
        for method in listed:
            name = method if isinstance(method, str) else getattr(method, "__name__", None)
            name = name or type(method).__name__
            methods[f"{name} {len(methods) + 1}" if name in methods else name] = method
    if not methods:
        raise InvalidInput("methods must hold at least one method")
    return {str(name): _as_callable(method) for name, method in methods.items()}


def _as_callable(method: Any) -> Callable[[Floats], Any]:
    if isinstance(method, str) and method in _OUR_METHODS:
        return _OUR_METHODS[method]
    if hasattr(method, "fit"):
        return partial(_fitted, method() if isinstance(method, type) else method)
    if callable(method):
        return method
    raise InvalidInput(
        f"each of methods must be a callable, a model or one of {', '.join(_OUR_METHODS)}, "
        f"not {clipped(repr(method), 40)}"
    )


def _fitted(model: Any, X: Floats) -> Any:
    return copy.deepcopy(model).fit(X)


def _run(P: Measure, truth: ClusterForest, method: Any, size: int, seed: list[int]) -> list[float]:
    generator = np.random.default_rng(seed)
    X = P.sample(size, generator)
    # The method gets a copy, because it may work in place.
    result = compare(truth, X, method(X.copy()), rng=generator)
    return [float(np.mean(getattr(result, name))) for name in SCORES]
