"""JSON, as records or as a matrix. Other programs' forms are left to `json_documents`."""

import re
from functools import partial
from types import GenericAlias
from typing import cast

import msgspec
from msgspec.structs import astuple

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Floats, Table
from eigenwatch.tables.formats.records import (
    BLANK,
    Cell,
    Record,
    Rows,
    Stamp,
    align,
    check_rows,
    number_rows,
    read_rows,
    read_stamps,
)
from eigenwatch.tables.formats.text import decode
from eigenwatch.tables.limits import MAX_CELLS, check_cells
from eigenwatch.tables.names import shorten
from eigenwatch.tables.parsing import Parsing

_NULL = msgspec.Raw(b"null")


# These types also bound the nesting. A misspelt key is refused, or "time" would make rows without times.
class _Sample(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    values: Record
    timestamp: Stamp = None


class _Body(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    samples: list[_Sample] | None = None
    tags: msgspec.Raw = _NULL  # for `_names`
    timestamps: list[Stamp] | None = None
    rows: list[tuple[Cell, ...]] | None = None


class _Header(msgspec.Struct, gc=False):
    tags: tuple[str, ...] | None


_OWN_FORM = re.compile(r'\s*\{\s*(\}|"(samples|tags|timestamps|rows)"\s*:\s*(\[|null))')
_BODY = msgspec.json.Decoder(_Body)
_RECORDS = re.compile(r'\s*\{\s*"samples"\s*:\s*\[')
_ROWS = re.compile(r'"rows"\s*:\s*(?=\[)')
_LONG = 20_000  # characters, from which a decoder for the monitor's own tags pays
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

        return read_documents(text, parsing)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidError(f"The JSON cannot be read: {shorten(error, 200)}. {_FORMS}") from None


def _read_own(text: str, parsing: Parsing) -> Table:
    text, numbers = _without_numbers(text)
    known = _decode_for(parsing.known_tags, text) if numbers is None and len(text) > _LONG else None
    sent = known or _BODY.decode(text)
    rows: Rows | None = sent.rows if numbers is None or sent.rows != [] else numbers
    delivered = None
    match sent.samples, _names(bytes(sent.tags)), sent.timestamps:
        case [*samples], None, None if rows is None:
            stamps: list[Stamp] | None = [sample.timestamp for sample in samples]
            if known:
                names, rows = (
                    parsing.known_tags,
                    [astuple(cast(msgspec.Struct, each.values)) for each in samples],
                )
            else:
                names, rows, delivered = align([sample.values for sample in samples], parsing.allowance)
        case None, tuple(names), stamps if rows is not None:
            pass
        case _:
            raise InvalidError(f"The JSON is neither records nor a matrix. {_FORMS}")
    check_rows(names, rows, stamps)
    return read_rows(names, rows, delivered, read_stamps(stamps or [], parsing), parsing)


@cached  # a feed sends the same names with every batch, and a site has many
def _names(written: bytes) -> tuple[str, ...] | None:
    return msgspec.json.decode(b'{"tags":%s}' % written, type=_Header).tags  # so that an error names the key


def _without_numbers(text: str) -> tuple[str, Floats | None]:
    """The text with empty `rows`, and those as a matrix, if they hold nothing but numbers and nulls."""
    if not _RECORDS.match(text) and (found := _ROWS.search(text)):
        start, next_key = found.end(), text.find('"', found.end())
        end = text.rfind("]", start, next_key if next_key > 0 else None) + 1
        written = text[start:end].encode()
        numbers = number_rows(written.replace(b"null", b" " + BLANK + b" ") if b"n" in written else written)
        if numbers is not None:
            return f"{text[:start]}[]{text[end:]}", numbers
    return text, None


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
