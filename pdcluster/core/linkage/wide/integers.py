"""Conversions for 16-bit integers that are stored in pairs, so that a pair can be broadcast."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.vector_type import VectorType

PAIR_LANES = 2 * LANES

_INT32 = ir.IntType(32)


def _lanes_at(builder: Any, vector: Any, positions: range) -> Any:
    mask = ir.VectorType(_INT32, len(positions))(list(positions))
    return builder.shuffle_vector(vector, vector, mask)


def _as_halves(typing_context: Any, pairs: Any) -> Any:
    """The same bits as a vector of int16."""
    halves = VectorType(types.int16, 2 * PAIR_LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(halves))

    return halves(pairs), emit


def _as_floats(typing_context: Any, sums: Any) -> Any:
    """The first and the second half of the lanes, as two vectors of float64."""
    floats = VectorType(types.float64, LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [_lanes_at(builder, values[0], range(at, at + LANES)) for at in (0, LANES)]
        converted = [builder.sitofp(half, context.get_value_type(floats)) for half in halves]
        return context.make_tuple(builder, signature.return_type, converted)

    return types.UniTuple(floats, 2)(sums), emit


as_halves = intrinsic(_as_halves)
as_floats = intrinsic(_as_floats)
