"""How much a measure gives to a set."""

from typing import Any

from ..measures.base import Measure
from ..sets.base import Set


def mass_in(P: Measure, *sets: Set) -> Any:
    raise NotImplementedError
