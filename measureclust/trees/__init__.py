"""The two results, `ClusterForest` and `Hierarchy`, and the sweep that builds a forest."""
