"""A SIMD vector type of eight float64 lanes, for use inside kernels only.

A recursive filter is latency-bound, so eight independent runs in the lanes of a vector take about as long as
one. The optimiser puts a trial point in one lane and its finite differences in the others. `+`, `-`, `*`, `/`
and `abs` are elementwise, and a scalar operand is broadcast to every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from foreproof.core.arrays import Floats
from foreproof.kernels.compile import kernel

LANES = 8
VECTOR_TYPE = ir.VectorType(ir.DoubleType(), LANES)
Lanes = Any  # for annotations only: the type has no Python representation


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


LANES_TYPE = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, VECTOR_TYPE)


@kernel
def allocate_aligned(row_count: int, column_count: int) -> Floats:
    """Return an uninitialised matrix in which no block of LANES columns straddles two cache lines."""
    buffer = np.empty(row_count * column_count + LANES)
    offset = -(np.int64(buffer.ctypes.data) // 8) % LANES
    return buffer[offset : offset + row_count * column_count].reshape(row_count, column_count)


def broadcast_scalar(scalar: float) -> Lanes:
    """Return a vector with `scalar` in every lane."""


def load_lanes(matrix: Any, row: int, column: int = 0) -> Lanes:
    """Return `matrix[row, column : column + LANES]`.

    `matrix` must be C-contiguous and the indices non-negative. Bounds are not checked.
    """


def store_lanes(matrix: Any, row: int, value: Lanes, column: int = 0) -> None:
    """Assign `value` to `matrix[row, column : column + LANES]`, under the conditions of `load_lanes`."""


def sqrt(value: Lanes) -> Lanes:
    """Return the elementwise square root."""


def log(value: Lanes) -> Lanes:
    """Return the elementwise logarithm. It costs as much as eight scalar calls."""


def exp(value: Lanes) -> Lanes:
    """Return the elementwise exponential. It costs as much as eight scalar calls."""


def reduce_max(value: Lanes) -> Any:
    """Return the maximum of the lanes as a float, ignoring NaN."""


def _cast_to_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == LANES_TYPE:
        return value
    scalar = context.cast(builder, value, numba_type, types.float64)
    first_lane = builder.insert_element(VECTOR_TYPE(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), LANES)(None))


def _get_vector_pointer(
    context: Any, builder: Any, numba_type: Any, matrix: Any, row: Any, column_offsets: Any
) -> Any:
    array = context.make_array(numba_type)(context, builder, matrix)
    offset = builder.mul(row, builder.extract_value(array.shape, 1))
    for column_offset in column_offsets:
        offset = builder.add(offset, column_offset)
    return builder.bitcast(builder.gep(array.data, [offset]), VECTOR_TYPE.as_pointer())


def _is_float_matrix(numba_type: Any) -> bool:
    if not isinstance(numba_type, types.Array):
        return False
    return (numba_type.dtype, numba_type.ndim, numba_type.layout) == (types.float64, 2, "C")


type_callable(broadcast_scalar)(lambda _: lambda scalar: LANES_TYPE)
type_callable(reduce_max)(lambda _: lambda value: types.float64)
type_callable(load_lanes)(
    lambda _: lambda matrix, row, column=None: LANES_TYPE if _is_float_matrix(matrix) else None
)
type_callable(store_lanes)(
    lambda _: lambda matrix, row, value, column=None: types.none if _is_float_matrix(matrix) else None
)


@lower_builtin(broadcast_scalar, types.Number)
def _lower_broadcast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _cast_to_vector(context, builder, arguments[0], signature.args[0])


@lower_builtin(load_lanes, types.Array, types.VarArg(types.Integer))
def _lower_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix, row, *column = arguments
    return builder.load(
        _get_vector_pointer(context, builder, signature.args[0], matrix, row, column), align=8
    )


@lower_builtin(store_lanes, types.Array, types.Integer, types.Any, types.VarArg(types.Integer))
def _lower_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix, row, value, *column = arguments
    vector = _cast_to_vector(context, builder, value, signature.args[2])
    builder.store(
        vector, _get_vector_pointer(context, builder, signature.args[0], matrix, row, column), align=8
    )
    return context.get_dummy_value()


@lower_builtin(reduce_max, LANES_TYPE)
def _lower_reduce_max(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _call_intrinsic(builder, "vector.reduce.fmax", ir.DoubleType(), arguments)


def _call_intrinsic(builder: Any, name: str, return_type: Any, arguments: Any) -> Any:
    function_type = ir.FunctionType(return_type, [VECTOR_TYPE])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANES}f64"), arguments
    )


def _register_unary_function(function: Callable[..., Any], name: str) -> None:
    type_callable(function)(lambda _: lambda value: LANES_TYPE if value == LANES_TYPE else None)
    lower_builtin(function, LANES_TYPE)(
        lambda context, builder, _, arguments: _call_intrinsic(builder, name, VECTOR_TYPE, arguments)
    )


def _register_binary_operator(function: Callable[..., Any], instruction: str) -> None:
    def lower_operator(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            _cast_to_vector(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True)
        ]
        return getattr(builder, instruction)(*vectors)

    type_callable(function)(lambda _: lambda left, right: LANES_TYPE if LANES_TYPE in (left, right) else None)
    for operand_types in (LANES_TYPE, LANES_TYPE), (LANES_TYPE, types.Number), (types.Number, LANES_TYPE):
        lower_builtin(function, *operand_types)(lower_operator)


_register_unary_function(abs, "fabs")
for _function in sqrt, log, exp:
    _register_unary_function(_function, _function.__name__)
for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _register_binary_operator(getattr(operator, _name), _instruction)
    _register_binary_operator(getattr(operator, f"i{_name}"), _instruction)
