"""Vector operations on 16-bit integers, which are stored in pairs, as lanes of int32."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pdcluster.core.runtime.simd import LANES, VectorType

PAIR_LANES = 2 * LANES

_INT32 = ir.IntType(32)


def _lanes_at(builder: Any, vector: Any, positions: range) -> Any:
    mask = ir.VectorType(_INT32, len(positions))(list(positions))
    return builder.shuffle_vector(vector, vector, mask)


def _add_pair_products(typing_context: Any, sums: Any, a: Any, b: Any) -> Any:
    """`sums` plus, in each lane, the dot product of the pairs there. On x86 it is `pmaddwd`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = 2 * PAIR_LANES
        halves, widened = ir.VectorType(ir.IntType(16), count), ir.VectorType(_INT32, count)
        left, right = (builder.sext(builder.bitcast(each, halves), widened) for each in values[1:])
        products = builder.mul(left, right)
        even = _lanes_at(builder, products, range(0, count, 2))
        odd = _lanes_at(builder, products, range(1, count, 2))
        return builder.add(values[0], builder.add(even, odd))

    return sums(sums, a, b), emit


def _as_floats(typing_context: Any, sums: Any) -> Any:
    """The first and the second half of the lanes, as two vectors of float64."""
    floats = VectorType(types.float64, LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [_lanes_at(builder, values[0], range(at, at + LANES)) for at in (0, LANES)]
        converted = [builder.sitofp(half, context.get_value_type(floats)) for half in halves]
        return context.make_tuple(builder, signature.return_type, converted)

    return types.UniTuple(floats, 2)(sums), emit


add_pair_products = intrinsic(_add_pair_products)
as_floats = intrinsic(_as_floats)
