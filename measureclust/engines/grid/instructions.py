"""Two operations for which the compiler would take branches."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.np import numpy_support

from ..._core.kernels import kernel
from ..._core.vectors import Definition, Values, _repeated, intrinsic


@intrinsic
def choose(_: object, condition: types.Type, first: types.Type, second: types.Type) -> Definition:
    """``first if condition else second``, in the type of ``first``.

    The compiler would take a branch, even for a product with the condition, and on noisy cells the
    processor would guess it wrong half of the time.
    """

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return first(types.boolean, first, first), generate


@kernel(inline="always")
def group_bits(itemsize: int) -> int:
    """The logarithm of how many values `steps_back` compares at once."""
    return 5 if itemsize == 2 else 4


@intrinsic
def steps_back(_: object, values: types.Array, last: types.Type, level: types.Type) -> Definition:
    """How far before ``last`` the nearest value below a level lies, but at most a whole group."""
    fan = 1 << group_bits.py_func(numpy_support.as_dtype(values.dtype).itemsize)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values
    ) -> ir.Value:
        array, index, bound = arguments
        vector = ir.VectorType(context.get_value_type(values.dtype), fan)
        data = context.make_array(values)(context, builder, array).data
        first = builder.gep(data, [builder.sub(index, index.type(fan - 1))])
        window = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        compare = (
            builder.fcmp_ordered if values.dtype in types.real_domain else builder.icmp_unsigned
        )
        bits = builder.bitcast(
            compare("<", window, _repeated(builder, vector, bound)), ir.IntType(fan)
        )
        return builder.zext(builder.ctlz(bits, cgutils.false_bit), index.type)

    return types.int64(values, types.int64, values.dtype), generate
