"""Densities on curves, which may close, touch and cross."""
