"""A SIMD vector of float32 for Numba: one cochlear channel, or one pair of sequences, in each lane.

Numba's own vectoriser needs the channel count at compile time and keeps the state in memory. With
an explicit vector the state stays in registers, and one compiled kernel serves any channel count.
"""

# pyright: reportCallIssue=false, reportAttributeAccessIssue=false

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .compiled import FEATURES
from .types import Singles

LANES = 16 if "avx512f" in FEATURES else 8
"""One register of AVX-512 or AVX2, or two of NEON, whose halves hide each other's latency."""
FEW_REGISTERS = LANES == 8
"""The registers hold 16 vectors, and not 32."""
_VECTOR = ir.VectorType(ir.FloatType(), LANES)

Number = Any
"""A float64, or a vector of lanes: Numba compiles a step for either."""
Untyped = Any
"""One of the compiler's own objects, which have no annotations."""


def aligned(size: int) -> Singles:
    """An empty array that starts on a vector's boundary, so that no vector straddles two cache lines."""
    spare = np.empty(size + LANES, np.float32)
    return spare[-(spare.ctypes.data // 4) % LANES :][:size]


class _LanesType(types.Type):
    pass


_lanes = _LanesType(f"float32x{LANES}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Untyped, kind: Untyped) -> None:
        super().__init__(manager, kind, _VECTOR)


def _spread(context: Untyped, builder: Untyped, value: Untyped, kind: Untyped) -> Untyped:
    """The value as a vector: a number goes into every lane."""
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(function: Untyped, emit: Callable[[Untyped, Untyped, Untyped], Untyped]) -> None:
    """Teach Numba `function` of a vector and either a vector or a number."""

    def result(a: Untyped, b: Untyped) -> Untyped:
        return _lanes if a == _lanes and (b == _lanes or isinstance(b, types.Float)) else None

    def lower(context: Untyped, builder: Untyped, signature: Untyped, values: Untyped) -> Untyped:
        return emit(builder, values[0], _spread(context, builder, values[1], signature.args[1]))

    type_callable(function)(lambda context: result)
    lower_builtin(function, _LanesType, _LanesType)(lower)
    lower_builtin(function, _LanesType, types.Float)(lower)


_FUSE = ("contract",)  # a multiplication and an addition may become one instruction
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _address(context: Untyped, builder: Untyped, signature: Untyped, values: Untyped) -> Untyped:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = builder.mul(values[1], values[1].type(LANES))
    return builder.bitcast(builder.gep(array.data, [index]), _VECTOR.as_pointer())


def _load(typing: Untyped, array: Untyped, index: Untyped) -> Untyped:
    """load(array, index): the index-th vector of a contiguous float32 array."""
    return _lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=4, typ=_VECTOR)


def _store(typing: Untyped, array: Untyped, index: Untyped, vector: Untyped) -> Untyped:
    """store(array, index, vector): the reverse of `load`."""

    def lower(context: Untyped, builder: Untyped, signature: Untyped, values: Untyped) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.intp, _lanes), lower


def _splat(typing: Untyped, number: Untyped) -> Untyped:
    """splat(number): a vector with the number in every lane."""
    return _lanes(number), lambda context, builder, _, values: _spread(context, builder, values[0], number)


def _add_lanes(typing: Untyped, vector: Untyped) -> Untyped:
    """add_lanes(vector): the sum of the lanes."""

    def lower(context: Untyped, builder: Untyped, signature: Untyped, values: Untyped) -> Untyped:
        total, index = values[0], ir.IntType(32)
        for shift in (8, 4, 2, 1)[LANES == 8 :]:
            order = ir.VectorType(index, LANES)([lane ^ shift for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, order))
        return builder.extract_element(total, index(0))

    return types.float32(_lanes), lower


def _root(typing: Untyped, vector: Untyped) -> Untyped:
    """root(vector): the square root of each lane."""

    def lower(context: Untyped, builder: Untyped, signature: Untyped, values: Untyped) -> Untyped:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(builder.module.declare_intrinsic(f"llvm.sqrt.v{LANES}f32", fnty=kind), values)

    return _lanes(_lanes), lower


root: Untyped = intrinsic(_root)
add_lanes: Untyped = intrinsic(_add_lanes)
load: Untyped = intrinsic(_load)
store: Untyped = intrinsic(_store)
splat: Untyped = intrinsic(_splat)
