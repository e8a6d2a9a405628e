"""SymPy expressions as a table of nodes over fixed constructors. No text is ever parsed.

A node is a list: a name, then its arguments. Most arguments are the places of earlier nodes.
"""

import math
from functools import lru_cache

import sympy as sp
from sympy.codegen import cfunctions, numpy_nodes, scipy_nodes
from sympy.functions.elementary.piecewise import ExprCondPair

from .._core.errors import InvalidInput
from ..calculus.cells import tape
from ..calculus.line import symbolic
from ..calculus.line.constants import X
from .reading import Node
from .writing import Unstorable

_CONSTANTS = {
    **{name: getattr(sp, name) for name in ("pi", "E", "I", "oo", "zoo", "nan", "true", "false")},
    **{name: getattr(sp, name) for name in ("EulerGamma", "Catalan", "GoldenRatio")},
    "TribonacciConstant": sp.TribonacciConstant,
    "-oo": -sp.oo,
    "bound": symbolic.as_function(X + 1).variables[0],
}
# Their work grows with the length of an argument, where that of the others grows with its value.
_TAME = """Add Mul Abs sign re im arg conjugate floor ceiling frac Mod Min Max Heaviside Piecewise
And Or Not Xor ITE Implies Equivalent Equality Unequality LessThan StrictLessThan GreaterThan
StrictGreaterThan log asin acos atan acot asec acsc atan2 asinh acosh atanh acoth asech acsch
LambertW log1p log2 log10 hypot Sqrt"""
_ELEMENTARY = """Pow exp sin cos tan cot sec csc sinc sinh cosh tanh coth sech csch
erf erfc erfi erf2 erfinv erfcinv fresnels fresnelc Ei li Li Si Ci Shi Chi besseli besselj besselk
bessely airyai airybi airyaiprime airybiprime elliptic_k elliptic_e elliptic_f elliptic_pi
hankel1 hankel2 expm1 exp2 cosm1 logaddexp logaddexp2"""
_SPECIAL = """gamma loggamma polygamma lowergamma uppergamma beta betainc betainc_regularized expint
factorial factorial2 binomial RisingFactorial FallingFactorial catalan harmonic zeta dirichlet_eta
polylog lerchphi jn yn legendre assoc_legendre hermite hermite_prob
laguerre assoc_laguerre chebyshevt chebyshevu gegenbauer jacobi SingularityFunction bernoulli
subfactorial powm1"""
_SYMPY = vars(cfunctions) | vars(numpy_nodes) | vars(scipy_nodes) | vars(sp)
_FUNCTIONS = {name: _SYMPY[name] for name in f"{_TAME} {_ELEMENTARY} {_SPECIAL}".split()}
# The others take no option to stay unevaluated.
_UNEVALUATED = _FUNCTIONS.keys() - {"betainc_regularized", "logaddexp", "logaddexp2"}
_CONSTRUCTORS = _FUNCTIONS | {
    "minimum": numpy_nodes.minimum,
    "maximum": numpy_nodes.maximum,
    "Case": ExprCondPair,
    "Lambda": sp.Lambda,
    "Log": tape.Log,
    "LogSum": tape.LogSum,
    "Positive": tape.Positive,
    "RealRoot": symbolic.RealRoot,
    "ValueAt": symbolic.ValueAt,
    "RationalIntegral": symbolic.RationalIntegral,
    "Combination": symbolic.Combination,
}
#: For each of this package's numbers, how many functions and how many constants it takes.
_SIGNATURES = {
    "RealRoot": (1, 3),
    "ValueAt": (1, 1),
    "RationalIntegral": (1, 2),
    "Combination": (0, 1),
}
_ASSUMPTIONS = """algebraic antihermitian commutative complex composite even extended_negative
extended_nonnegative extended_nonpositive extended_nonzero extended_positive extended_real finite
hermitian imaginary infinite integer irrational negative noninteger nonnegative nonpositive nonzero
odd positive prime rational real transcendental zero"""
_NAMES = {value: name for name, value in (_CONSTANTS | _CONSTRUCTORS).items()}
_GROWING = dict.fromkeys(_ELEMENTARY.split(), 2**256) | dict.fromkeys(_SPECIAL.split(), 10**6)

_MOST_DEPTH, _MOST_BITS, _MOST_DEGREE = 200, 2**26, 1000


class Table:
    """Appends the nodes of expressions to a list. What they share is written once."""

    def __init__(self, nodes: list[object]) -> None:
        self._nodes, self._budget = nodes, _SizeLimit()
        # SymPy's own equality would take different numbers of one value for the same.
        self._places: dict[object, int] = {}
        self._seen: dict[int, tuple[int, sp.Basic]] = {}

    def add(self, expr: sp.Basic, depth: int = 0) -> int:
        """The place of an expression's node."""
        if not isinstance(expr, sp.Basic) or depth > _MOST_DEPTH:
            raise Unstorable(f"this {type(expr).__name__} cannot be saved")
        if id(expr) not in self._seen and isinstance(expr, sp.Contains):
            self._seen[id(expr)] = self.add(_inequalities(*expr.args), depth + 1), expr
        if id(expr) not in self._seen:
            arguments = [self.add(argument, depth + 1) for argument in _arguments(expr)]
            node = _leaf(expr) or [_name(expr), *arguments]
            key = expr if expr.is_Symbol else tuple(node)
            if key not in self._places:
                self._budget.admit(expr, arguments)
                self._places[key] = len(self._nodes)
                self._nodes.append(node)
            self._seen[id(expr)] = self._places[key], expr
        return self._seen[id(expr)][0]


def _inequalities(element: sp.Expr, domain: sp.Set) -> sp.Basic:
    if not hasattr(domain, "as_relational"):
        raise Unstorable(f"the set {type(domain).__name__} cannot be saved")
    return domain.as_relational(element)


def _name(expr: sp.Basic) -> str:
    if isinstance(expr, sp.CRootOf | sp.Lambda):
        return "Lambda" if isinstance(expr, sp.Lambda) else "CRootOf"
    if type(expr) not in _NAMES:
        raise Unstorable(f"the function {type(expr).__name__} cannot be saved")
    return _NAMES[type(expr)]


def _arguments(expr: sp.Basic) -> tuple[sp.Basic, ...]:
    if isinstance(expr, sp.CRootOf):
        return expr.poly.gen, sp.Integer(expr.index), *expr.poly.all_coeffs()
    return (*expr.variables, expr.expr) if isinstance(expr, sp.Lambda) else expr.args


def _leaf(expr: sp.Basic) -> list[object] | None:
    if expr.is_Rational:
        return ["Rational", hex(expr.p), hex(expr.q)]
    if expr.is_Float:
        sign, mantissa, exponent, _ = expr._mpf_
        return ["Float", hex(-mantissa if sign else mantissa), int(exponent), expr._prec]
    if expr.is_Atom and expr in _NAMES:
        return [_NAMES[expr]]
    if isinstance(expr, sp.Symbol):
        known = {key: on for key, on in expr.assumptions0.items() if key in _ASSUMPTIONS.split()}
        return ["Symbol" if type(expr) is sp.Symbol else "Dummy", expr.name, known]
    return None


def read_table(table: Node) -> list[sp.Basic]:
    """The expression of each node. Nothing is simplified, so each has the form that was saved."""
    built: list[sp.Basic] = []
    budget = _SizeLimit()
    for node in table.list():
        node.require(node.list(), "not be empty")
        head, *rest = node.list()
        name, places = head.text(), []
        if name in _CONSTRUCTORS or name == "CRootOf":
            places = [argument.integer(0, len(built) - 1) for argument in rest]
        try:
            expr = _built(name, [built[i] for i in places]) if places else _read_leaf(name, node)
            budget.admit(expr, places)
        except InvalidInput:
            raise
        except Exception as error:  # SymPy has no one error for arguments of the wrong kind.
            raise InvalidInput(f"{node.where[1:]} is no valid {name}: {error}") from error
        built.append(expr)
    return built


def _read_leaf(name: str, node: Node) -> sp.Basic:
    if name == "Rational":
        numerator, denominator = (part.hexadecimal() for part in node.list(3)[1:])
        node.require(denominator > 0, "have a positive denominator")
        return sp.Rational(numerator, denominator)
    if name == "Float":
        _, mantissa, exponent, bits = node.list(4)
        power = sp.Integer(2) ** exponent.integer(-(2**20), 2**20)
        return sp.Float(mantissa.hexadecimal() * power, precision=bits.integer(1, 2**20))
    if name in ("Symbol", "Dummy"):
        _, label, facts = node.list(3)
        assumptions = {key: fact.flag() for key, fact in facts.fields().items()}
        facts.require(set(assumptions) <= set(_ASSUMPTIONS.split()), "hold SymPy's assumptions")
        return (sp.Symbol if name == "Symbol" else sp.Dummy)(label.text(), **assumptions)
    node.require(name in _CONSTANTS and node.list(1), "be a known kind of node")
    return _CONSTANTS[name]


def _built(name: str, arguments: list[sp.Basic]) -> sp.Basic:
    functions, constants = _SIGNATURES.get(name, (0, len(arguments)))
    are_functions = [isinstance(argument, sp.Lambda) for argument in arguments]
    if are_functions != [True] * functions + [False] * constants:
        raise TypeError("it has the wrong arguments")
    if name in _SIGNATURES and not all(map(is_real_constant, arguments[functions:])):
        raise TypeError("it takes real numbers")
    is_arithmetic = name in ("Add", "Mul") or name in _GROWING
    if is_arithmetic and not all(isinstance(argument, sp.Expr) for argument in arguments):
        raise TypeError("it takes numbers and formulas")
    if name == "CRootOf":
        variable, index, *coefficients = arguments
        if len(coefficients) > _MOST_DEGREE or not all(one.is_Integer for one in arguments[1:]):
            raise TypeError(f"it takes at most {_MOST_DEGREE} integers")
        return sp.CRootOf(sp.Poly(coefficients, variable), index, radicals=False)
    if name == "Lambda" and not arguments[1].free_symbols <= {arguments[0]}:
        raise TypeError("it has a stray symbol")
    options = {"evaluate": False} if name in _UNEVALUATED else {}
    return _CONSTRUCTORS[name](*arguments, **options)


@lru_cache(maxsize=4096)
def is_real_constant(expr: sp.Basic) -> bool:
    """Whether an expression has the form of a real number, which may be infinite."""
    is_constant = isinstance(expr, sp.Expr) and expr.is_number
    return is_constant and (expr.is_Rational or not expr.has(sp.I, sp.nan, sp.zoo))


class _SizeLimit:
    """Refuses nodes, such as 10**10**10, that are short to write and endless to work with."""

    def __init__(self) -> None:
        #: For each node its depth, its terms when written out, and its bits when multiplied out.
        self._depths: list[int] = []
        self._terms: list[int] = []
        self._bits: list[float] = []

    def admit(self, expr: sp.Basic, places: list[int]) -> None:
        depth = 1 + max((self._depths[place] for place in places), default=0)
        terms = 1 + sum(self._terms[place] for place in places)
        bits = 1 + sum(self._bits[place] for place in places)
        if expr.is_Rational:
            bits = expr.p.bit_length() + expr.q.bit_length() - 1
        elif name := _NAMES.get(type(expr)):
            for argument in expr.args[expr.is_Pow :] if name in _GROWING else ():
                size = _size(argument)
                bits *= max(size, 1) if expr.is_Pow else 1
                bits = math.inf if size > _GROWING[name] else bits
        # A likelihood's powers of x are huge, but only numbers are ever multiplied out unasked.
        if depth > _MOST_DEPTH or terms > _MOST_BITS or (bits > _MOST_BITS and expr.is_number):
            raise Unstorable(f"an expression ({type(expr).__name__}) is too large or too deep")
        self._depths.append(depth)
        self._terms.append(terms)
        self._bits.append(bits)


def _size(argument: sp.Basic) -> float:
    """The modulus of a finite constant, and otherwise 0."""
    value = abs(argument.evalf(3)) if argument.is_number else sp.nan
    return float(value) if value.is_Float else 0.0
