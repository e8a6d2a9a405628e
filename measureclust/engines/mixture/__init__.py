"""The engine for Gaussian mixtures. All its levels are logarithms of densities."""
