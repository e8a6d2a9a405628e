"""Rewrite a formula's conditions so that no curve has values of its own."""

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from .factors import as_product, is_analytic


def almost_everywhere(expr: sp.Expr) -> sp.Expr:
    """The same formula up to a null set. On each border it has the value of one of its sides."""
    if not expr.has(sp.Piecewise, sp.sign, sp.Heaviside):
        return expr
    expr = expr.replace(sp.sign, lambda u: sp.Piecewise((1, u > 0), (-1, u < 0), (0, True)))
    expr = expr.replace(
        sp.Heaviside, lambda u, at: sp.Piecewise((1, u > 0), (0, u < 0), (at, True))
    )
    # For each border, the condition that stands for its positive side.
    sides: dict[sp.Expr, Boolean] = {}

    def generic(relation: Relational) -> Boolean:
        is_order = not isinstance(relation, sp.Eq | sp.Ne)
        gap = relation.gts - relation.lts if is_order else relation.lhs - relation.rhs
        border, is_whole = _sign_changes(gap)
        if not is_order:
            is_null = is_analytic(border) and sp.expand(border) != 0
            return sp.S(isinstance(relation, sp.Ne)) if is_null else relation
        if border.is_number or not is_analytic(border):
            return relation if is_whole else (sp.Ge if "=" in relation.rel_op else sp.Gt)(border, 0)
        own = relation if is_whole else border > 0
        if border.could_extract_minus_sign():
            return sides.setdefault(-border, own.negated).negated
        return sides.setdefault(border, own)

    relations = sorted(expr.atoms(Relational), key=sp.default_sort_key)
    return expr.xreplace({relation: generic(relation) for relation in relations})


def _sign_changes(gap: sp.Expr) -> tuple[sp.Expr, bool]:
    """A formula without the factors that are positive but for a curve, and whether it had none."""
    kept, is_whole = [], True
    for factor in sp.Mul.make_args(as_product(gap) if gap.is_Add else gap):
        base, power = factor.as_base_exp()
        inner = base.args[0] if base.func is sp.Abs else base
        if factor.is_number:
            kept.append(sp.sign(factor))
        elif is_analytic(inner) and (base.func is sp.Abs or power.is_even):
            is_whole = False
        else:
            kept.append(factor)
    return sp.Mul(*kept), is_whole
