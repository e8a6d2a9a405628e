"""Plumbing: errors, validation, kernels, threads, progress and the kd-tree."""
