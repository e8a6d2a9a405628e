"""The values of a record. Each value is checked as it is taken."""

from __future__ import annotations

import builtins
import math
import re
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .._core.arrays import Array, Floats, Indices
from .._core.errors import InvalidInput
from ..trees.walks import subtree_ends
from .writing import MANTISSAS

#: The length of each axis, or None for any. No shape at all accepts every array.
Shape = tuple[int | None, ...] | None


class Members(Protocol):
    """What the nodes of one manifest refer to."""

    root: Node

    @property
    def expressions(self) -> list[Any]:
        """The table of SymPy expressions."""

    def is_real_constant(self, expr: object) -> bool:
        """Whether one of them has the form of a real number."""

    def array(self, name: str) -> Array:
        """One of the arrays."""


class Node:
    """One value of the manifest. Each method gives it as one kind of thing, or refuses it."""

    __slots__ = ("_archive", "value", "where")

    def __init__(self, value: Any, where: str, archive: Members) -> None:
        self.value, self.where, self._archive = value, where, archive

    @property
    def version(self) -> int:
        """The version of the format in which the file was written."""
        return self._archive.root.value["version"]

    def require(self, holds: object, rule: str) -> None:
        """Refuse the file unless a condition holds."""
        if not holds:
            raise InvalidInput(f"{self.where.lstrip('.') or 'the manifest'} must {rule}")

    def __getitem__(self, key: str) -> Node:
        self.require(type(self.value) is dict and key in self.value, f"have the field {key!r}")
        return Node(self.value[key], f"{self.where}.{key}", self._archive)

    def __bool__(self) -> bool:
        """Whether the value is not null."""
        return self.value is not None

    def fields(self) -> dict[str, Node]:
        """An object whose keys are names."""
        is_named = type(self.value) is dict and all(map(str.isidentifier, self.value))
        self.require(is_named, "be an object with plain names")
        return {key: self[key] for key in self.value}

    def list(self, length: int | None = None) -> builtins.list[Node]:
        """A list, of any length by default."""
        self.require(type(self.value) is list, "be a list")
        self.require(length in (None, len(self.value)), f"have {length} entries")
        return [Node(v, f"{self.where}[{i}]", self._archive) for i, v in enumerate(self.value)]

    def text(self, *choices: str) -> Any:
        """Text, or one of some choices."""
        self.require(type(self.value) is str, "be text")
        if choices and self.value not in choices:
            self.require(False, f"be one of {', '.join(choices)}")
        return self.value

    def column_names(self) -> tuple[str, ...] | None:
        """This record's names of columns, which version 1 did not keep."""
        if self.version == 1 or not self["column_names"]:
            return None
        return tuple(name.text() for name in self["column_names"].list())

    def flag(self) -> bool:
        """True or false."""
        self.require(type(self.value) is bool, "be true or false")
        return self.value

    def integer(self, least: int, most: int) -> int:
        """A whole number within limits."""
        fits = type(self.value) is int and least <= self.value <= most
        self.require(fits, f"be a whole number from {least} to {most}")
        return self.value

    def hexadecimal(self) -> int:
        """A whole number of any size."""
        self.require(re.fullmatch("-?0x[0-9a-f]+", self.text()), "be a hexadecimal number")
        return int(self.value, 16)

    def real(self, least: float = -math.inf) -> float:
        """A float, which may be infinite."""
        value = self.number()
        self.require(type(value) in (int, float) and value >= least, f"be a float from {least} on")
        self.require(type(value) is float or abs(value) <= 2**53, "be a float")
        return float(value)

    def number(self) -> Any:
        """An int, a float that is not NaN, a Fraction or a constant SymPy expression."""
        value = self.value
        if (type(value) is int and abs(value) <= 2**53) or value in ("inf", "-inf"):
            return value if type(value) is int else float(value)
        if type(value) is not dict:
            self.require(type(value) is float and math.isfinite(value), "be a number")
            return value
        if "integer" in value:
            return self["integer"].hexadecimal()
        if "fraction" in value:
            numerator, denominator = (part.hexadecimal() for part in self["fraction"].list(2))
            self.require(denominator > 0, "have a positive denominator")
            return Fraction(numerator, denominator)
        constant = self.expression()
        self.require(self._archive.is_real_constant(constant), "be a real number")
        return constant

    def numbers(self, length: int | None = None) -> builtins.list[Any]:
        """A list of `number`s."""
        return [entry.number() for entry in self.list(length)]

    def expression(self) -> Any:
        """A SymPy expression."""
        place, table = self["expression"], self._archive.expressions
        return table[place.integer(0, len(table) - 1)]

    def array(self, kinds: str, shape: Shape) -> Array:
        """An array with one of NumPy's kinds of dtype."""
        if type(self.value) is dict and "exponents" in self.value:
            exponents = self["exponents"].indices(shape, -(2**15), 2**15)
            mantissas = self["mantissas"].array("f", (MANTISSAS, *exponents.shape))
            with np.errstate(all="ignore"):
                array = np.ldexp(mantissas.sum(axis=0, dtype=np.longdouble), exponents)
        else:
            array = self._archive.array(self["array"].text())
        self.require(array.dtype.kind in kinds, f"not have the type {array.dtype}")
        if shape is not None:
            fits = all(want in (None, got) for want, got in zip(shape, array.shape, strict=False))
            self.require(fits and len(shape) == array.ndim, f"not have the shape {array.shape}")
        return array

    def indices(
        self, shape: Shape, least: int, stop: int, dtype: DTypeLike | None = np.int64
    ) -> Indices:
        """An array of integers in ``range(least, stop)``. A ``dtype`` of None keeps the file's."""
        array = self.array("i", shape)
        fits = not array.size or least <= int(array.min()) <= int(array.max()) < stop
        self.require(fits, f"hold integers from {least} to {stop - 1}")
        return array.astype(dtype or array.dtype, copy=False)

    def preorder(self) -> Indices:
        """The parents of a forest in which each node is followed by its descendants."""
        parents = self.indices((None,), -1, 2**62, None)
        parents = parents.astype(np.promote_types(parents.dtype, np.int32), copy=False)
        self.require((parents < np.arange(len(parents))).all(), "come before their children")
        ends = np.append(subtree_ends(parents), len(parents))
        self.require((ends[:-1] <= ends[parents]).all(), "be in preorder")
        return parents

    def structured(self) -> Indices:
        """The parents of a `preorder` without chains."""
        parents = self.preorder()
        self.require((np.bincount(parents + 1)[1:] != 1).all(), "give no cluster an only child")
        return parents

    def floats(
        self, shape: Shape, least: float = -math.inf, *, infinite: bool = False, nan: bool = False
    ) -> Floats:
        """An array of float64 from ``least`` on, by default all finite."""
        array = self.array("f", shape)
        self.require(array.dtype == np.float64, "hold float64 values")
        if array.size and not nan:
            low, high = array.min(), array.max()
            self.require(low >= least, f"hold neither NaN nor values below {least}")
            self.require(infinite or -np.inf < low <= high < np.inf, "hold finite values")
        return array
