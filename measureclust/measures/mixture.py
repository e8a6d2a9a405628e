"""Gaussian mixtures in any dimension."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Floats, Mask, frozen
from .._core.caches import cached_property
from .._core.errors import InvalidInput
from .._core.tables import ColumnNames, shared_names
from .._core.types import Data, Number
from .._core.validation import ExactPoints, as_weights, exact_points, finite_floats
from ..calculus.gaussians import Gaussians, each
from .base import Measure

if TYPE_CHECKING:
    from .density import Density

# Fits in single precision are symmetric only to about this share of the variances.
_ASYMMETRY = 1e-5
# A correlation matrix with an eigenvalue below this is singular but for rounding.
_SINGULAR = 1e-15
_MOST_FORMULA_ENTRIES = 10_000
_LARGEST_LOGARITHM = 690


@dataclass(frozen=True, eq=False, init=False, repr=False)
class GaussianMixture(Measure):
    """The measure Σ weights[i] · N(means[i], covariances[i]).

    Parameters
    ----------
    weights : (m,) array_like
        The components' masses. None is negative, and they need not add up to 1.
    means : (m, d) array_like
        On the line, a plain list will do. A table's names become ``column_names``.
    covariances : (m, d, d) array_like
        Symmetric and positive definite. On the line, a plain list of variances will do.

    Raises
    ------
    InvalidInput
        If the shapes do not match, a number is not finite, or a covariance is not as above.

    Examples
    --------
    >>> P = GaussianMixture([1, 3], [-2, 2], [1, 0.25])
    >>> P.mass, P.density([2]).round(4).tolist()
    (4.0, [2.3938])
    """

    weights: Floats
    means: Floats
    covariances: Floats
    column_names: ColumnNames | None = None

    kind = "mixture"

    def __init__(self, weights: Data, means: Data, covariances: Data) -> None:
        weights = np.atleast_1d(finite_floats(weights, "weights"))
        is_number = hasattr(means, "__float__") and not getattr(means, "ndim", 0)
        given = exact_points([means] if is_number else means, "means")
        means = given.values
        covariances = finite_floats(covariances, "covariances")
        if len(weights) == 1 and means.shape[1] == 1 and covariances.size == means.size**2:
            means = means.T
        fields = {
            "weights": as_weights(weights, len(means)).copy(),
            "means": means.copy(),
            "covariances": _as_covariances(covariances, *means.shape),
        }
        for name, array in fields.items():
            object.__setattr__(self, name, frozen(array))
        if means.shape == given.values.shape:
            object.__setattr__(self, "column_names", given.column_names)
        with np.errstate(over="ignore"):
            if self.mass == math.inf:
                raise InvalidInput("the sum of the weights is too large for a float")

    @classmethod
    def from_sklearn(cls, model: Any) -> GaussianMixture:
        """The mixture of a fitted model of scikit-learn.

        Parameters
        ----------
        model
            A ``GaussianMixture`` or ``BayesianGaussianMixture``, of any ``covariance_type``;
            or a ``KernelDensity`` with the Gaussian kernel and the Euclidean metric.
        """
        if hasattr(model, "tree_") and hasattr(model, "bandwidth_"):
            return cls._from_kernel_density(model)
        if not all(hasattr(model, name) for name in ("covariance_type", "covariances_")):
            raise InvalidInput(
                "model must be a fitted Gaussian mixture or KernelDensity of scikit-learn, but "
                f"this {type(model).__name__} is not; was its fit method called?"
            )
        m, d = model.means_.shape
        covariances = model.covariances_
        if model.covariance_type in ("diag", "spherical"):
            covariances = covariances.reshape(m, -1, 1) * np.eye(d)
        names = tuple(getattr(model, "feature_names_in_", ())) or None
        means = ExactPoints(finite_floats(model.means_, "means"), None, names)
        return cls(model.weights_, means, np.broadcast_to(covariances, (m, d, d)))

    @classmethod
    def _from_kernel_density(cls, model: Any) -> GaussianMixture:
        if model.kernel != "gaussian" or model.metric not in ("euclidean", "l2"):
            raise InvalidInput(
                "a KernelDensity is a Gaussian mixture only with kernel='gaussian' and "
                f"metric='euclidean', not with {model.kernel!r} and {model.metric!r}"
            )
        points, given = np.asarray(model.tree_.data), model.tree_.sample_weight
        m, d = points.shape
        weights = np.ones(m) if given is None else np.asarray(given)
        means = ExactPoints(points, None, tuple(getattr(model, "feature_names_in_", ())) or None)
        covariances = np.broadcast_to(model.bandwidth_**2 * np.eye(d), (m, d, d))
        return cls(weights / weights.sum(), means, covariances)

    @classmethod
    def from_kde(cls, kde: Any) -> GaussianMixture:
        """The mixture of a ``scipy.stats.gaussian_kde``, with its weights and bandwidth.

        Parameters
        ----------
        kde
            The estimate. Each of its points becomes a component.
        """
        if not all(hasattr(kde, name) for name in ("dataset", "weights", "covariance")):
            raise InvalidInput(f"kde must be a scipy.stats.gaussian_kde, not {type(kde).__name__}")
        d, m = kde.dataset.shape
        return cls(kde.weights, kde.dataset.T, np.broadcast_to(kde.covariance, (m, d, d)))

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @property
    def mass(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def _factors(self) -> Floats:
        return each(np.linalg.cholesky, self.covariances)

    @cached_property
    def _gaussians(self) -> Gaussians:
        used = self.weights > 0
        return Gaussians.weighted(self.weights[used], self.means[used], self._factors[used])

    def log_density(self, points: Data) -> Floats:
        """The natural logarithm of `density`, which does not underflow far from the means.

        Parameters
        ----------
        points : (n, d) array_like

        Returns
        -------
        (n,) ndarray
        """
        return self._gaussians.at(self._points(points)).level

    def as_density(self) -> Density:
        """The same measure as a SymPy formula on the whole space, in ``x0``, ``x1`` and so on.

        Raises
        ------
        InvalidInput
            If the number of components times the squared dimension is over 10,000.
        """
        import sympy

        from ..calculus.formulas import as_number
        from .density import Density

        if self._gaussians.whiteners.size > _MOST_FORMULA_ENTRIES:
            raise InvalidInput(
                f"{self!r} is too large for a formula, which takes at most "
                f"{_MOST_FORMULA_ENTRIES:,} entries of covariances; cluster the mixture itself"
            )
        # With exact numbers and no evaluation, SymPy asks no costly questions about each term.
        exact = np.vectorize(lambda value: as_number(value, "a parameter"), otypes=[object])
        variables = sympy.symbols(f"x:{self.dimension}", real=True)
        terms = []
        for height, mean, whitener in zip(*self._gaussians, strict=True):
            white = exact(whitener) @ (np.array(variables) - exact(mean))
            # A height that no float can hold stays in the exponent.
            kept = height if abs(height) < _LARGEST_LOGARITHM else 0.0
            exponent = exact(height - kept).item() - sympy.Add(*white**2) / 2
            terms.append(exact(math.exp(kept)).item() * sympy.exp(exponent, evaluate=False))
        return Density(sympy.Add(*terms), *((x, -sympy.oo, sympy.oo) for x in variables))

    def _density(self, points: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self._gaussians.at(points).level)

    def _sample(self, n: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.weights), n, p=self.weights / self.mass)
        noise = rng.standard_normal((n, self.dimension))
        points = self.means[chosen]
        # Row by row, because a whole factor for each point would take n d² numbers.
        for row in range(self.dimension):
            factors = self._factors[chosen, row, : row + 1]
            points[:, row] += np.einsum("ij,ij->i", factors, noise[:, : row + 1])
        return points

    @property
    def _named_means(self) -> ExactPoints:
        return ExactPoints(self.means, None, self.column_names)

    def _scaled(self, weight: Number) -> GaussianMixture:
        return GaussianMixture(float(weight) * self.weights, self._named_means, self.covariances)

    def _plus(self, other: Measure) -> Measure:
        if not isinstance(other, GaussianMixture):
            return super()._plus(other)
        names = shared_names([self.column_names, other.column_names])
        return GaussianMixture(
            np.concatenate([self.weights, other.weights]),
            ExactPoints(np.concatenate([self.means, other.means]), None, names),
            np.concatenate([self.covariances, other.covariances]),
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return GaussianMixture, (self.weights, self._named_means, self.covariances)

    def __repr__(self) -> str:
        m, d = self.means.shape
        return f"GaussianMixture({m} component{'s' * (m > 1)} in R^{d}, mass {self.mass:.6g})"


def _as_covariances(matrices: Floats, m: int, d: int) -> Floats:
    """New ``(m, d, d)`` matrices that are exactly symmetric, and positive definite."""
    if (d == 1 and matrices.size == m) or (m == 1 and matrices.shape == (d, d)):
        matrices = matrices.reshape(m, d, d)
    if matrices.shape != (m, d, d):
        raise InvalidInput(
            f"covariances must have shape {(m, d, d)} to match the means, not {matrices.shape}"
        )
    return each(_symmetrised, matrices)


def _symmetrised(matrices: Floats) -> Floats:
    d = matrices.shape[1]
    variances = np.diagonal(matrices, axis1=1, axis2=2)
    _require((variances > 0).all(axis=1), "has a variance that is not positive")
    scales = np.sqrt(variances)
    with np.errstate(over="ignore"):
        correlations = np.clip(matrices / scales[:, :, None] / scales[:, None, :], -2, 2)
    _require((abs(correlations - correlations.mT) <= _ASYMMETRY).all((1, 2)), "is not symmetric")
    if d > 1:
        least = np.linalg.eigvalsh((correlations + correlations.mT) / 2)[:, 0]
        _require(least > d * _SINGULAR, "is singular or not positive definite")
    return np.where(matrices == matrices.mT, matrices, matrices / 2 + matrices.mT / 2)


def _require(holds: Mask | np.bool_, fault: str) -> None:
    if not holds.all():
        raise InvalidInput(f"covariances[{np.argmin(holds)}] {fault}")
