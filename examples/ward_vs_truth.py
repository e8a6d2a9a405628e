"""The true cluster tree of a density, Ward on a million of its samples, and their comparison."""

import sympy as sp

import measureclust as mc

x = sp.Symbol("x")
P = mc.Density(8 + x / 2 - x**2 * (x**2 - 3) ** 2, (x, -2, 2))

truth = mc.cluster(P)
print(truth, end="\n\n")

X = P.sample(1_000_000, rng=0)
comparison = mc.compare(truth, X, mc.ward(X))
print(comparison)

comparison.plot().figure.savefig("ward_vs_truth.png", dpi=110)
print("\nSaved ward_vs_truth.png")
