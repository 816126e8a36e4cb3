"""Structs of arrays to and from bytes: MessagePack, with each array as (dtype, shape, raw bytes)."""

from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


_name_of = cache(attrgetter("str"))


def _from_array(array: NDArray[Any]) -> tuple[str, tuple[int, ...], bytes]:
    return _name_of(array.dtype), array.shape, array.tobytes()


def _to_array(_: type, packed: Any) -> NDArray[Any]:
    dtype, shape, raw = packed
    return np.ndarray(shape, dtype, raw)


pack = msgspec.msgpack.Encoder(enc_hook=_from_array).encode


@cache
def _decoder(kind: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_to_array)


def unpack(data: bytes, kind: type[T]) -> T:
    value: T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    return value
