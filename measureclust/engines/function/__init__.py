"""The engine for densities that are given as functions."""
