"""Optimal flat clusterings for the radius and diameter objectives."""
