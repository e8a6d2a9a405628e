"""From a noisy spectrum on a background to its peaks, with their prominences and widths."""

import matplotlib.pyplot as plt
import numpy as np

import measureclust as mc

NOISE, STEP = 0.03, 0.25
# Centre, standard deviation and height of each line.
LINES = [(450, 5, 2), (520, 8, 4), (545, 5, 2.5), (640, 12, 1.2)]

wavelengths = np.arange(400, 700, STEP)
signal = np.random.default_rng(0).normal(1, NOISE, len(wavelengths))
for centre, width, height in LINES:
    signal += height * np.exp(-(((wavelengths - centre) / width) ** 2) / 2)

whole = mc.cluster(mc.Grid(signal, spacing=STEP, origin=wavelengths[0] - STEP / 2))
forest = whole.above(1 + 4 * NOISE).prune(min_prominence=10 * NOISE)
table = forest.table(above_birth=True)
names = ["centroid_0", "peak", "prominence", "width_0", "mass"]
print(*(f"{name:>11}" for name in names))
for leaf in forest.leaves:
    print(*(f"{table[name][leaf.index]:11.2f}" for name in names))

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 4), width_ratios=[2, 1], layout="constrained"
)
forest.plot(left)
tops = {name: column[forest.is_leaf] for name, column in table.items()}
left.vlines(tops["mode_0"], tops["peak"] - tops["prominence"], tops["peak"], "k", ls=":")
left.errorbar(
    tops["centroid_0"], (tops["birth"] + tops["peak"]) / 2, xerr=tops["width_0"], fmt="k|"
)
left.set(xlabel="wavelength (nm)", ylabel="intensity")
whole.plot(right, persistence=True)
figure.savefig("signal_peaks.png", dpi=120)
