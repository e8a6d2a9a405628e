"""Formulas alone: roots, limits, integrals and bounds on cells."""
