"""Caches of what users send, such as a feed's header, which together keep to one budget of bytes."""

import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

MOST_BYTES = 2**28  # a site's header of 100,000 tags takes a third of it
_ENTRY_BYTES = 300  # the cache's own share
_PLAIN = (str, bytes, int, range, np.ndarray, type(None))

Function = TypeVar("Function", bound=Callable[..., Any])

_lock = threading.Lock()
_clearers: list[Callable[[], None]] = []
_held = 0  # bytes


def cached(function: Function) -> Function:
    """Like `functools.cache`, for positional arguments. Past the budget, every cache starts afresh.

    That leaves a hit to C code. Keeping an order of use, by size, would slow every batch.
    """

    @cache
    @wraps(function)
    def remember(*arguments: Any) -> Any:
        result = function(*arguments)
        key_bytes = _size(arguments, 0)
        # What a library builds from a header cannot be measured, but grows with that header.
        _make_room(_ENTRY_BYTES + key_bytes + _size(result, 4096 + 8 * key_bytes))
        return result

    _clearers.append(remember.cache_clear)
    return cast(Function, remember)


def _make_room(size: int) -> None:
    global _held
    with _lock:
        if _held + size > MOST_BYTES:
            _held = 0
            for clear in _clearers:
                clear()
        _held += size


def _size(value: object, if_unknown: int) -> int:
    if isinstance(value, _PLAIN):
        return sys.getsizeof(value)
    if isinstance(value, dict):
        return sys.getsizeof(value) + _size((*value, *value.values()), 0)
    if isinstance(value, tuple | frozenset):
        return sys.getsizeof(value) + sum(_size(item, if_unknown) for item in value)
    return if_unknown
