"""The base of the immutable results."""

from dataclasses import dataclass, fields
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from .arrays import frozen


@dataclass(frozen=True, eq=False, repr=False)
class Frozen:
    """A dataclass whose arrays, and dicts of arrays, are read-only, also after pickling."""

    def __post_init__(self) -> None:
        for name, value in self._fields().items():
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, frozen(value))
            elif isinstance(value, dict):
                arrays = {key: frozen(array) for key, array in value.items()}
                object.__setattr__(self, name, MappingProxyType(arrays))

    def _fields(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {k: dict(v) if isinstance(v, MappingProxyType) else v for k, v in values.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, which also leaves the cached properties behind.
        return partial(type(self), **self._fields()), ()
