"""The continuous distributions of `scipy.stats`, behind one interface."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._core.arrays import Floats
from .._core.errors import InvalidInput
from ..calculus.callables.function import Hints

_QUANTILES = np.array([0.01, 0.25, 0.5, 0.75, 0.99])
_STARTS = 256
_ON_ALL_SPACE = "multivariate_normal", "multivariate_t"


@contextmanager
def _quietly() -> Iterator[None]:
    """SciPy warns of far tails, which the search visits and the user did not ask for."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


class Distribution:
    """A distribution's log-density as a function of ``(n, d)`` points, with its bounds."""

    def __init__(self, given: Any) -> None:
        from scipy import stats

        if isinstance(given, stats.rv_continuous):
            if given.numargs:
                raise InvalidInput(
                    f"distribution needs its parameters: {given.name}({given.shapes})"
                )
            given = given()
        # SciPy does not export the classes of frozen multivariate distributions.
        self._family = type(given).__name__.removesuffix("_frozen")
        self.given, self._periodic = given, tuple[int, ...]()
        if self._family in _ON_ALL_SPACE:
            if self._family == "multivariate_normal" and given.cov_object.rank < given.dim:
                raise InvalidInput("distribution has a singular covariance, and so no density")
            bounds = [(-np.inf, np.inf)] * given.dim
        elif self._family == "dirichlet":
            bounds = [(0, 1)] * (len(given.alpha) - 1)
        elif self._family == "normal_inverse_gamma" and np.ndim(given.mean()) == 1:
            bounds = [(-np.inf, np.inf), (0, np.inf)]
        elif hasattr(given, "support") and hasattr(given, "logpdf") and not _is_discrete(given):
            bounds = [given.support()]
            if np.shape(bounds) != (1, 2) or np.isnan(bounds).any():
                raise InvalidInput("distribution must have one valid value for each parameter")
            if getattr(getattr(given, "dist", None), "name", None) == "vonmises":
                # SciPy repeats it along the line, and draws from the turn around 0.
                half = np.pi * given.kwds.get("scale", (*given.args[2:], 1)[0])
                bounds, self._periodic = [(-half, half)], (0,)
        else:
            raise InvalidInput(
                "distribution must be a continuous distribution of scipy.stats that has a density "
                f"on the line or in R^d, not {type(given).__name__}"
                + "; use GaussianMixture.from_kde"
                * (self._family == "gaussian_kde")
            )
        self.bounds = np.array(bounds, float)

    @property
    def hints(self) -> Hints:
        """What the search may rely on."""
        with _quietly():
            if hasattr(self.given, "support"):
                parts = getattr(self.given, "components", [self.given])
                inverses = (one.icdf if hasattr(one, "icdf") else one.ppf for one in parts)
                starts = np.concatenate([inverse(_QUANTILES) for inverse in inverses])[:, None]
            else:
                starts = self.sample(_STARTS, np.random.default_rng(0))
        starts = starts[np.isfinite(starts).all(axis=1)]
        # Each of these multivariate families has one mode, or poles that hang together.
        return Hints(True, self._periodic, starts, True, 0.0, len(self.bounds) > 1)

    def __call__(self, points: Floats) -> Floats:
        with _quietly():
            if self._family == "dirichlet":
                # SciPy refuses points on the border of the simplex, and beyond.
                whole = np.column_stack([points, 1 - points.sum(axis=1)])
                logs, inside = np.full(len(points), -np.inf), (whole > 0).all(axis=1)
                logs[inside] = self.given.logpdf(whole[inside].T) if inside.any() else 0
                return logs
            columns = [points] if self._family in _ON_ALL_SPACE else points.T
            return np.reshape(self.given.logpdf(*columns), len(points))

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """SciPy's own random points."""
        if hasattr(self.given, "sample"):
            return self.given.sample(n, rng=rng).reshape(n, 1)
        points = self.given.rvs(size=n, random_state=rng)
        if self._family == "normal_inverse_gamma":
            return np.column_stack(points)
        d = len(self.bounds)
        return np.reshape(points, (n, d + (self._family == "dirichlet")))[:, :d].copy()

    def __repr__(self) -> str:
        return f"<{getattr(getattr(self.given, 'dist', None), 'name', self._family)}>"


def _is_discrete(distribution: Any) -> bool:
    """The new classes all have both ``pmf`` and ``pdf``."""
    return any(kind.__name__ == "DiscreteDistribution" for kind in type(distribution).__mro__)
