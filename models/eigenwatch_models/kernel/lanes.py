"""Eight numbers as one value of compiled code, which LLVM keeps in whatever vector registers there are.

Numba vectorises a loop by itself, but cannot keep a row of sums in registers from one turn to the next.
Each function here returns its signature, and a function that writes its instructions.
"""

from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir

LANES = 8

_numba: Any = numba
_intrinsic: Callable[[Any], Any] = _numba.extending.intrinsic
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class _Lanes(_numba.types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("lanes")
_numba.extending.register_model(_Lanes)(
    lambda models, kind: _numba.extending.models.PrimitiveModel(models, kind, _VECTOR)
)


def _start_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, _VECTOR.as_pointer())


@_intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _ZEROS


@_intrinsic
def load(_: Any, cells: Any) -> Any:
    """The first eight of the cells."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_start_of(context, builder, cells, values[0]), align=8)

    return _LANES(cells), write


@_intrinsic
def store(_: Any, lanes: Any, cells: Any) -> Any:
    def write(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[0], _start_of(context, builder, cells, values[1]), align=8)

    return _numba.void(lanes, cells), write


@_intrinsic
def add_product(_: Any, sums: Any, factor: Any, lanes: Any) -> Any:
    """sums + factor × lanes."""

    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        first = builder.insert_element(_ZEROS, values[1], ir.IntType(32)(0))
        in_all = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        return builder.fadd(
            values[0], builder.fmul(in_all, values[2], flags=["contract"]), flags=["contract"]
        )

    return _LANES(sums, _numba.float64, lanes), write
