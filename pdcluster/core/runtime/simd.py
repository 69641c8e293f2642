"""Vectors of 64 bytes for kernels: 8 lanes of float64 or 16 of float32.

LLVM vectorises a plain loop only when it feels like it, and never keeps a tile of sums in
registers. These operations always compile to vector instructions, split into two or four on a
narrower processor, with the same bits on each. They work inside compiled code only.

Vectors support `+ - * /`, and `< <= ==`, which give a mask for `where` and `bits`.
Vectors of int32 support the comparisons only.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any
Emit: TypeAlias = Callable[..., Any]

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

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_INT32_LANES, _INT64_LANES = ir.VectorType(_INT32, LANES), ir.VectorType(ir.IntType(64), LANES)
_EXPONENT_BIAS, _MANTISSA_BITS = _INT32_LANES([1023] * LANES), _INT64_LANES([52] * LANES)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(name=f"Vector({element}x{lanes})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


register_model(VectorType)(_VectorModel)


def _vector_of(element: Any) -> VectorType:
    return VectorType(element, 512 // element.bitwidth)


def _operation(result_type: Callable[..., Any]) -> Callable[[Emit], Any]:
    """Turn `emit(context, builder, signature, values)` into a function for compiled code."""

    def define(emit: Emit) -> Any:
        def typer(typing_context: Any, *arguments: Any) -> Any:
            return result_type(*arguments)(*arguments), emit

        # Numba reads the number of arguments from the typer's signature.
        by_arity = {
            1: lambda context, a: typer(context, a),
            2: lambda context, a, b: typer(context, a, b),
            3: lambda context, a, b, c: typer(context, a, b, c),
            4: lambda context, a, b, c, d: typer(context, a, b, c, d),
            5: lambda context, a, b, c, d, e: typer(context, a, b, c, d, e),
        }
        fixed = by_arity[result_type.__code__.co_argcount]
        fixed.__name__ = fixed.__qualname__ = emit.__name__
        fixed.__doc__ = emit.__doc__
        return intrinsic(fixed)

    return define


def _call_llvm(builder: Any, name: str, result: Any, values: Any) -> Any:
    vector = values[0].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    blank = ir.VectorType(scalar.type, count)(ir.Undefined)
    seeded = builder.insert_element(blank, scalar, _INT32(0))
    return builder.shuffle_vector(seeded, seeded, ir.VectorType(_INT32, count)(None))


def _address(context: Any, builder: Any, signature: Any, values: Any, count: Any = None) -> Any:
    array_type, offset_type = signature.args[:2]
    if array_type.layout != "C":
        raise TypeError("Vectors are loaded from and stored in C-contiguous arrays only.")
    vector = _vector_of(array_type.dtype)
    array = context.make_array(array_type)(context, builder, values[0])
    offset = context.cast(builder, values[1], offset_type, types.intp)
    if context.enable_boundscheck:
        stop = builder.add(offset, offset.type(vector.lanes) if count is None else count)
        for end in (offset, builder.sub(stop, offset.type(1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    first = builder.gep(array.data, [offset], inbounds=True)
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


@_operation(lambda array, offset: _vector_of(array.dtype))
def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load(array, offset)`: the vector at `array.flat[offset:]`, which must hold all lanes."""
    return _load_whole(context, builder, signature, values, signature.return_type)


@_operation(lambda array, offset, count: _vector_of(array.dtype))
def load_first(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load_first(array, offset, count)`: as `load`, but zero and unread from lane `count` on."""
    return _load_masked(context, builder, signature, values, signature.return_type)


def _load_whole(context: Any, builder: Any, signature: Any, values: Any, kind: VectorType) -> Any:
    vector = context.get_value_type(kind)
    address = _address(context, builder, signature, values, _INT64(kind.lanes))
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def _load_masked(context: Any, builder: Any, signature: Any, values: Any, kind: VectorType) -> Any:
    vector, count = context.get_value_type(kind), values[2]
    positions = ir.VectorType(count.type, vector.count)(list(range(vector.count)))
    mask = builder.icmp_signed("<", positions, _repeat(builder, count, vector.count))
    address = _address(context, builder, signature, values, count)
    arguments = [builder.bitcast(address, vector.as_pointer()), _INT32(1), mask, vector(None)]
    function = ir.FunctionType(vector, [argument.type for argument in arguments])
    name = f"llvm.masked.load.v{vector.count}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, function, name), arguments)


@_operation(lambda array, offset, count: _vector_of(types.float64))
def load_doubles(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load_doubles(array, offset, count)`: as `load_first`, but float32 arrives as float64.

    `count` may exceed the lanes, and only a smaller one pays for a mask.
    """
    stored = VectorType(signature.args[0].dtype, LANES)
    result = cgutils.alloca_once(builder, context.get_value_type(stored))
    with builder.if_else(builder.icmp_signed(">=", values[2], _INT64(LANES))) as (whole, part):
        with whole:
            builder.store(_load_whole(context, builder, signature, values, stored), result)
        with part:
            builder.store(_load_masked(context, builder, signature, values, stored), result)
    vector = builder.load(result)
    if stored == signature.return_type:
        return vector
    return builder.fpext(vector, context.get_value_type(signature.return_type))


@_operation(lambda array, offset: VectorType(array.dtype, STRIP))
def load_strip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`load_strip(array, offset)`: as `load`, for `STRIP` lanes."""
    return _load_whole(context, builder, signature, values, signature.return_type)


@_operation(lambda array, offset, vector: types.none)
def store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`store(array, offset, vector)`: write all lanes to `array.flat[offset:]`."""
    vector = values[2]
    address = _address(context, builder, signature, values, _INT64(vector.type.count))
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)
    return context.get_dummy_value()


@_operation(lambda target, to, source, start, count: types.none)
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


@_operation(lambda scalar: _vector_of(scalar))
def splat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`splat(scalar)`: the scalar in every lane."""
    return _repeat(builder, values[0], signature.return_type.lanes)


@_operation(lambda array, offset: _vector_of(array.dtype))
def broadcast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`broadcast(array, offset)`: `array.flat[offset]` in every lane."""
    return _broadcast(context, builder, signature, values)


@_operation(lambda array, offset: VectorType(array.dtype, STRIP))
def broadcast_strip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`broadcast_strip(array, offset)`: as `broadcast`, for `STRIP` lanes."""
    return _broadcast(context, builder, signature, values)


def _broadcast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    element = context.get_value_type(signature.return_type.element)
    address = _address(context, builder, signature, values, ir.IntType(64)(1))
    scalar = builder.load(builder.bitcast(address, element.as_pointer()), typ=element)
    return _repeat(builder, scalar, signature.return_type.lanes)


@_operation(lambda vector, index: vector.element)
def lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`lane(vector, index)`: one lane as a scalar."""
    return builder.extract_element(*values)


@_operation(lambda vector, index, scalar: vector)
def with_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`with_lane(vector, index, scalar)`: one lane replaced; none if the int64 index is outside."""
    vector, index, scalar = values
    count = vector.type.count
    positions = ir.VectorType(index.type, count)(list(range(count)))
    is_chosen = builder.icmp_signed("==", positions, _repeat(builder, index, count))
    return builder.select(is_chosen, _repeat(builder, scalar, count), vector)


@_operation(lambda array, offset: types.none)
def prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`prefetch(array, offset)`: start to fetch `array.flat[offset]`. Any offset is harmless."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    address = builder.bitcast(builder.gep(array.data, [values[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, second_level_cache, of_data = _INT32(0), _INT32(2), _INT32(1)
    builder.call(function, [address, for_reading, second_level_cache, of_data])
    return context.get_dummy_value()


@_operation(lambda mask, chosen, otherwise: chosen)
def where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`where(mask, chosen, otherwise)`, lane by lane."""
    return builder.select(*values)


@_operation(lambda mask: types.int64)
def bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`bits(mask)`: an integer whose bit i is lane i; zero if no lane is set."""
    packed = builder.bitcast(values[0], ir.IntType(values[0].type.count))
    return builder.zext(packed, ir.IntType(64))


@_operation(lambda integer: types.int64)
def first_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`first_bit(integer)`: the position of the lowest set bit of an int64."""
    return builder.cttz(values[0], cgutils.false_bit)


@_operation(lambda integer: types.int64)
def count_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`count_bits(integer)`: the number of set bits of an int64."""
    return builder.ctpop(values[0])


@_operation(lambda a, b: a)
def minimum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`minimum(a, b)`, lane by lane; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", *values), *values)


@_operation(lambda a, b: a)
def maximum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`maximum(a, b)`, lane by lane; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", *values), *values)


@_operation(lambda a: a)
def absolute(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`absolute(a)`, lane by lane."""
    return _call_llvm(builder, "fabs", values[0].type, values)


@_operation(lambda a: a)
def sqrt(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`sqrt(a)`, lane by lane."""
    return _call_llvm(builder, "sqrt", values[0].type, values)


@_operation(lambda a, b: a)
def power(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`power(a, b)`: the C library's `pow`, called once for each lane."""
    return _call_llvm(builder, "pow", values[0].type, values)


@_operation(lambda a: a)
def binary_exponent(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`binary_exponent(a)`: the floor of log2 of positive float64 lanes, read from their bits."""
    biased = builder.lshr(builder.bitcast(values[0], _INT64_LANES), _MANTISSA_BITS)
    exponent = builder.sub(builder.trunc(biased, _INT32_LANES), _EXPONENT_BIAS)
    return builder.sitofp(exponent, values[0].type)


@_operation(lambda a: a)
def two_to(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`two_to(a)`: 2**a for whole float64 lanes from -1023, which gives 0, to 1024: infinity."""
    biased = builder.add(builder.fptosi(values[0], _INT32_LANES), _EXPONENT_BIAS)
    shifted = builder.shl(builder.zext(biased, _INT64_LANES), _MANTISSA_BITS)
    return builder.bitcast(shifted, values[0].type)


@_operation(lambda a, b, c: a)
def multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`a * b + c`, fused where the processor can: the one operation whose last bit may vary."""
    return _call_llvm(builder, "fmuladd", values[0].type, values)


@_operation(lambda array, offset, vector: types.none)
def store_integers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`store_integers(array, offset, vector)`: write whole float64 lanes to an int16 array."""
    narrow = ir.VectorType(ir.IntType(16), LANES)
    integers = builder.trunc(builder.fptosi(values[2], _INT32_LANES), narrow)
    address = _address(context, builder, signature, values, _INT64(LANES))
    builder.store(integers, builder.bitcast(address, narrow.as_pointer()), align=1)
    return context.get_dummy_value()


@_operation(lambda a, b, sums: sums)
def add_products(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`add_products(a, b, sums)`: each int32 lane of `sums` gains two products of int16 lanes.

    x86 multiplies and pairs them in one instruction, at twice the rate of float32.
    """
    a, b, sums = values
    wide = ir.VectorType(_INT32, LANES_INT16)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    even, odd = (_pick(builder, products, products, range(i, LANES_INT16, 2)) for i in (0, 1))
    return builder.add(sums, builder.add(even, odd))


@_operation(lambda a, b, c, d: VectorType(a.element, 4))
def four_totals(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`four_totals(a, b, c, d)`: four lanes, the sums of four vectors of int32."""

    def halved(vector: Any) -> Any:
        count = vector.type.count
        low = _pick(builder, vector, vector, range(count // 2))
        return builder.add(low, _pick(builder, vector, vector, range(count // 2, count)))

    def paired(left: Any, right: Any) -> Any:
        even = _pick(builder, left, right, (0, 2, 8, 10, 4, 6, 12, 14))
        return builder.add(even, _pick(builder, left, right, (1, 3, 9, 11, 5, 7, 13, 15)))

    a, b, c, d = map(halved, values)
    return halved(paired(paired(a, b), paired(c, d)))


def _pick(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT32, len(lanes))(list(lanes)))


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the lanes by halving, which fixes the order of a sum."""
    count = vector.type.count
    for step in (count >> power for power in range(1, count.bit_length())):
        partners = ir.VectorType(_INT32, count)([index ^ step for index in range(count)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _INT32(0))


@_operation(lambda vector: vector.element)
def total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`total(vector)`: the sum of the lanes."""
    return _fold(builder, values[0], builder.fadd)


@_operation(lambda vector: vector.element)
def lowest(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`lowest(vector)`: the smallest lane."""
    return _fold(
        builder, values[0], lambda *ab: builder.select(builder.fcmp_ordered("<", *ab), *ab)
    )


@_operation(lambda vector: vector.element)
def highest(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`highest(vector)`: the largest lane."""
    return _fold(
        builder, values[0], lambda *ab: builder.select(builder.fcmp_ordered(">", *ab), *ab)
    )


def _define_operator(function: Any, instruction: str, *comparison: str) -> None:
    def typer(a: Any, b: Any) -> VectorType | None:
        if not isinstance(a, VectorType) or a != b:
            return None
        return VectorType(types.boolean, a.lanes) if comparison else a

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if comparison and isinstance(signature.args[0].element, types.Integer):
            return builder.icmp_signed(*comparison, *values)
        return getattr(builder, instruction)(*comparison, *values)

    type_callable(function)(lambda context: typer)
    lower_builtin(function, VectorType, VectorType)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)
for _name, _comparison in {"lt": "<", "le": "<=", "eq": "=="}.items():
    _define_operator(getattr(operator, _name), "fcmp_ordered", _comparison)
