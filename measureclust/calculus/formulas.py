"""From formulas as users write them to clean SymPy expressions."""

import math
import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import sympy as sp

from .._core.errors import InvalidInput, Undecided
from ..numbers.decimals import Rounded, as_typed
from ..numbers.symbolic import within_reason

Limit = tuple[sp.Symbol, sp.Expr, sp.Expr]

_LARGEST_EXPONENT = 100_000
_MOST_NODES, _MOST_DEPTH = 1_000_000, 150
_UNEVALUATED = sp.Sum, sp.Product, sp.Derivative, sp.Integral, sp.Limit, sp.Subs, sp.UnevaluatedExpr


def as_formula(value: object, name: str, variables: Sequence[sp.Symbol] = ()) -> sp.Expr:
    """A real expression in ``variables`` without floats. Text is refused, never evaluated."""
    expr = _as_expression(value, name)
    if expr.is_Rational:
        return expr
    nodes = _nodes(expr, name)
    if any(isinstance(node, _UNEVALUATED) for node in nodes):
        expr = within_reason(expr.doit, patience=8)
        if expr is None:
            raise Undecided(f"SymPy found no closed form for the sum or integral in {name}")
        nodes = _nodes(expr, name)
    stray = sorted(map(str, expr.free_symbols - set(variables)))
    if stray:
        twin = stray[0] in map(str, variables)
        hint = "its assumptions differ from the limits' symbol" if twin else "give it a value"
        raise InvalidInput(f"{name} has the stray symbol {', '.join(stray)}: {hint}")
    for node in nodes:
        if not _is_mathematics(node):
            what = "undefined function" if isinstance(node, sp.Function) else "unsupported object"
            raise InvalidInput(f"{name} has the {what} {node}")
        if isinstance(node, sp.DiracDelta):
            raise InvalidInput(f"{name} holds DiracDelta; add an atom with Dirac(point)")
    if expr is sp.nan or sp.zoo in nodes:
        raise InvalidInput(f"{name} is undefined: {expr}")
    expr = expr.xreplace({node: _as_typed(node) for node in nodes if node.is_Float})
    # SymPy leaves beta(2, 5) as it is, which hides that a beta density is a polynomial.
    constants = [c for c in expr.atoms(sp.beta, sp.catalan) if c.is_number]
    expr = expr.xreplace({constant: constant.rewrite(sp.gamma) for constant in constants})
    return _without_i(expr) if sp.I in nodes else expr


def as_number(value: object, name: str) -> sp.Expr:
    """An exact real number, or an infinity."""
    number = as_formula(value, name)
    if not (number.is_extended_real or number.evalf().is_extended_real):
        raise InvalidInput(f"{name} must be a real number, not {number}")
    return number


def as_limits(limits: Sequence[object]) -> tuple[Limit, ...]:
    """Triples ``(x, lo, hi)`` with distinct symbols and exact ends, ``lo < hi``."""
    if not limits:
        raise InvalidInput("Density needs limits (x, lo, hi) for each variable, or on=curve")
    clean: dict[sp.Symbol, Limit] = {}
    for limit in limits:
        if not isinstance(limit, tuple | list | sp.Tuple) or len(limit) != 3:
            raise InvalidInput(f"limits must be triples (x, lo, hi), not {limit!r}")
        symbol = limit[0]
        if not isinstance(symbol, sp.Symbol):
            raise InvalidInput(f"limits must start with a SymPy symbol, not {symbol!r}")
        if symbol in clean:
            raise InvalidInput(f"limits are given twice for {symbol}")
        lo = as_number(limit[1], f"the lower limit of {symbol}")
        hi = as_number(limit[2], f"the upper limit of {symbol}")
        if any(end.is_finite and abs(end) > sys.float_info.max for end in (lo, hi)):
            raise InvalidInput(f"a limit of {symbol} is too large for a float; oo is allowed")
        if (lo < hi) is not sp.true:
            raise InvalidInput(f"the limits of {symbol} must have lo < hi, but are {lo} and {hi}")
        clean[symbol] = symbol, lo, hi
    return tuple(clean.values())


def shortened(text: object, most: int = 200) -> str:
    """A formula or a message as text, with its middle left out if it is long."""
    if isinstance(text, sp.Basic):
        # Python refuses to print an integer of thousands of digits.
        long = [r for r in text.atoms(sp.Rational) if max(abs(r.p), r.q) > 10**most]
        text = text.xreplace({number: number.evalf() for number in long})
    text = str(text)
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 2 :]}"


def _nodes(expr: sp.Expr, name: str) -> list[sp.Basic]:
    """The subexpressions. A formula that SymPy could not even walk through is refused."""
    nodes: list[sp.Basic] = []
    layer, size = {id(expr): (expr, 1)}, 0
    for _ in range(_MOST_DEPTH):
        below: dict[int, tuple[sp.Basic, int]] = {}
        for node, count in layer.values():
            nodes.append(node)
            size += count
            for part in node.args:
                below[id(part)] = part, count + below.get(id(part), (part, 0))[1]
        if size > _MOST_NODES:
            raise InvalidInput(f"{name} has more than {_MOST_NODES:,} terms when written out")
        if not (layer := below):
            return nodes
    raise InvalidInput(f"{name} is nested more than {_MOST_DEPTH} deep")


def _is_mathematics(node: sp.Basic) -> bool:
    """Whether a node is SymPy's or ours, and so prints no text that a user chose."""
    if isinstance(node, sp.Symbol):
        return True
    home = str(type(node).__module__).partition(".")[0]
    return home in ("sympy", "measureclust") and not hasattr(node, "name")


def _as_expression(value: object, name: str) -> sp.Expr:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, Rounded):
        value = value.exact
    if isinstance(value, sp.Poly):
        return value.as_expr()
    if isinstance(value, sp.Expr) and not isinstance(value, sp.Lambda) and not value.is_Matrix:
        return value
    if isinstance(value, np.timedelta64):
        raise InvalidInput(f"{name} is a duration; convert it to the unit that you mean")
    if isinstance(value, numbers.Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal) and value.is_finite():
        return sp.Rational(*value.as_integer_ratio())
    if isinstance(value, numbers.Real | Decimal):
        # A float32 prints as it was typed, but gains digits when it is widened.
        return sp.Float(float(str(value) if isinstance(value, np.floating) else value))
    if isinstance(value, str | bytes):
        raise InvalidInput(f"{name} is a string, which is never evaluated; write it in SymPy")
    hint = "; Density.from_function takes a callable" if callable(value) else ""
    raise InvalidInput(
        f"{name} must be a number or a SymPy expression, not {type(value).__name__}{hint}"
    )


def _without_i(expr: sp.Expr) -> sp.Expr:
    """A formula with its moduli and its real and imaginary parts in real terms, as in spectra."""
    reals = {symbol: sp.Dummy(real=True) for symbol in expr.free_symbols}

    def in_real_terms(node: sp.Expr) -> sp.Expr:
        real, imaginary = node.args[0].xreplace(reals).as_real_imag()
        part = {sp.re: real, sp.im: imaginary, sp.Abs: sp.sqrt(real**2 + imaginary**2)}
        return part[node.func].xreplace({dummy: symbol for symbol, dummy in reals.items()})

    return expr.replace(
        lambda node: node.func in (sp.re, sp.im, sp.Abs) and node.has(sp.I), in_real_terms
    )


def _as_typed(number: sp.Float) -> sp.Expr:
    """`as_typed`, also for a float with more digits or a wider range."""
    value = float(number)
    if sp.Float(value) != number:
        if abs(exponent := sp.log(abs(sp.Float(number, 15))) / math.log(10)) > _LARGEST_EXPONENT:
            raise InvalidInput(
                f"a float near 10**{float(exponent):.0f} is too extreme; "
                "write it with exp or a power"
            )
        return sp.Rational(*Decimal(str(number)).as_integer_ratio())
    return sp.sympify(as_typed(value), strict=True)
