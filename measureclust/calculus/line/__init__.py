"""Formulas in one variable: their pieces, exact values, masses and samples."""

from . import symbolic as symbolic  # It gives every exact number its form in SymPy.
