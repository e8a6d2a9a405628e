"""The k-means objective: exact optima, lower bounds, separation and the choice of k."""
