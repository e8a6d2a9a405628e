"""How a function's logarithms reach the user."""

import numpy as np

from ..._core.arrays import Array, Floats


def level_columns(births: Floats, peaks: Floats, offset: float) -> dict[str, Array]:
    """Births and peaks as densities, which may underflow, and as logarithms."""
    logs = {"log_birth": births - offset, "log_peak": peaks - offset}
    with np.errstate(over="ignore"):
        return {"birth": np.exp(births - offset), "peak": np.exp(peaks - offset), **logs}


def level_error(levels: Floats, errors: Floats, offset: float) -> float:
    """The largest error of a finite density, from the errors of some logarithms."""
    with np.errstate(over="ignore"):
        sizes = errors * np.exp(levels - offset)
    return float(sizes.max(where=np.isfinite(sizes), initial=0))
