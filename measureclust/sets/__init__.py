"""Geometry: sets and the relations that separate them."""
