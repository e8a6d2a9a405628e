"""Clustering bases, forests of sets, simple measures, adaptedness and law checks."""
