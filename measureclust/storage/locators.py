"""The table of the locators that a file can hold."""

from typing import Any

from .._core.errors import InvalidInput
from .codec import Codec


def codec_of(tag: str) -> Codec[Any]:
    """The codec of a `Locator.tag`. Importing on demand spares users other engines' libraries."""
    match tag:
        case "intervals":
            from .intervals import INTERVALS

            return INTERVALS
        case "curves":
            from .curves import CURVES

            return CURVES
        case "cells":
            from .cells import CELLS

            return CELLS
        case "mixture":
            from .mixtures import MIXTURE

            return MIXTURE
        case "function":
            from .searches import FUNCTION

            return FUNCTION
        case "sample":
            from .samples import SAMPLE

            return SAMPLE
        case "grid":
            from .grids import GRID

            return GRID
        case "vertices":
            from .vertices import VERTICES

            return VERTICES
        case "shapes" | "atoms" | "steps":
            from .shapes import ATOMS, SHAPES, STEPS

            return SHAPES if tag == "shapes" else ATOMS if tag == "atoms" else STEPS
        case "tree":
            from .trees import TREE

            return TREE
    raise InvalidInput(f"no locator has the type {tag!r}")
