"""Numbers inside masks, units and lazy arrays. NumPy would drop the first two without a word."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from typing import Any, SupportsInt

import numpy as np

from .errors import InvalidInput

_SEQUENCES = {list, tuple}
_MOST_AXES = 32


def place(index: Iterable[SupportsInt]) -> str:
    """An array index in words."""
    index = tuple(map(int, index))
    if len(index) in (1, 2):
        return ", ".join(f"{word} {i}" for word, i in zip(("row", "column"), index, strict=False))
    return f"index {index}"


def at(index: Sequence[int]) -> str:
    """The end of a message about an entry of an array. A scalar has no place."""
    return f" at {place(index)}" if len(index) else ""


def unwrapped(values: Any, name: str, index: tuple[int, ...] = ()) -> Any:
    """A plain array for anything like one, also inside lists. Other objects stay as they are.

    A masked entry or a unit is refused. ``index`` says where ``values`` lies in the argument.
    """
    if _is_plain(type(values)):
        return values
    if isinstance(values, list | tuple):
        if len(index) > _MOST_AXES or _holds_plain(values):
            return values
        return [unwrapped(part, name, (*index, i)) for i, part in enumerate(values)]
    require_no_unit(values, name, index)
    if hasattr(type(values), "dims") and hasattr(type(values), "data"):  # xarray
        return unwrapped(values.data, name, index)
    if hasattr(type(values), "__dask_graph__"):
        values = values.compute()
        require_no_unit(values, name, index)
    if not hasattr(values, "__array__"):
        return values
    array = np.asanyarray(values)
    mask = np.asarray(getattr(array, "mask", False))
    if mask.dtype == bool and mask.any():
        raise InvalidInput(f"{name} is masked{at((*index, *np.argwhere(mask)[0]))}")
    return np.asarray(array)


def _is_plain(kind: type) -> bool:
    return kind is np.ndarray or issubclass(kind, int | float | np.generic | Fraction)


def _holds_plain(values: list | tuple) -> bool:
    """Whether a list, or a list of lists, has no wrapper. This looks at types only, for speed."""
    kinds = set(map(type, values))
    if kinds <= _SEQUENCES:
        kinds = set(map(type, chain.from_iterable(values)))
    return all(map(_is_plain, kinds))


def require_no_unit(values: object, name: str, index: tuple[int, ...] = ()) -> None:
    """Refuse numbers with a unit, which NumPy would drop."""
    for attribute in ("unit", "units"):
        unit = getattr(values, attribute, None)
        # astropy, pint and unyt all name their classes so. Text is a mere label, as in xarray.
        if "Unit" in type(unit).__name__ and str(unit) not in ("", "dimensionless"):
            raise InvalidInput(
                f"{name} has the unit {unit}{at(index)}; pass plain numbers, with all lengths in "
                "one unit, as from astropy's .to_value(unit) or pint's .m_as(unit)"
            )
