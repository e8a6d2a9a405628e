"""Operations for which numba by itself would not choose the fast instructions."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

# Callers leave out the first parameter, which no static type can express.
intrinsic: Any = extending.intrinsic

Values = Sequence[ir.Value]
#: An intrinsic's signature, and the function that emits its instructions.
Definition = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value]]

#: A tile of this shape fills twelve of the sixteen registers of AVX2.
TILE_ROWS = 6
TILE_COLUMNS = 16


def _repeated(builder: ir.IRBuilder, vector: ir.VectorType, value: ir.Value) -> ir.Value:
    lanes = ir.VectorType(ir.IntType(32), vector.count)
    first = builder.insert_element(vector(None), value, lanes.element(0))
    return builder.shuffle_vector(first, first, lanes(None))


@intrinsic
def accumulate(_: object, total: types.Type, term: types.Type) -> Definition:
    """``total + term``, in a sum that may be regrouped. Unlike ``fastmath``, it spares the term."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.fadd(*arguments, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


@intrinsic
def screen_tile(
    _: object,
    block: types.Type,
    panel: types.Type,
    limits: types.Type,
    before: types.Type,
    estimates: types.Type,
    hits: types.Type,
) -> Definition:
    """Multiply two contiguous float32 matrices in registers, and test the result at once.

    ``block`` is ``(TILE_ROWS, w + 1)`` and ``panel`` is ``(w + 2, TILE_COLUMNS)``. This sets
    ``estimates = before + block[:, :w] @ panel[:w] + block[:, [w]] + panel[w]``. Bit ``j`` of the
    uint16 ``hits[i]`` says whether ``estimates[i, j] < limits[i] @ (1, panel[w + 1, j])``, and the
    result says whether any bit is set.
    """

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        block, panel, limits, before, estimates, hits = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        number, mask = cgutils.intp_t, ir.IntType(TILE_COLUMNS)
        name = f"llvm.fmuladd.v{TILE_COLUMNS}f32"
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), name
        )

        def address(array: cgutils.Structure, row: ir.Value) -> ir.Value:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

        def load(array: cgutils.Structure, row: ir.Value) -> ir.Value:
            return builder.load(address(array, row), align=4)

        def repeated(array: cgutils.Structure, row: int, column: ir.Value) -> ir.Value:
            start = builder.mul(builder.extract_value(array.shape, 1), number(row))
            entry = builder.load(builder.gep(array.data, [builder.add(start, column)]))
            return _repeated(builder, vector, entry)

        last = builder.extract_value(block.shape, 1)
        width = builder.sub(last, number(1))
        totals = []
        for row in range(TILE_ROWS):
            norms = builder.fadd(load(panel, width), repeated(block, row, width))
            start = builder.fadd(load(before, number(row)), norms)
            totals.append(cgutils.alloca_once_value(builder, start))
        with cgutils.for_range(builder, width) as loop:
            values = load(panel, loop.index)
            for row, total in enumerate(totals):
                terms = [repeated(block, row, loop.index), values, builder.load(total)]
                builder.store(builder.call(fused, terms), total)

        factors, union = load(panel, last), mask(0)
        for row, total in enumerate(map(builder.load, totals)):
            terms = [repeated(limits, row, number(1)), factors, repeated(limits, row, number(0))]
            below = builder.fcmp_ordered("<", total, builder.call(fused, terms))
            bits = builder.bitcast(below, mask)
            builder.store(total, address(estimates, number(row)), align=4)
            builder.store(bits, builder.gep(hits.data, [number(row)]))
            union = builder.or_(union, bits)
        return builder.icmp_unsigned("!=", union, mask(0))

    return types.boolean(block, panel, limits, before, estimates, hits), generate


@intrinsic
def lowest_bit(_: object, bits: types.Type) -> Definition:
    """The position of the lowest bit that is set."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def eight_squares(
    _: object,
    groups: types.Type,
    group: types.Type,
    query: types.Type,
    limit: types.Type,
    out: types.Type,
) -> Definition:
    """Put the squared distances to one group into ``out[:8]``, and give a bit for each in reach."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        table, point, squares = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 4)
        )
        vector = ir.VectorType(ir.DoubleType(), 8)

        d = builder.extract_value(table.shape, 1)
        rows = builder.bitcast(table.data, vector.as_pointer())
        rows = builder.gep(rows, [builder.mul(arguments[1], d)])
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, d) as axis:
            value = _repeated(builder, vector, builder.load(builder.gep(point.data, [axis.index])))
            step = builder.fsub(builder.load(builder.gep(rows, [axis.index]), align=8), value)
            builder.store(builder.fadd(builder.load(total), builder.fmul(step, step)), total)
        total = builder.load(total)
        builder.store(total, builder.bitcast(squares.data, vector.as_pointer()), align=8)
        near = builder.fcmp_ordered("<=", total, _repeated(builder, vector, arguments[3]))
        return builder.bitcast(near, ir.IntType(8))

    return types.uint8(groups, types.int64, query, types.float64, out), generate


@intrinsic
def eight_below(_: object, values: types.Array, group: types.Type, level: types.Type) -> Definition:
    """A bit for each of the floats ``values.flat[8 * group :][:8]`` that is below ``level``.

    This is one vector comparison, which the compiler does not find in a loop.
    """

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        array, index, bound = arguments
        vector = ir.VectorType(context.get_value_type(values.dtype), 8)
        data = context.make_array(values)(context, builder, array).data
        address = builder.gep(builder.bitcast(data, vector.as_pointer()), [index])
        bounds = _repeated(builder, vector, bound)
        below = builder.fcmp_ordered("<", builder.load(address, align=4), bounds)
        return builder.bitcast(below, ir.IntType(8))

    return types.uint8(values, types.int64, values.dtype), generate


@intrinsic
def prefetch(_: object, values: types.Array, index: types.Type) -> Definition:
    """Start loading an entry of a contiguous array into the cache. A wrong address does no harm."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.none(values, types.int64), generate
