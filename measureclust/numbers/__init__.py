"""Exact numbers, intervals and their comparison."""
