"""The two standard families of Gaussian mixtures for testing density estimates."""

from typing import Any

import numpy as np

from .._core.errors import InvalidInput
from .._core.validation import as_count
from ..measures.mixture import GaussianMixture

# Each component as its weight, mean and standard deviation.
_MARRON_WAND: dict[str, list[tuple[float, float, float]]] = {
    "Gaussian": [(1, 0, 1)],
    "skewed unimodal": [(1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)],
    "strongly skewed": [(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)],
    "kurtotic unimodal": [(2 / 3, 0, 1), (1 / 3, 0, 1 / 10)],
    "outlier": [(1 / 10, 0, 1), (9 / 10, 0, 1 / 10)],
    "bimodal": [(1 / 2, -1, 2 / 3), (1 / 2, 1, 2 / 3)],
    "separated bimodal": [(1 / 2, -3 / 2, 1 / 2), (1 / 2, 3 / 2, 1 / 2)],
    "skewed bimodal": [(3 / 4, 0, 1), (1 / 4, 3 / 2, 1 / 3)],
    "trimodal": [(9 / 20, -6 / 5, 3 / 5), (9 / 20, 6 / 5, 3 / 5), (1 / 10, 0, 1 / 4)],
    "claw": [(1 / 2, 0, 1), *((1 / 10, k / 2 - 1, 1 / 10) for k in range(5))],
    "double claw": [
        *((49 / 100, side, 2 / 3) for side in (-1, 1)),
        *((1 / 350, (k - 3) / 2, 1 / 100) for k in range(7)),
    ],
    "asymmetric claw": [
        (1 / 2, 0, 1),
        *((2 ** (1 - k) / 31, k + 1 / 2, 2**-k / 10) for k in range(-2, 3)),
    ],
    "asymmetric double claw": [
        *((46 / 100, side, 2 / 3) for side in (-1, 1)),
        *((1 / 300, -k / 2, 1 / 100) for k in range(1, 4)),
        *((7 / 300, k / 2, 7 / 100) for k in range(1, 4)),
    ],
    "smooth comb": [(2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],
    "discrete comb": [
        *((2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)),
        *((1 / 21, 2 * k / 7, 1 / 21) for k in range(8, 11)),
    ],
}

# Each component as its weight, its mean, two standard deviations and their correlation.
_WAND_JONES: dict[str, list[tuple[float, ...]]] = {
    "A": [(1, 0, 0, 1 / 2, 1, 0)],
    "B": [(1, 0, 0, 1, 1, 7 / 10)],
    "C": [(weight, x, x, sd, sd, 0) for weight, x, sd in _MARRON_WAND["skewed unimodal"]],
    "D": [(2 / 3, 0, 0, 1, 2, 1 / 2), (1 / 3, 0, 0, 2 / 3, 1 / 3, -1 / 2)],
    "E": [(1 / 2, side, 0, 2 / 3, 2 / 3, 0) for side in (-1, 1)],
    "F": [(1 / 2, side * 3 / 2, 0, 1 / 4, 1, 0) for side in (-1, 1)],
    "G": [(1 / 2, side, -side, 2 / 3, 2 / 3, 3 / 5) for side in (-1, 1)],
    "H": [(1 / 2, 1, -1, 2 / 3, 2 / 3, 7 / 10), (1 / 2, -1, 1, 2 / 3, 2 / 3, 0)],
    "I": [
        (9 / 20, -6 / 5, 6 / 5, 3 / 5, 3 / 5, 3 / 10),
        (9 / 20, 6 / 5, -6 / 5, 3 / 5, 3 / 5, -3 / 5),
        (1 / 10, 0, 0, 1 / 4, 1 / 4, 1 / 5),
    ],
    "J": [
        *((1 / 3, side * 6 / 5, 0, 3 / 5, 3 / 5, 7 / 10) for side in (-1, 1)),
        (1 / 3, 0, 0, 3 / 5, 3 / 5, -7 / 10),
    ],
    "K": [
        (3 / 7, -1, 0, 3 / 5, 7 / 10, 3 / 5),
        (3 / 7, 1, 2 / 3**0.5, 3 / 5, 7 / 10, 0),
        (1 / 7, 1, -2 / 3**0.5, 3 / 5, 7 / 10, 0),
    ],
    "L": [
        (1 / 8, -1, 1, 2 / 3, 2 / 3, 2 / 5),
        (3 / 8, -1, -1, 2 / 3, 2 / 3, 3 / 5),
        (1 / 8, 1, -1, 2 / 3, 2 / 3, -7 / 10),
        (3 / 8, 1, 1, 2 / 3, 2 / 3, -1 / 2),
    ],
}


def marron_wand(i: int) -> GaussianMixture:
    """Mixture ``i`` on the line, from 1 to 15, of Marron and Wand (1992).

    In order: Gaussian, skewed unimodal, strongly skewed, kurtotic unimodal, outlier, bimodal,
    separated bimodal, skewed bimodal, trimodal, claw, double claw, asymmetric claw, asymmetric
    double claw, smooth comb and discrete comb. The parameters are as the R package nor1mix lists
    them.
    """
    number = as_count(i, "i", least=1, most=len(_MARRON_WAND))
    weights, means, deviations = np.transpose(list(_MARRON_WAND.values())[number - 1])
    return GaussianMixture(weights, means, deviations**2)


def wand_jones(letter: Any) -> GaussianMixture:
    """Mixture ``letter`` in the plane, from "A" to "L", of Wand and Jones (1993).

    In order: uncorrelated, correlated, skewed, kurtotic, bimodal I to IV, trimodal I to III and
    quadrimodal. The parameters are as F. Navarro's MakeDensity2d lists them. With them,
    "trimodal II" (J) has two modes.
    """
    if not isinstance(letter, str) or letter.upper() not in _WAND_JONES:
        raise InvalidInput(f'letter must be one of "A" to "L", not {letter!r}')
    weights, x, y, x_sd, y_sd, correlations = np.transpose(_WAND_JONES[letter.upper()])
    mixed = correlations * x_sd * y_sd
    covariances = np.transpose([[x_sd**2, mixed], [mixed, y_sd**2]])
    return GaussianMixture(weights, np.transpose([x, y]), covariances)
