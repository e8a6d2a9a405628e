"""Points with a distance: norms, SciPy's other metrics, and matrices."""
