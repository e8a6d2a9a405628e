"""Formulas in one variable: their pieces, exact values, masses and samples."""
