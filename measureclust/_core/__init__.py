"""Plumbing: errors, validation, kernels, threads and progress."""
