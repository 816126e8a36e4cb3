"""Turns plain functions into machine code, with Numba. `compile_all` does so before their first use."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, cast, get_type_hints

import numba
import numpy as np

from .arrays import Flags, Floats, Indices

P = ParamSpec("P")
R = TypeVar("R")

# Arrays in C order. An entry's annotations are its one signature.
Vector = Annotated[Floats, numba.float64[::1]]
Matrix = Annotated[Floats, numba.float64[:, ::1]]
Matrices = Annotated[Floats, numba.float64[:, :, ::1]]
FlagVector = Annotated[Flags, numba.boolean[::1]]
FlagMatrix = Annotated[Flags, numba.boolean[:, ::1]]
IndexVector = Annotated[Indices, numba.intp[::1]]
IndexMatrix = Annotated[Indices, numba.intp[:, ::1]]

NO_FLAGS = np.empty(0, np.bool_)  # stands for a vector that is false throughout

# Sums may be reordered, and NaN keeps its meaning. Counting references to arrays (`_nrt`) would cost more
# than the arithmetic, and is needless where none is made.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}
_ENTRIES: list["entry[..., Any]"] = []
_jit: Any = numba.njit


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that only compiled ones call. It can make no array."""
    return cast(Callable[P, R], _jit(function, _nrt=False, no_cpython_wrapper=True, **_OPTIONS))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """The same, for one that returns a view."""
    return cast(Callable[P, R], _jit(function, inline="always"))


def allocating(function: Callable[P, R]) -> Callable[P, R]:
    """The same, for one that makes arrays for its own use."""
    return cast(Callable[P, R], _jit(function, _nrt=True, no_cpython_wrapper=True, **_OPTIONS))


class entry(Generic[P, R]):
    """For a function that Python calls, as `function.run(...)`.

    Nothing checks the arguments: each array must have the type, order and shape that the function expects.
    Only long work is worth freeing the interpreter for, as a busy thread is slow to give it back.
    """

    def __init__(self, function: Callable[P, R], frees_interpreter: bool = False) -> None:
        self._function, self._frees_interpreter = function, frees_interpreter
        _ENTRIES.append(self)

    @cached_property
    def run(self) -> Callable[P, R]:
        hints = get_type_hints(self._function, include_extras=True)
        # Numba's cache goes by the name, and notices changes in the function's own file only.
        name = f"{self._function.__name__}_{self._frees_interpreter:d}_{_kernel_digest()}"
        renamed = FunctionType(self._function.__code__, self._function.__globals__)
        renamed.__qualname__ = name
        self._dispatcher = _jit(renamed, _nrt=False, nogil=self._frees_interpreter, **_OPTIONS)
        with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
            self._dispatcher.enable_caching()
        signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
        return cast(Callable[P, R], self._dispatcher.compile(signature))


def as_flags(flags: Flags | None) -> Flags:
    return NO_FLAGS if flags is None else np.ascontiguousarray(flags)


def compile_all() -> None:
    for function in _ENTRIES:
        _ = function.run


def records(dtype: np.dtype[Any], dimensions: int) -> Any:
    """Numba's type for an array of these."""
    return cast(Any, numba).types.Array(cast(Any, numba).from_dtype(dtype), dimensions, "C")


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return cast(Any, numba).types.BaseTuple.from_types([_numba_type(field) for field in fields], hint)
    scalars = {int: numba.intp, float: numba.float64, bool: numba.boolean}
    return hint.__metadata__[0] if hasattr(hint, "__metadata__") else scalars[hint]


@cache
def _kernel_digest() -> str:
    files = [Path(__file__), *sorted(Path(__file__).with_name("kernel").glob("*.py"))]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
