"""Hierarchies of points, their optima and their certificates."""
