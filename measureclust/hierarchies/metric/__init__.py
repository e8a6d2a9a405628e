"""The radius and diameter objectives, and what they make of a tree."""
