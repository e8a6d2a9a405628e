"""The warm patches of a map in degrees, with their areas and positions, and a picture."""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import measureclust as mc

KM_PER_DEGREE = 111.2
# Latitude, longitude, width and height of each patch. The last lies across the date line.
PATCHES = [(55, -30, 9, 3), (40, 5, 7, 2.5), (-5, -100, 12, 2), (-35, 60, 8, 1.5), (10, 176, 9, 3)]

lat = xr.DataArray(np.arange(79.5, -80, -1), dims="lat")
lon = xr.DataArray(np.arange(-179.5, 180), dims="lon")
noise = np.random.default_rng(0).normal(scale=0.03, size=(lat.size, lon.size))
anomaly = xr.DataArray(noise, {"lat": lat, "lon": lon})
for north, east, width, height in PATCHES:
    squares = (lat - north) ** 2 + ((lon - east + 180) % 360 - 180) ** 2 / 3
    anomaly += height * np.exp(-squares / (2 * width**2))

areas = KM_PER_DEGREE**2 * np.cos(np.radians(anomaly.lat)) / 1e6
grid = mc.Grid(anomaly, floor=0.5, volumes=areas, periodic="lon")
forest = mc.cluster(grid).prune(min_prominence=0.3)

table = forest.table(above_birth=True)
names = ["centroid_lat", "centroid_lon", "peak", "prominence", "volume"]
print("leaf", *(f"{name:>12}" for name in names[:-1]), "million km²")
for number, leaf in enumerate(forest.leaves):
    print(f"{number:4}", *(f"{table[name][leaf.index]:12.1f}" for name in names))

basins = forest.flat_labels(assign_all=True)
figure, (upper, lower) = plt.subplots(2, figsize=(7, 6.5), layout="constrained")
forest.plot(upper).set_title("Patches")
basins.where(basins >= 0).plot(ax=lower, cmap="tab10", add_colorbar=False)
lower.set(title="Their basins, as a DataArray", aspect="equal")
figure.savefig("labelled_map.png", dpi=120)
