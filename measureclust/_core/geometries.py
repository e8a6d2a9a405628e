"""The one door for shapely's geometries, alone, in a collection, or in a GeoPandas object."""

import sys
from typing import Any

import numpy as np

from .arrays import Array, Floats
from .errors import InvalidInput
from .wrappers import unwrapped


def is_geometry(value: object) -> bool:
    """Whether this is one geometry. Whoever has one has loaded shapely."""
    return "shapely" in sys.modules and isinstance(value, sys.modules["shapely"].Geometry)


def is_geo_table(values: Any) -> bool:
    """Whether this is a GeoDataFrame, which stands for its geometries."""
    return getattr(type(values), "active_geometry_name", None) is not None and (
        values.active_geometry_name is not None
    )


def geometries_of(values: Any, name: str) -> Array | None:
    """The geometries that ``values`` holds, one for each row, or None if it holds other things."""
    values = values.geometry if is_geo_table(values) else values
    if isinstance(values, list | tuple):
        if not values or not is_geometry(values[0]):
            return None
        values = np.fromiter(values, object)
    kind = getattr(values, "dtype", None)
    if not is_geometry(values) and getattr(kind, "kind", None) != "O":
        return None
    parts = np.asarray(unwrapped(values, name), object).ravel()
    if str(kind) != "geometry" and not (len(parts) and is_geometry(parts[0])):
        return None
    import shapely

    if not (found := shapely.is_geometry(parts)).all():
        row = found.argmin()
        raise InvalidInput(f"{name} must hold geometries, but is {parts[row]!r} at row {row}")
    return parts


def members_of(parts: Array) -> Array:
    """The single geometries in some geometries, in order."""
    import shapely

    while (is_multiple := shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        # An empty collection stays as an empty point, so that its row is not lost unseen.
        is_void = is_multiple & shapely.is_empty(parts)
        parts = shapely.get_parts(np.where(is_void, shapely.Point(), parts))
    return parts


def require_level(parts: Array, name: str) -> None:
    """Refuse geometries that do not lie in one horizontal plane, since dropping z moves them."""
    import shapely

    z = shapely.get_coordinates(parts[shapely.has_z(parts)], include_z=True)[:, 2]
    if len(z := z[~np.isnan(z)]) and z.min() < z.max():
        raise InvalidInput(
            f"{name} must lie in the plane, but its z varies from {z.min()} to {z.max()}; "
            "shapely.force_2d drops z"
        )


def coordinates_of(parts: Array, name: str, dimension: int | None = None) -> Floats:
    """A row for each point, with its z if any has one. A ``dimension`` of 2 needs a constant z."""
    import shapely

    parts = members_of(parts)
    is_point = (shapely.get_type_id(parts) == shapely.GeometryType.POINT) & ~shapely.is_empty(parts)
    if not is_point.all():
        row = is_point.argmin()
        found = "an empty geometry" if parts[row].is_empty else f"a {parts[row].geom_type}"
        raise InvalidInput(f"{name} must hold points, but has {found} at row {row}")
    if dimension == 2:
        require_level(parts, name)
    return shapely.get_coordinates(parts, include_z=dimension != 2 and shapely.has_z(parts).any())
