"""The farthest-first traversal, and the hierarchy of Dasgupta and Long."""
