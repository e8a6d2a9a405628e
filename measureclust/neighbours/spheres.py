"""Directions and places on the globe as unit vectors, whose straight distances rank alike."""

import numpy as np

from .._core.arrays import Floats
from .._core.errors import InvalidInput

#: The metrics that are searched on a sphere.
SPHERICAL = ("cosine", "haversine")

# Single precision can put a pole this far beyond its place.
_ROUNDING = 1 + 1e-6


def unit_vectors(points: Floats, metric: str, name: str = "X") -> Floats:
    """The rows' directions, or for ``"haversine"`` the places of their latitudes and longitudes."""
    if metric == "cosine":
        largest = np.maximum(points.max(axis=1), -points.min(axis=1))
        if not largest.all():
            raise InvalidInput(f"{name} is zero at row {largest.argmin()}, which has no direction")
        vectors = points / largest[:, None]
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        return vectors
    if points.shape[1] != 2:
        raise InvalidInput(
            f"haversine needs two columns, latitude and longitude, but {name} has {points.shape[1]}"
        )
    if (beyond := np.abs(points) > np.array([np.pi / 2, 2 * np.pi]) * _ROUNDING).any():
        row, column = np.argwhere(beyond)[0]
        raise InvalidInput(
            f"{name} has the {('latitude', 'longitude')[column]} {points[row, column]} at row "
            f"{row}. Haversine takes radians, with the latitude first; for degrees, pass "
            f"np.radians({name})"
        )
    (sin_up, sin_east), (cos_up, cos_east) = np.sin(points.T), np.cos(points.T)
    return np.column_stack([cos_up * cos_east, cos_up * sin_east, sin_up])


def latitudes_and_longitudes(vectors: Floats) -> Floats:
    """The places, in radians, to which vectors of any length point."""
    x, y, z = vectors.T
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
