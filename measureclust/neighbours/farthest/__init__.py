"""The points that lie farthest from those already chosen."""
