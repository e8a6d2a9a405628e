"""Two operations for which numba by itself would not use vector instructions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

#: A tile of this shape fills twelve of the sixteen registers of AVX2.
TILE_ROWS = 6
TILE_COLUMNS = 16


@intrinsic
def accumulate(typing: Any, total: Any, term: Any) -> Any:
    """``total + term``, in a sum that may be regrouped. ``fastmath`` would regroup the terms too."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


@intrinsic
def screen_tile(typing: Any, block: Any, panel: Any, estimates: Any) -> Any:
    """Multiply two contiguous float32 matrices in registers, and test the result at once.

    ``block`` is ``(TILE_ROWS, d + 3)`` and ``panel`` is ``(d + 2, TILE_COLUMNS)``. This sets
    ``estimates = block[:, :d] @ panel[:d] + block[:, [d]] + panel[d]``. Bit ``i`` of the result
    says whether any of ``estimates[i] < block[i, d + 1] + block[i, d + 2] * panel[d + 1]``.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        lanes = ir.VectorType(ir.IntType(32), TILE_COLUMNS)
        width = builder.extract_value(left.shape, 1)
        number = width.type
        d, after, last = (builder.sub(width, number(back)) for back in (3, 2, 1))
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{TILE_COLUMNS}f32"
        )

        def row_at(array: Any, row: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

        def repeated(row: int, column: Any) -> Any:
            offset = builder.add(builder.mul(width, number(row)), column)
            entry = builder.load(builder.gep(left.data, [offset]))
            first = builder.insert_element(vector(None), entry, lanes.element(0))
            return builder.shuffle_vector(first, first, lanes(None))

        norms = builder.load(row_at(right, d), align=4)
        sums = [
            cgutils.alloca_once_value(builder, builder.fadd(norms, repeated(row, d)))
            for row in range(TILE_ROWS)
        ]
        with cgutils.for_range(builder, d) as loop:
            values = builder.load(row_at(right, loop.index), align=4)
            for row, total in enumerate(sums):
                terms = [repeated(row, loop.index), values, builder.load(total)]
                builder.store(builder.call(fused, terms), total)

        factors = builder.load(row_at(right, after), align=4)
        hits = number(0)
        for row, total in enumerate(map(builder.load, sums)):
            builder.store(total, row_at(out, number(row)), align=4)
            limits = builder.call(fused, [repeated(row, last), factors, repeated(row, after)])
            below = builder.fcmp_ordered("<", total, limits)
            bits = builder.bitcast(below, ir.IntType(TILE_COLUMNS))
            hit = builder.zext(builder.icmp_unsigned("!=", bits, bits.type(0)), number)
            hits = builder.or_(hits, builder.shl(hit, number(row)))
        return hits

    return types.intp(block, panel, estimates), generate
