"""Operations for which numba by itself would not choose the fast instructions."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Callers leave out the first parameter, which no static type can express.
intrinsic: Any = extending.intrinsic

#: A tile of this shape fills twelve of the sixteen registers of AVX2.
TILE_ROWS = 6
TILE_COLUMNS = 16


@intrinsic
def accumulate(typing: Any, total: Any, term: Any) -> Any:
    """``total + term``, in a sum that may be regrouped. Unlike ``fastmath``, it spares the term."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


@intrinsic
def screen_tile(
    typing: Any, block: Any, panel: Any, limits: Any, before: Any, estimates: Any, hits: Any
) -> Any:
    """Multiply two contiguous float32 matrices in registers, and test the result at once.

    ``block`` is ``(TILE_ROWS, w + 1)`` and ``panel`` is ``(w + 2, TILE_COLUMNS)``. This sets
    ``estimates = before + block[:, :w] @ panel[:w] + block[:, [w]] + panel[w]``. Bit ``j`` of the
    uint16 ``hits[i]`` says whether ``estimates[i, j] < limits[i] @ (1, panel[w + 1, j])``, and the
    result says whether any bit is set.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, panel, limits, before, estimates, hits = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        lanes = ir.VectorType(ir.IntType(32), TILE_COLUMNS)
        number, mask = cgutils.intp_t, ir.IntType(TILE_COLUMNS)
        name = f"llvm.fmuladd.v{TILE_COLUMNS}f32"
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), name
        )

        def address(array: Any, row: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

        def load(array: Any, row: Any) -> Any:
            return builder.load(address(array, row), align=4)

        def repeated(array: Any, row: int, column: Any) -> Any:
            start = builder.mul(builder.extract_value(array.shape, 1), number(row))
            entry = builder.load(builder.gep(array.data, [builder.add(start, column)]))
            first = builder.insert_element(vector(None), entry, lanes.element(0))
            return builder.shuffle_vector(first, first, lanes(None))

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
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate
