"""Coordinates in which a mixture is centred and its average component is round."""

from typing import NamedTuple, Self

import numpy as np

from ..._core.arrays import Floats
from ...calculus.gaussians import Gaussians
from ...calculus.kernel_sums import KernelSum
from .isolation import ROUNDING
from .levels import LogLevels

# So many bumps of one shape, in the plane or in space, are summed on a lattice.
_FEWEST_KERNELS = 2000


class Whitening(NamedTuple):
    """The user's point x is ``origin + axes @ y``, and ``bumps`` has the levels of f at y."""

    origin: Floats
    axes: Floats
    inverse: Floats
    bumps: Gaussians
    levels: LogLevels

    @classmethod
    def of(cls, bumps: Gaussians) -> Self:
        """The frame that suits some bumps."""
        factors = bumps.factors
        # Floats are densest around the origin, and the narrowest bump needs that most.
        origin = bumps.means[np.argmax(abs(bumps.whiteners).max(axis=(1, 2)))]
        axes = factors[0]
        if not _are_kernels(bumps):
            axes = np.linalg.cholesky((factors / len(factors) @ factors.mT).sum(axis=0))
        return cls.given(bumps, origin, axes, LogLevels.of(bumps))

    @classmethod
    def given(cls, bumps: Gaussians, origin: Floats, axes: Floats, levels: LogLevels) -> Self:
        """The bumps in a frame whose axes are lower triangular."""
        inverse = Gaussians.weighted(np.ones(1), origin[None], axes[None]).whiteners[0]
        moved = Gaussians(
            bumps.heights - levels.offset,
            (bumps.means - origin) @ inverse.T,
            bumps.whiteners @ axes,
        )
        if _are_kernels(bumps) and np.allclose(moved.whiteners[0], np.eye(len(axes)), 0, 1e-9):
            moved = KernelSum(*moved)
        # The moved means are rounded.
        grain = ROUNDING * float((abs(moved.whiteners) @ abs(moved.means)[:, :, None]).max())
        return cls(origin, axes, inverse, moved, levels._replace(noise=levels.noise + 2 * grain))

    @property
    def log_volume(self) -> float:
        """The logarithm of the user's volume of a unit cube."""
        return float(np.log(np.diag(self.axes)).sum())

    def enter(self, points: Floats) -> Floats:
        """The user's points in this frame."""
        return (points - self.origin) @ self.inverse.T

    def leave(self, points: Floats) -> Floats:
        """Points of this frame as the user's."""
        return points @ self.axes.T + self.origin


def _are_kernels(bumps: Gaussians) -> bool:
    m, d = bumps.means.shape
    return m >= _FEWEST_KERNELS and d <= 3 and bool((bumps.whiteners == bumps.whiteners[0]).all())
