"""Cutting a weighted sum of sets into cells of constant level: one module for each geometry."""
