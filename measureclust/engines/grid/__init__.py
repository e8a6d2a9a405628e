"""The engine for arrays of cells."""
