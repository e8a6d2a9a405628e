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
    raise InvalidInput(f"no locator has the type {tag!r}")
