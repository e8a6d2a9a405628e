"""How far a tree on a sample is from the true cluster tree."""
