"""The cluster tree of a mixture by brute force, sharing no code with the library."""

from itertools import combinations

import numpy as np
from scipy.special import expit, logsumexp, softmax

import measureclust as mc


class Plain:
    """log f and its derivatives, straight from the formulas."""

    def __init__(self, P):
        self.means, self.precisions = P.means, np.linalg.inv(P.covariances)
        self.heights = np.log(P.weights) - np.linalg.slogdet(2 * np.pi * P.covariances)[1] / 2

    def terms(self, x):
        offsets = self.means - x[:, None]
        pulls = (offsets.swapaxes(0, 1) @ self.precisions).swapaxes(0, 1)
        return self.heights - (pulls * offsets).sum(axis=2) / 2, pulls

    def level(self, x):
        return logsumexp(self.terms(x)[0], axis=1)

    def derivatives(self, x):
        """The gradient, the Hessian and the mean precision."""
        terms, pulls = self.terms(x)
        shares = softmax(terms, axis=1)
        gradient = (shares[:, None] @ pulls)[:, 0]
        precision = np.tensordot(shares, self.precisions, 1)
        centred = pulls - gradient[:, None]
        return gradient, (centred * shares[:, :, None]).mT @ centred - precision, precision

    def flow(self, x, steps=100_000):
        """The EM algorithm, on whose steps f rises, until it stops."""
        x, moving = x.copy(), np.arange(len(x))
        for _ in range(steps):
            gradient, _, precision = self.derivatives(x[moving])
            step = np.linalg.solve(precision, gradient[:, :, None])[:, :, 0]
            x[moving] += step
            moving = moving[(step * gradient).sum(axis=1) > 1e-16]
            if not len(moving):
                break
        return x

    def critical_points(self, hints=(), starts=1000):
        """Newton's method from hints, and from random points of the ridgeline manifold, which
        holds them all."""
        rng = np.random.default_rng(0)
        spreads = rng.choice([1, 3, 6], (starts, 1))
        powers = softmax(spreads * rng.normal(size=(starts, len(self.means))), axis=1)
        # Sharp saddles have small basins, and lie close to the ridgelines of pairs.
        odds = expit(np.linspace(-12, 12, 97))[:, None]
        pairs = combinations(np.eye(len(self.means)), 2)
        powers = np.vstack([powers, *(odds * one + (1 - odds) * other for one, other in pairs)])
        pulls = powers @ (self.precisions @ self.means[:, :, None])[:, :, 0]
        x = np.linalg.solve(np.tensordot(powers, self.precisions, 1), pulls[:, :, None])[:, :, 0]
        x, found = np.vstack([x, *hints]), []
        for _ in range(60):
            gradient, hessian, precision = self.derivatives(x)
            step = -np.linalg.solve(hessian, gradient[:, :, None])
            length = np.sqrt(step.mT @ (2 * precision + hessian) @ step)[:, 0]
            x = x + step[:, :, 0] / np.maximum(1.5 * length, 1)
            found.append(x[length[:, 0] < 1e-8])
            x = x[length[:, 0] >= 1e-8]
        found = np.vstack(found)
        return found[np.unique(found.round(6), axis=0, return_index=True)[1]]

    def persistence(self, hints=()):
        """Rows of a mode's level and the level at which it joins a higher one, highest first."""
        points = self.critical_points(hints)
        _, hessians, _ = self.derivatives(points)
        bends, axes = np.linalg.eigh(hessians)
        modes, is_saddle = points[bends[:, -1] < 0], (bends > 0).sum(axis=1) == 1
        modes = modes[np.argsort(-self.level(modes))]
        saddles, aside = points[is_saddle], axes[is_saddle, :, -1] * 1e-4
        ends = self.flow(np.vstack([saddles + aside, saddles - aside])) if len(saddles) else saddles
        sides = np.linalg.norm(ends[:, None] - modes, axis=2).argmin(axis=1).reshape(2, -1)
        group, deaths, levels = (
            np.arange(len(modes)),
            np.full(len(modes), -np.inf),
            self.level(saddles),
        )
        for saddle in np.argsort(-levels):
            higher, lower = sorted(group[sides[:, saddle]])
            if higher != lower:
                group[group == lower], deaths[lower] = higher, levels[saddle]
        return np.column_stack([self.level(modes), deaths])


def persistence(forest):
    """The same rows from a forest."""
    rows = [(forest[0].log_peak, -np.inf)]
    for cluster in forest:
        rows += sorted((child.log_peak, child.log_birth) for child in cluster.children)[:-1]
    return np.array(sorted(rows, key=lambda row: -row[0]))


def random_mixture(seed, d=2, most=8, thinness=1.0):
    """Overlapping components of random sizes, shapes and directions."""
    rng = np.random.default_rng(seed)
    m = rng.integers(2, most + 1)
    turns = np.linalg.qr(rng.normal(size=(m, d, d)))[0]
    deviations = np.exp(rng.uniform(-2 * thinness, 0, (m, 1, d)))
    factors = turns * deviations
    means = rng.normal(size=(m, d)) * rng.uniform(0.4, 1.6) / (d / 2) ** 0.5
    return mc.GaussianMixture(rng.dirichlet(np.full(m, 1.5)), means, factors @ factors.mT)
