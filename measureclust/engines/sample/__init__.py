"""The cluster tree of a density, estimated from a sample."""
