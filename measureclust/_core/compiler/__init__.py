"""numba's compiler, spared the work that kernels do not need. A user's own numba code is not."""
