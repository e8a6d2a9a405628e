"""The engine for densities on the line."""
