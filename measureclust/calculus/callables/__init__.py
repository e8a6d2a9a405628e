"""Functions that can only be evaluated: their extrema, masses and samples."""
