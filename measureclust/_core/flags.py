"""Options that are on or off."""

from typing import Any

import numpy as np

from .errors import InvalidInput


def as_flag(value: Any, name: str) -> bool:
    """True or False, and nothing that merely counts as one, such as the text ``"no"``."""
    if not isinstance(value, bool | np.bool_):
        raise InvalidInput(f"{name} must be True or False, not {value!r}")
    return bool(value)
