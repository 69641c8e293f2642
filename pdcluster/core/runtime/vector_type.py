"""The vector as a type of Numba's, its operators, and the LLVM that `simd` is built from."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Emit: TypeAlias = Callable[..., Any]

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(name=f"Vector({element}x{lanes})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


register_model(VectorType)(_VectorModel)


def vector_of(element: Any) -> VectorType:
    return VectorType(element, 512 // element.bitwidth)


def operation(result_type: Callable[..., Any]) -> Callable[[Emit], Any]:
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


def call_llvm(builder: Any, name: str, result: Any, values: Any) -> Any:
    vector = values[0].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    blank = ir.VectorType(scalar.type, count)(ir.Undefined)
    seeded = builder.insert_element(blank, scalar, INT32(0))
    return builder.shuffle_vector(seeded, seeded, ir.VectorType(INT32, count)(None))


def address_of(context: Any, builder: Any, signature: Any, values: Any, count: Any = None) -> Any:
    array_type, offset_type = signature.args[:2]
    if array_type.layout != "C":
        raise TypeError("Vectors are loaded from and stored in C-contiguous arrays only.")
    vector = vector_of(array_type.dtype)
    array = context.make_array(array_type)(context, builder, values[0])
    offset = context.cast(builder, values[1], offset_type, types.intp)
    if context.enable_boundscheck:
        stop = builder.add(offset, offset.type(vector.lanes) if count is None else count)
        for end in (offset, builder.sub(stop, offset.type(1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    first = builder.gep(array.data, [offset], inbounds=True)
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def load_whole(context: Any, builder: Any, signature: Any, values: Any, kind: VectorType) -> Any:
    vector = context.get_value_type(kind)
    address = address_of(context, builder, signature, values, INT64(kind.lanes))
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def load_masked(context: Any, builder: Any, signature: Any, values: Any, kind: VectorType) -> Any:
    vector, count = context.get_value_type(kind), values[2]
    positions = ir.VectorType(count.type, vector.count)(list(range(vector.count)))
    mask = builder.icmp_signed("<", positions, repeat(builder, count, vector.count))
    address = address_of(context, builder, signature, values, count)
    arguments = [builder.bitcast(address, vector.as_pointer()), INT32(1), mask, vector(None)]
    function = ir.FunctionType(vector, [argument.type for argument in arguments])
    name = f"llvm.masked.load.v{vector.count}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, function, name), arguments)


def load_repeated(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    element = context.get_value_type(signature.return_type.element)
    address = address_of(context, builder, signature, values, ir.IntType(64)(1))
    scalar = builder.load(builder.bitcast(address, element.as_pointer()), typ=element)
    return repeat(builder, scalar, signature.return_type.lanes)


def pick(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(INT32, len(lanes))(list(lanes)))


def fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the lanes by halving, which fixes the order of a sum."""
    count = vector.type.count
    for step in (count >> power for power in range(1, count.bit_length())):
        partners = ir.VectorType(INT32, count)([index ^ step for index in range(count)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, INT32(0))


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
