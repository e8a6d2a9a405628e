"""From a noisy image to a catalogue of its sources, and a picture."""

import matplotlib.pyplot as plt
import numpy as np

import measureclust as mc

NOISE = 0.1
# Row, column, width and height of each source.
SOURCES = [(40, 40, 9, 4), (52, 64, 7, 3), (30, 66, 5, 2), (90, 120, 10, 3), (100, 30, 4, 2)]

rows, columns = np.indices((128, 160)) + 0.5
image = np.random.default_rng(0).normal(scale=NOISE, size=rows.shape)
for row, column, width, height in SOURCES:
    image += height * np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / (2 * width**2))

forest = mc.cluster(mc.Grid(image, floor=3 * NOISE)).prune(min_prominence=6 * NOISE, min_size=10)
table = forest.table()
names = ["centroid_0", "centroid_1", "peak", "mass", "size"]
print(*(f"{name:>11}" for name in names))
for leaf in forest.leaves:
    print(*(f"{table[name][leaf.index]:11.1f}" for name in names))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
forest.plot(left)
forest.plot(right, tree=True)
figure.savefig("image_catalogue.png", dpi=120)
