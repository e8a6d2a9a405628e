"""Geometry: sets and the relations that separate them."""

from . import union as union  # It gives every set its operator |.
