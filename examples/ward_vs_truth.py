"""The true cluster tree of a density, Ward on a million of its samples, and their comparison."""

import matplotlib.pyplot as plt
import sympy as sp

import measureclust as mc

x = sp.Symbol("x")
P = mc.Density(8 + x / 2 - x**2 * (x**2 - 3) ** 2, (x, -2, 2))

truth = mc.cluster(P)
print(truth, end="\n\n")

X = P.sample(1_000_000, rng=0)
H = mc.ward(X)
print(mc.compare(truth, X, H))

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
truth.plot(left).set_title("The density and its clusters")
truth.plot(middle, tree=True).set_title("The true tree")
H.plot(right, k=len(truth.leaves)).set_title("Ward's tree on 1,000,000 samples")
figure.savefig("ward_vs_truth.png", dpi=110)
print("\nSaved ward_vs_truth.png")
