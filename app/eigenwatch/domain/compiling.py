"""Compiles the service's loops over rows, with Numba, as their modules are imported."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, ParamSpec, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numpy.typing import NDArray

from eigenwatch.domain.table import Flags, Floats, Times

P = ParamSpec("P")
R = TypeVar("R")

# A parameter's array is a vector with any strides, and is only read, unless its annotation says otherwise.
Matrix = Annotated[Floats, {"ndim": 2}]
FlagMatrix = Annotated[Flags, {"ndim": 2}]
ByteMatrix = Annotated[NDArray[np.uint8], {"ndim": 2, "layout": "C"}]
DenseMatrix = Annotated[Floats, {"ndim": 2, "layout": "C"}]
DenseFlags = Annotated[Flags, {"layout": "C"}]
UpdatedFloats = Annotated[Floats, {"layout": "C", "readonly": False}]
UpdatedFlags = Annotated[Flags, {"layout": "C", "readonly": False}]
UpdatedBytes = Annotated[NDArray[np.uint8], {"layout": "C", "readonly": False}]
UpdatedByteMatrix = Annotated[NDArray[np.uint8], {"ndim": 2, "layout": "C", "readonly": False}]
UpdatedIntegers = Annotated[Times, {"layout": "C", "readonly": False}]

_numba: Any = numba


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Its annotations are its one signature, against which each call is checked. Indices are not checked.

    It keeps the interpreter's lock: to get that back from a busy thread takes longer than such a loop does.
    To return an array takes ten times as long as to fill in one that is given.
    The code is cached until the function's own file changes, and has the constants of other files built in.
    """
    hints = get_type_hints(function, include_extras=True)
    dispatcher = _numba.njit(function, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        dispatcher.enable_caching()
    dispatcher.compile(tuple(_numba_type(hint) for name, hint in hints.items() if name != "return"))
    dispatcher.disable_compile()
    return cast(Callable[P, R], dispatcher)


def _numba_type(hint: Any) -> Any:
    if hint in (bool, int, float):
        return _numba.from_dtype(np.dtype(hint))
    array, special = get_args(hint) if get_origin(hint) is Annotated else (hint, {})
    element = get_args(array)[-1]
    element = _numba.from_dtype(np.dtype((get_args(element) or [element])[0]))
    return _numba.types.Array(element, **{"ndim": 1, "layout": "A", "readonly": True} | special)
