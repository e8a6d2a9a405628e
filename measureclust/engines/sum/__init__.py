"""Sums of measures, and measures of mixed dimension."""
