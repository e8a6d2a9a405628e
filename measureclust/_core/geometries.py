"""The one door for shapely's geometries, alone, in a collection, or in a GeoPandas object."""

import sys
from typing import Any

import numpy as np

from .arrays import Array, Floats
from .errors import InvalidInput


def is_geo_table(values: Any) -> bool:
    """Whether this is a GeoDataFrame, which stands for its geometries."""
    return getattr(type(values), "active_geometry_name", None) is not None and (
        values.active_geometry_name is not None
    )


def geometries_of(values: Any, name: str) -> Array | None:
    """The single geometries that ``values`` holds, in order, or None if it holds other things."""
    # Whoever has a geometry has loaded shapely.
    if (shapely := sys.modules.get("shapely")) is None:
        return None
    values = values.geometry if is_geo_table(values) else values
    if isinstance(values, list | tuple):
        if not values or not isinstance(values[0], shapely.Geometry | None):
            return None
        values = np.fromiter(values, object)
    kind = str(getattr(values, "dtype", ""))
    if not isinstance(values, shapely.Geometry) and kind not in ("object", "geometry"):
        return None
    parts = np.asarray(values, object).ravel()
    is_geometry = shapely.is_geometry(parts)
    if not is_geometry.any() and kind != "geometry":
        return None
    if not is_geometry.all():
        row = is_geometry.argmin()
        raise InvalidInput(f"{name} must hold geometries, but is {parts[row]!r} at row {row}")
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

    is_point = (shapely.get_type_id(parts) == shapely.GeometryType.POINT) & ~shapely.is_empty(parts)
    if not is_point.all():
        row = is_point.argmin()
        found = "an empty geometry" if parts[row].is_empty else f"a {parts[row].geom_type}"
        raise InvalidInput(f"{name} must hold points, but has {found} at row {row}")
    if dimension == 2:
        require_level(parts, name)
    return shapely.get_coordinates(parts, include_z=dimension != 2 and shapely.has_z(parts).any())
