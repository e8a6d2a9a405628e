"""Bounds on a density over the cells of a box, and integrals over them."""
