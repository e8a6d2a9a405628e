"""Two processor instructions that kernels cannot reach through plain Python."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# Callers leave out the first argument, which numba supplies.
_intrinsic: Any = intrinsic


@_intrinsic
def eight_below(context: Any, values: Any, group: Any, level: Any) -> Any:
    """A bit for each of the float64 ``values[8 * group :][:8]`` that is below ``level``.

    This is one vector comparison, which the compiler does not find in a loop.
    """

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index, bound = arguments
        vector = ir.VectorType(ir.DoubleType(), 8)
        data = target.make_array(values)(target, builder, array).data
        address = builder.gep(builder.bitcast(data, vector.as_pointer()), [index])
        bounds = ir.Constant(vector, None)
        for lane in range(8):
            bounds = builder.insert_element(bounds, bound, ir.IntType(32)(lane))
        below = builder.fcmp_ordered("<", builder.load(address, align=8), bounds)
        return builder.bitcast(below, ir.IntType(8))

    return types.uint8(values, types.int64, types.float64), generate


@_intrinsic
def prefetch(context: Any, values: Any, index: Any) -> Any:
    """Start loading an entry of a contiguous array into the cache. A wrong address does no harm."""

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = target.make_array(values)(target, builder, arguments[0]).data
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.none(values, types.int64), generate
