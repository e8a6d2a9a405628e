"""Ward's method and the other linkages."""
