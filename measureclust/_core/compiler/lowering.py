"""Short translations of what most lines of a kernel do: loop, calculate, and index arrays.

numba's general ones mean the same in several times as many instructions, which are slow to write
and which LLVM then has to remove.
"""

import operator
from typing import Any

from llvmlite.ir import IRBuilder, Value
from numba.core import cgutils, ir, types
from numba.core.ir_utils import get_definition, guard
from numba.core.lowering import Lower

SCALAR = types.Number | types.Boolean


def is_entry(array: types.Type, index: types.Type) -> bool:
    """Whether these are the types of an array of numbers and of an integer for each axis."""
    parts: Any = index if isinstance(index, types.BaseTuple) else [index]
    return (
        type(array) is types.Array
        and isinstance(array.dtype, SCALAR)
        and array.aligned
        and len(parts) == array.ndim > 0
        and all(isinstance(part, types.Integer) for part in parts)
    )


class ShortLower(Lower):
    """The translator of one function from numba's form to LLVM's."""

    def init(self) -> None:
        super().init()
        self._owners = self._find_owners() if self.context.enable_nrt else set()
        for block in self.blocks.values():
            block.body = [
                step
                for step in block.body
                if not isinstance(step, ir.Del) or step.value in self._owners
            ]

    def _find_owners(self) -> set[str]:
        """The variables that must count their references.

        The caller holds the arguments throughout, so those need not, nor their fields and views.
        """
        models = self.context.data_model_manager
        loans = [
            (step.target.name, self._lender(step.value))
            for block in self.blocks.values()
            for step in block.find_insts(ir.Assign)
            if models[self.typeof(step.target.name)].contains_nrt_meminfo()
        ]
        owners = {name for name, lender in loans if lender is None}
        while more := {name for name, lender in loans if lender in owners} - owners:
            owners |= more
        return owners

    def _lender(self, value: Any) -> str | None:
        """The variable in whose memory a value lies, or None if it may have its own."""
        if isinstance(value, ir.Arg | ir.Var):
            return None if self.generator_info else value.name
        if not isinstance(value, ir.Expr) or value.op not in ("getattr", "getitem"):
            return None
        whole = self.typeof(value.value.name)
        if value.op == "getattr":
            return value.value.name if isinstance(whole, types.BaseTuple) else None
        is_view = isinstance(self.typeof(value.index.name), types.Integer | types.SliceType)
        return value.value.name if is_view and isinstance(whole, types.Array) else None

    def lower_inst(self, inst: Any) -> None:
        counts = self.context.enable_nrt
        if counts and isinstance(inst, ir.Assign) and inst.target.name not in self._owners:
            self.context.enable_nrt = self._lender(inst.value) is None
        super().lower_inst(inst)
        self.context.enable_nrt = counts

    def lower_expr(self, resty: Any, expr: Any) -> Value:
        if expr.op in ("getiter", "iternext", "pair_first", "pair_second"):
            name, kind = expr.value.name, self.typeof(expr.value.name)
            if expr.op == "getiter" and self._has_unit_step(expr.value):
                return _enter_range(self.builder, self.loadvar(name))
            if expr.op == "iternext" and isinstance(kind, types.RangeIteratorType):
                return _next_in_range(self.builder, self.loadvar(name))
            if isinstance(kind, types.Pair) and isinstance(kind.first_type, SCALAR):
                return self.builder.extract_value(self.loadvar(name), int(expr.op == "pair_second"))
        return super().lower_expr(resty, expr)

    def _has_unit_step(self, iterable: ir.Var) -> bool:
        call = guard(get_definition, self.func_ir, iterable)
        if not isinstance(call, ir.Expr) or call.op != "call" or call.vararg or len(call.args) > 2:
            return False
        return getattr(self.typeof(call.func.name), "typing_key", None) is range

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Value:
        signature, typing = self.fndesc.calltypes[expr], self.context.typing_context
        # numba turns a power with a constant exponent into products.
        if op is operator.pow or not all(isinstance(kind, SCALAR) for kind in signature.args):
            return super().lower_binop(resty, expr, op)
        chosen = typing.resolve_function_type(op, signature.args, {})
        calculate = self.context.get_function(typing.resolve_value_type(op), chosen)
        operands = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        result = calculate(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Value:
        array, place = self.typeof(value.name), signature.args[1]
        if not is_entry(array, place):
            return super().lower_getitem(resty, expr, value, index, signature)
        address = self._address(value, index, place)
        entry = self.context.unpack_value(self.builder, array.dtype, address)
        return self.context.cast(self.builder, entry, array.dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        array, (_, place, given) = self.typeof(target_var.name), signature.args
        if not is_entry(array, place):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        address = self._address(target_var, index_var, place)
        entry = self.context.cast(
            self.builder, self._cast_var(value_var, given), given, array.dtype
        )
        return self.context.pack_value(self.builder, array.dtype, entry, address)

    def _address(self, array: ir.Var, index: ir.Var, place: Any) -> Value:
        context, builder, kind = self.context, self.builder, self.typeof(array.name)
        whole, field = self.loadvar(array.name), context.data_model_manager[kind].get_field_position

        def along_axes(name: str) -> list[Value]:
            return [builder.extract_value(whole, [field(name), axis]) for axis in range(kind.ndim)]

        shape, indices = along_axes("shape"), [self._cast_var(index, place)]
        if is_tuple := isinstance(place, types.BaseTuple):
            indices = cgutils.unpack_tuple(builder, indices[0])
        for axis, part in enumerate(place if is_tuple else [place]):
            indices[axis] = at = context.cast(builder, indices[axis], part, types.intp)
            if part.signed:
                from_end = builder.icmp_signed("<", at, at.type(0))
                indices[axis] = builder.select(from_end, builder.add(at, shape[axis]), at)
        data, is_checked = builder.extract_value(whole, field("data")), context.enable_boundscheck
        strides = along_axes("strides") if kind.layout == "A" else None
        return cgutils.get_item_pointer2(
            context, builder, data, shape, strides, kind.layout, indices, boundscheck=is_checked
        )


def _enter_range(builder: IRBuilder, bounds: Value) -> Value:
    """numba's iterator over a range whose step is 1: its place, stop, step and count."""
    start, stop = builder.extract_value(bounds, 0), builder.extract_value(bounds, 1)
    length, zero = builder.sub(stop, start), start.type(0)
    count = builder.select(builder.icmp_signed(">", length, zero), length, zero)
    place, left = (cgutils.alloca_once_value(builder, value) for value in (start, count))
    return cgutils.make_anonymous_struct(builder, [place, stop, start.type(1), left])


def _next_in_range(builder: IRBuilder, iterator: Value) -> Value:
    """The next number, and whether there is one."""
    place, step, left = (builder.extract_value(iterator, field) for field in (0, 2, 3))
    number, count = builder.load(place), builder.load(left)
    is_valid = builder.icmp_signed(">", count, count.type(0))
    with builder.if_then(is_valid):
        builder.store(builder.sub(count, count.type(1), flags=["nsw"]), left)
        builder.store(builder.add(number, step), place)
    return cgutils.make_anonymous_struct(builder, [number, is_valid])
