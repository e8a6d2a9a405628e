"""Section 1.2: two sequences rise to the uniform distribution, and their forests disagree."""

from fractions import Fraction

import matplotlib.pyplot as plt

import measureclust as mc

P = mc.Indicator(mc.Interval(0, 1))
half = Fraction(1, 2)


def shrunk(n: int) -> list[mc.Interval]:
    return [mc.Interval(Fraction(1, n), 1 - Fraction(1, n))]


def cut(n: int) -> list[mc.Interval]:
    return [mc.Interval(0, half - Fraction(1, n)), mc.Interval(half, 1)]


figure, rows = plt.subplots(2, 3, figsize=(11, 5), sharex=True, layout="constrained")
for sets, panels in zip((shrunk, cut), rows, strict=True):
    terms = {
        n: mc.SimpleMeasure.from_steps(mc.Intervals(), dict.fromkeys(sets(n), 1))
        for n in (4, 8, 32)
    }
    print(f"The sequence '{sets.__name__}'")
    print("  isomonotone:", mc.is_isomonotone(terms.values()))
    print("  missing mass:", *(P.mass - Q.mass for Q in terms.values()))
    print("  adapted:", mc.is_adapted(terms[32], P))
    for (n, Q), ax in zip(terms.items(), panels, strict=True):
        verdict = "adapted" if mc.is_adapted(Q, P) else "rejected: not grounded"
        mc.cluster(Q).plot(ax).set(title=f"n = {n}, {verdict}", xlim=(-0.02, 1.02))

print("Only adapted sequences count (Axiom 3), so the clustering is", mc.cluster(P), sep="\n")
figure.savefig("two_approximations.png", dpi=100)
print("Saved two_approximations.png")
