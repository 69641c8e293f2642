"""Vectors of 64 bytes for kernels: 8 lanes of float64 or 16 of float32.

LLVM vectorises a plain loop only when it feels like it, and never keeps a tile of sums in
registers. These operations always compile to vector instructions, split into two or four on a
narrower processor, with the same bits on each. They work inside compiled code only.

Vectors support `+ - * /`, and `< <= ==`, which give a mask for `where` and `bits`.
Vectors of int32 support the comparisons only. A strip is as wide as suits the processor.
"""

from typing import Any, TypeAlias

import pdcluster.core.runtime.numba_import  # noqa: F401

# isort: split
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils

from pdcluster.core.runtime.vector_type import (
    INT32,
    INT64,
    VectorType,
    address_of,
    call_llvm,
    fold,
    load_masked,
    load_repeated,
    load_whole,
    operation,
    pick,
    repeat,
    vector_of,
)

Vector: TypeAlias = Any

LANES = 8
LANES_FLOAT32 = 16
LANES_INT16 = 32


def _has_avx512() -> bool:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in features


# The float32 lanes of a strip: the widest vector of which eight sums and their operands stay in
# registers. AVX-512 has 2,048 bytes of those; AVX2 and NEON have 512.
STRIP = 32 if _has_avx512() else 16

_INT32_LANES, _INT64_LANES = ir.VectorType(INT32, LANES), ir.VectorType(ir.IntType(64), LANES)
_EXPONENT_BIAS, _MANTISSA_BITS = _INT32_LANES([1023] * LANES), _INT64_LANES([52] * LANES)


@operation(lambda array, offset: vector_of(array.dtype))
def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load(array, offset)`: the vector at `array.flat[offset:]`, which must hold all lanes."""
    return load_whole(context, builder, signature, values, signature.return_type)


@operation(lambda array, offset, count: vector_of(array.dtype))
def load_first(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load_first(array, offset, count)`: as `load`, but zero and unread from lane `count` on."""
    return load_masked(context, builder, signature, values, signature.return_type)


@operation(lambda array, offset, count: vector_of(types.float64))
def load_doubles(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load_doubles(array, offset, count)`: as `load_first`, but float32 arrives as float64.

    `count` may exceed the lanes, and only a smaller one pays for a mask.
    """
    stored = VectorType(signature.args[0].dtype, LANES)
    result = cgutils.alloca_once(builder, context.get_value_type(stored))
    with builder.if_else(builder.icmp_signed(">=", values[2], INT64(LANES))) as (whole, part):
        with whole:
            builder.store(load_whole(context, builder, signature, values, stored), result)
        with part:
            builder.store(load_masked(context, builder, signature, values, stored), result)
    vector = builder.load(result)
    if stored == signature.return_type:
        return vector
    return builder.fpext(vector, context.get_value_type(signature.return_type))


@operation(lambda array, offset: VectorType(array.dtype, STRIP))
def load_strip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load_strip(array, offset)`: as `load`, for `STRIP` lanes."""
    return load_whole(context, builder, signature, values, signature.return_type)


@operation(lambda array, offset, vector: types.none)
def store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`store(array, offset, vector)`: write all lanes to `array.flat[offset:]`."""
    vector = values[2]
    address = address_of(context, builder, signature, values, INT64(vector.type.count))
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)
    return context.get_dummy_value()


@operation(lambda target, to, source, start, count: types.none)
def copy(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`copy(target, to, source, start, count)`: C's `memmove` between flat arrays of one type.

    Assigning a slice does the same, but takes seconds to compile.
    """
    count, addresses = values[4], []
    for position in (0, 2):
        array = context.make_array(signature.args[position])(context, builder, values[position])
        offset = values[position + 1]
        if context.enable_boundscheck:
            for end in (offset, builder.add(offset, count)):
                cgutils.do_boundscheck(
                    context, builder, end, builder.add(array.nitems, end.type(1))
                )
        addresses.append(builder.gep(array.data, [offset]))
    cgutils.raw_memmove(builder, *addresses, count, array.itemsize)
    return context.get_dummy_value()


@operation(lambda scalar: vector_of(scalar))
def splat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`splat(scalar)`: the scalar in every lane."""
    return repeat(builder, values[0], signature.return_type.lanes)


@operation(lambda array, offset: vector_of(array.dtype))
def broadcast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`broadcast(array, offset)`: `array.flat[offset]` in every lane."""
    return load_repeated(context, builder, signature, values)


@operation(lambda array, offset: VectorType(array.dtype, STRIP))
def broadcast_strip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`broadcast_strip(array, offset)`: as `broadcast`, for `STRIP` lanes."""
    return load_repeated(context, builder, signature, values)


@operation(lambda vector, index: vector.element)
def lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`lane(vector, index)`: one lane as a scalar."""
    return builder.extract_element(*values)


@operation(lambda vector, index, scalar: vector)
def with_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`with_lane(vector, index, scalar)`: one lane replaced; none if the int64 index is outside."""
    vector, index, scalar = values
    count = vector.type.count
    positions = ir.VectorType(index.type, count)(list(range(count)))
    is_chosen = builder.icmp_signed("==", positions, repeat(builder, index, count))
    return builder.select(is_chosen, repeat(builder, scalar, count), vector)


@operation(lambda array, offset: types.none)
def prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`prefetch(array, offset)`: start to fetch `array.flat[offset]`. Any offset is harmless."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    address = builder.bitcast(builder.gep(array.data, [values[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, second_level_cache, of_data = INT32(0), INT32(2), INT32(1)
    builder.call(function, [address, for_reading, second_level_cache, of_data])
    return context.get_dummy_value()


@operation(lambda mask, chosen, otherwise: chosen)
def where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`where(mask, chosen, otherwise)`, lane by lane."""
    return builder.select(*values)


@operation(lambda mask: types.int64)
def bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`bits(mask)`: an integer whose bit i is lane i; zero if no lane is set."""
    packed = builder.bitcast(values[0], ir.IntType(values[0].type.count))
    return builder.zext(packed, ir.IntType(64))


@operation(lambda integer: types.int64)
def first_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`first_bit(integer)`: the position of the lowest set bit of an int64."""
    return builder.cttz(values[0], cgutils.false_bit)


@operation(lambda integer: types.int64)
def count_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`count_bits(integer)`: the number of set bits of an int64."""
    return builder.ctpop(values[0])


@operation(lambda a, b: a)
def minimum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`minimum(a, b)`, lane by lane; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", *values), *values)


@operation(lambda a, b: a)
def maximum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`maximum(a, b)`, lane by lane; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", *values), *values)


@operation(lambda a: a)
def absolute(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`absolute(a)`, lane by lane."""
    return call_llvm(builder, "fabs", values[0].type, values)


@operation(lambda a: a)
def sqrt(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`sqrt(a)`, lane by lane."""
    return call_llvm(builder, "sqrt", values[0].type, values)


@operation(lambda a, b: a)
def power(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`power(a, b)`: the C library's `pow`, called once for each lane."""
    return call_llvm(builder, "pow", values[0].type, values)


@operation(lambda a: a)
def binary_exponent(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`binary_exponent(a)`: the floor of log2 of positive float64 lanes, read from their bits."""
    biased = builder.lshr(builder.bitcast(values[0], _INT64_LANES), _MANTISSA_BITS)
    exponent = builder.sub(builder.trunc(biased, _INT32_LANES), _EXPONENT_BIAS)
    return builder.sitofp(exponent, values[0].type)


@operation(lambda a: a)
def two_to(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`two_to(a)`: 2**a for whole float64 lanes from -1023, which gives 0, to 1024: infinity."""
    biased = builder.add(builder.fptosi(values[0], _INT32_LANES), _EXPONENT_BIAS)
    shifted = builder.shl(builder.zext(biased, _INT64_LANES), _MANTISSA_BITS)
    return builder.bitcast(shifted, values[0].type)


@operation(lambda a, b, c: a)
def multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`a * b + c`, fused where the processor can: the one operation whose last bit may vary."""
    return call_llvm(builder, "fmuladd", values[0].type, values)


@operation(lambda array, offset, vector: types.none)
def store_integers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`store_integers(array, offset, vector)`: write whole float64 lanes to an int16 array."""
    narrow = ir.VectorType(ir.IntType(16), LANES)
    integers = builder.trunc(builder.fptosi(values[2], _INT32_LANES), narrow)
    address = address_of(context, builder, signature, values, INT64(LANES))
    builder.store(integers, builder.bitcast(address, narrow.as_pointer()), align=1)
    return context.get_dummy_value()


@operation(lambda a, b, sums: sums)
def add_products(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`add_products(a, b, sums)`: each int32 lane of `sums` gains two products of int16 lanes.

    x86 multiplies and pairs them in one instruction, at twice the rate of float32. `a` and `b` may
    come as int32 lanes that hold a pair each, so that a pair can be broadcast.
    """
    narrow, wide = ir.VectorType(ir.IntType(16), LANES_INT16), ir.VectorType(INT32, LANES_INT16)
    a, b, sums = builder.bitcast(values[0], narrow), builder.bitcast(values[1], narrow), values[2]
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    even, odd = (pick(builder, products, products, range(i, LANES_INT16, 2)) for i in (0, 1))
    return builder.add(sums, builder.add(even, odd))


@operation(lambda integers: types.UniTuple(vector_of(types.float64), 2))
def to_doubles(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`to_doubles(integers)`: the first and the second half of int32 lanes, as float64."""
    doubles = context.get_value_type(signature.return_type.dtype)
    halves = (pick(builder, values[0], values[0], range(at, at + LANES)) for at in (0, LANES))
    converted = [builder.sitofp(half, doubles) for half in halves]
    return context.make_tuple(builder, signature.return_type, converted)


@operation(lambda a, b, c, d: VectorType(a.element, 4))
def four_totals(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`four_totals(a, b, c, d)`: four lanes, the sums of four vectors of int32."""

    def halved(vector: Any) -> Any:
        count = vector.type.count
        low = pick(builder, vector, vector, range(count // 2))
        return builder.add(low, pick(builder, vector, vector, range(count // 2, count)))

    def paired(left: Any, right: Any) -> Any:
        even = pick(builder, left, right, (0, 2, 8, 10, 4, 6, 12, 14))
        return builder.add(even, pick(builder, left, right, (1, 3, 9, 11, 5, 7, 13, 15)))

    a, b, c, d = map(halved, values)
    return halved(paired(paired(a, b), paired(c, d)))


@operation(lambda vector: vector.element)
def total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`total(vector)`: the sum of the lanes."""
    return fold(builder, values[0], builder.fadd)


@operation(lambda vector: vector.element)
def lowest(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`lowest(vector)`: the smallest lane."""
    return fold(builder, values[0], lambda *ab: builder.select(builder.fcmp_ordered("<", *ab), *ab))


@operation(lambda vector: vector.element)
def highest(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`highest(vector)`: the largest lane."""
    return fold(builder, values[0], lambda *ab: builder.select(builder.fcmp_ordered(">", *ab), *ab))
