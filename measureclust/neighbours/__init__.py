"""Metrics, the kd-tree, float32 screening, and the searches that use them."""
