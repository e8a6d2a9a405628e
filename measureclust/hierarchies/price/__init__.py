"""How far a hierarchy is from the optima, and how far the best one must be."""
