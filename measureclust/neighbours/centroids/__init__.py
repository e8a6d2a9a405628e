"""For each weighted centroid, the one with which it merges most cheaply."""
