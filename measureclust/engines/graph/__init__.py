"""The clustering of a `GraphDensity`."""
