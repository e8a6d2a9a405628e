"""The engine for densities on a box: adaptive cells with lower and upper bounds."""
