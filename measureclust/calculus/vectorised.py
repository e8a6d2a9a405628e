"""A clean SymPy expression as a function of NumPy arrays."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp
from scipy import special
from sympy.utilities.lambdify import implemented_function

from .._core.arrays import Floats
from .._core.errors import InvalidInput, Undecided
from ..numbers.wide import Wide, are_doubtful
from .formulas import shortened

# Such a name is no code, and hides nothing that generated code calls.
_PLAIN_NAME = re.compile(r"[a-df-z][0-9]*")
# Numbers beyond 2 to this power, or below its inverse, are kept wide.
_FLOAT_BITS = 900

#: The functions that `lambdify` would give another value or domain than they have in SymPy.
_CORRECTED = {
    function: implemented_function(f"corrected_{function.__name__}", correct)
    for function, correct in {
        sp.factorial: lambda x: special.gamma(x + 1),
        sp.binomial: special.binom,
        sp.FallingFactorial: lambda x, k: special.poch(x - k + 1, k),
        sp.loggamma: special.loggamma,
        sp.Ci: lambda x: np.where(x < 0, np.nan, special.sici(x)[1]),
    }.items()
}


def vectorised(expr: sp.Expr, variables: Sequence[sp.Symbol]) -> Callable[[Floats], Floats]:
    """``expr`` as a function of ``(n, d)`` points. It is NaN where ``expr`` is not real."""
    symbols = expr.atoms(sp.Symbol).union(variables)
    names = {one.name for one in symbols if type(one) is sp.Symbol}
    if len(names) < len(symbols) or not all(map(_PLAIN_NAME.fullmatch, names)):
        # lambdify runs the names as code. Its own `dummify` leaves them in the namespace.
        in_order = sorted(symbols, key=sp.default_sort_key)
        safe = {one: sp.Symbol(f"v{k}", **one.assumptions0) for k, one in enumerate(in_order)}
        return vectorised(expr.xreplace(safe), [safe[one] for one in variables])
    constants = _hard_constants(expr)
    stand_ins = {number: sp.Symbol(f"constant{k}") for k, number in enumerate(constants)}
    body = expr.xreplace(stand_ins).replace(
        lambda node: node.func in _CORRECTED, lambda node: _CORRECTED[node.func](*node.args)
    )
    unknown = "NumPy and SciPy cannot evaluate {}; use Density.from_function"
    try:
        arguments = [*variables, *stand_ins.values()]
        function = sp.lambdify(arguments, body, ["scipy", "numpy"], docstring_limit=0)
    except (NotImplementedError, ValueError) as error:
        raise Undecided(unknown.format(shortened(expr))) from error

    # SciPy's functions do not tell NumPy when they leave the range of floats.
    is_unflagged = expr.has(sp.gamma, sp.factorial, sp.erfc, sp.besseli, sp.besselk)

    def at(points: Floats, kind: Callable[[Floats], Floats | Wide]) -> Floats:
        try:
            values = np.asarray(function(*map(kind, points.T), *constants.values()))
            values = values.astype(np.complex128) if values.dtype == object else values
        except OverflowError as error:
            raise InvalidInput(f"{shortened(expr)} has a number too large for a float") from error
        except (NameError, TypeError, ValueError) as error:
            raise Undecided(unknown.format(shortened(expr))) from error
        if values.dtype.kind == "c":
            values = np.where(values.imag == 0, values.real, np.nan)
        return np.broadcast_to(values, len(points)).astype(np.float64)

    def evaluate(points: Floats) -> Floats:
        escapes: list[object] = []
        with np.errstate(
            all="ignore", over="call", under="call", call=lambda *_: escapes.append(_)
        ):
            values = at(points, np.asarray)
        if (escapes or is_unflagged) and (doubtful := are_doubtful(values)).any():
            with np.errstate(all="ignore"):
                wide = at(points[doubtful], Wide)
            values[doubtful] = np.where(np.isnan(wide), values[doubtful], wide)
        return values

    return evaluate


def _hard_constants(expr: sp.Expr) -> dict[sp.Expr, float | Wide]:
    """The values of functions at constants, which SymPy knows best, and of extreme numbers."""
    constants: dict[sp.Expr, float | Wide] = {}
    for number in expr.atoms(sp.Rational, sp.Pow, sp.Function):
        if number.is_Rational and max(abs(number.p), number.q).bit_length() < _FLOAT_BITS:
            continue
        if number.is_number and (value := number.evalf(20)).is_Float:
            sign, mantissa, exponent, _ = value._mpf_
            if abs(exponent) > _FLOAT_BITS:
                constants[number] = Wide(float((-1) ** sign * mantissa), float(exponent))
            elif number.is_Function:
                constants[number] = float(value)
    return constants
