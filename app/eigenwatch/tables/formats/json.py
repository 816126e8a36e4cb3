"""JSON, as records or as a matrix. Other programs' forms are left to `json_documents`."""

import re
from contextlib import suppress
from functools import partial
from math import nan
from types import GenericAlias
from typing import Any, cast

import msgspec
import numpy as np
import simdjson
from msgspec.structs import astuple

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Table
from eigenwatch.tables.formats.records import (
    Cell,
    Record,
    Rows,
    Stamp,
    align,
    check_rows,
    read_rows,
    read_stamps,
)
from eigenwatch.tables.formats.text import decode
from eigenwatch.tables.limits import MAX_CELLS, check_cells
from eigenwatch.tables.names import shorten
from eigenwatch.tables.parsing import Parsing


# These types also bound the nesting. A misspelt key is refused, or "time" would make rows without times.
class _Sample(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    values: Record
    timestamp: Stamp = None


class _Body(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    samples: list[_Sample] | None = None
    tags: tuple[str, ...] | None = None
    timestamps: list[Stamp] | None = None
    rows: msgspec.Raw = msgspec.Raw(b"null")


_OWN_FORM = re.compile(r'\s*\{\s*(\}|"(samples|tags|timestamps|rows)"\s*:\s*(\[|null))')
_BODY, _DOCUMENTS = msgspec.json.Decoder(_Body), msgspec.json.Decoder()
_CELLS = msgspec.json.Decoder(list[tuple[Cell, ...]] | None)
_LONG = 20_000  # characters, from which a decoder for the monitor's own tags pays
_MANY_NUMBERS = 2000  # bytes, from which a second parser pays
_NULL = b"7e-301"  # stands in for null, of which simdjson makes no number; no sensor reads it
_FORMS = (
    'Send {"timestamp": …, "tag": 1.5}, {"samples": [{"timestamp": …, "values": {"tag": 1.5}}]} or '
    '{"tags": […], "timestamps": […], "rows": [[…]]}, with null for a missing value; '
    "JSON has no NaN or Infinity."
)


def read(body: bytes, parsing: Parsing) -> Table:
    if len(body) > MAX_CELLS:
        check_cells(body.count(b","))
    text = decode(body, parsing.encoding)
    try:
        if _OWN_FORM.match(text):
            return _read_own(text, parsing)
        from eigenwatch.tables.formats.json_documents import read_documents  # which loads Arrow

        return read_documents(_DOCUMENTS.decode_lines(text), parsing)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidError(f"The JSON cannot be read: {shorten(error, 200)}. {_FORMS}") from None


def _read_own(text: str, parsing: Parsing) -> Table:
    known = _decode_for(parsing.known_tags, text) if len(text) > _LONG else None
    sent = known or _BODY.decode(text)
    rows, delivered = _matrix(bytes(sent.rows)), None
    match sent:
        case _Body(samples=[*samples], tags=None, timestamps=None) if rows is None:
            stamps: list[Stamp] | None = [sample.timestamp for sample in samples]
            if known:
                names, rows = (
                    parsing.known_tags,
                    [astuple(cast(msgspec.Struct, each.values)) for each in samples],
                )
            else:
                names, rows, delivered = align([sample.values for sample in samples], parsing.allowance)
        case _Body(samples=None, tags=tuple(names), timestamps=stamps) if rows is not None:
            pass
        case _:
            raise InvalidError(f"The JSON is neither records nor a matrix. {_FORMS}")
    check_rows(names, rows, stamps)
    return read_rows(names, rows, delivered, read_stamps(stamps or [], parsing), parsing)


def _matrix(written: bytes) -> Rows | None:
    """Rows of numbers and nulls become an array without a Python object for each."""
    if len(written) > _MANY_NUMBERS and written.startswith(b"[") and b'"' not in written:
        has_null = b"n" in written
        with suppress(TypeError, ValueError):
            rows: Any = simdjson.Parser().parse(written.replace(b"null", _NULL) if has_null else written)
            (width,) = set(map(len, rows))
            if written.count(b"[") == len(rows) + 1:  # or the buffer would flatten deeper lists
                values = np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), width)
                return np.where(values == float(_NULL), nan, values) if has_null else values
    return _CELLS.decode(written)


def _decode_for(tags: tuple[str, ...], text: str) -> _Body | None:
    """None unless each record has a cell for just these tags. As structs, they spare a dict each."""
    try:
        return _decoder_for(tags).decode(text)
    except (msgspec.DecodeError, ValueError):  # the latter: a name that msgspec does not take as a key
        return None


@cached
def _decoder_for(tags: tuple[str, ...]) -> msgspec.json.Decoder[_Body]:
    define = partial(msgspec.defstruct, forbid_unknown_fields=True, gc=False)
    values = define("Values", [(f"tag{at}", Cell, msgspec.field(name=tag)) for at, tag in enumerate(tags)])
    sample = define("Sample", [("values", values)], bases=(_Sample,))
    body = define("Body", [("samples", GenericAlias(list, sample) | None, None)], bases=(_Body,))
    return msgspec.json.Decoder(cast(type[_Body], body))
