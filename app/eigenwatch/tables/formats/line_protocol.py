"""InfluxDB's line protocol: `measurement,tag=value field=1.5,other=2i 1715677200000000000`.

Separators that are escaped or within a text are first masked by bytes that UTF-8 never has. Arrow can then
split all lines at once, and only the distinct names and texts are read one by one.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Indices, Table
from eigenwatch.tables.cells.arrays import from_numpy
from eigenwatch.tables.cells.values import drop_infinities
from eigenwatch.tables.formats.metrics import Readings, distinct, prefix_of, read_metrics
from eigenwatch.tables.formats.records import Cell
from eigenwatch.tables.formats.text import decode
from eigenwatch.tables.limits import check_cells
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import Parsing

T = TypeVar("T")
Require = Callable[[Flags], None]  # refuses the line of the first item that is not sound

_SEPARATORS, _MASKS = b'\\,= "\n\r\t\v\f', bytes(range(0xF6, 0x100))
_MASK, _UNMASK = bytes.maketrans(_SEPARATORS, _MASKS), bytes.maketrans(_MASKS, _SEPARATORS)
_MASKED_BREAK = b"\n".translate(_MASK)
_QUOTED = re.compile(rb'="([^"]*+)"(?![^,\s])')

# Every repeat is possessive, so that the time goes by the length of the text.
_KEY = re.compile(r"(?:[^\\,= \n]++|\\.)++")
_TAG = re.compile(rf",({_KEY.pattern})=({_KEY.pattern})")
_SERIES = re.compile(rf"((?:[^\\, \n]++|\\.)++)((?:{_TAG.pattern})*+)")
_TEXT, _FLAG = re.compile(r'"((?:[^\\"]++|\\[\s\S])*+)"'), re.compile("(?i)(true|t)|false|f")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[iu]?$"
_ESCAPED_IN_NAME, _ESCAPED_IN_TEXT = re.compile(r"\\([,= \\])"), re.compile(r'\\(["\\])')


def read(body: bytes, parsing: Parsing) -> Table:
    check_cells(body.count(b"="))
    parsing.allowance.check_shape(body.count(b"\n"), 1)
    table = read_metrics(_readings(_masked(decode(body, parsing.encoding).encode())), parsing)
    drop_infinities(table.tags, table.values, parsing)  # such as 1e999
    return table


def _masked(text: bytes) -> bytes:
    if b"\\" in text:
        text = text.replace(b"\\\\", b"\\\\".translate(_MASK))
        for escaped in (b",", b"=", b" ", b'"'):
            text = text.replace(b"\\" + escaped, b"\\" + escaped.translate(_MASK))
    parts = _QUOTED.split(text) if b'"' in text else [text]
    parts[1::2] = map(cache(lambda inner: b'="%s"' % inner.translate(_MASK)), parts[1::2])
    return b"".join(parts)


def _readings(text: bytes) -> Readings:
    ends = pa.py_buffer(np.array([0, len(text)], np.int32))
    whole = pa.Array.from_buffers(pa.string(), 1, [None, ends, pa.py_buffer(text)])
    lines = pc.ascii_trim_whitespace(pc.split_pattern(whole, "\n").values)
    # A comment in which a text has swallowed other lines is kept, to be refused.
    is_note = _matches(lines, rb"^(#[^%s]*)?$" % _MASKED_BREAK)
    numbers = np.flatnonzero(~is_note)

    def require(line_at: Indices, sound: Flags) -> None:
        if not sound.all():
            raise _unreadable(text, int(line_at[sound.argmin()]))

    words = pc.ascii_split_whitespace(lines.take(from_numpy(numbers)))
    of_line, lengths = partial(require, numbers), _lengths(words)
    of_line((lengths == 2) | (lengths == 3))
    timed, stamps = lengths == 3, np.empty(len(numbers), object)
    written = pc.list_slice(words, 2).flatten()
    require(numbers[timed], _flags(pc.ascii_is_decimal(written)))
    stamps[timed] = np.from_dlpack(written.cast(pa.float64()))

    fields = pc.split_pattern(_element(words, 1), ",")
    metric_at = np.arange(len(numbers)).repeat(_lengths(fields))
    pairs, of_field = pc.split_pattern(fields.values, "="), partial(require, numbers[metric_at])
    of_field(_lengths(pairs) == 2)
    values, cells = _element(pairs, 1), np.empty(len(pairs), object)
    is_number = _matches(values, _NUMBER)
    plain, others = (values.take(from_numpy(np.flatnonzero(each))) for each in (is_number, ~is_number))
    cells[is_number] = np.from_dlpack(pc.ascii_rtrim(plain, "iu").cast(pa.float64()))
    said, said_at = _distinct(others, _cell, partial(require, numbers[metric_at[~is_number]]))
    cells[~is_number] = np.array(said, object)[said_at]
    prefixes = _distinct(_element(words, 0), _prefix, of_line)
    return Readings(
        stamps.tolist(), *prefixes, *_distinct(_element(pairs, 0), _key, of_field), metric_at, cells
    )


def _matches(texts: pa.Array, pattern: str | bytes) -> Flags:
    return _flags(pc.match_substring_regex(texts.view(pa.binary()), pattern))


def _flags(found: pa.Array) -> Flags:
    bits = np.frombuffer(found.buffers()[1] or b"", np.uint8)
    return np.unpackbits(bits, count=len(found), bitorder="little").view(np.bool_)


def _lengths(lists: pa.ListArray) -> Any:
    return np.diff(np.from_dlpack(lists.offsets))


def _element(lists: pa.ListArray, at: int) -> pa.Array:
    return lists.values.take(from_numpy(np.from_dlpack(lists.offsets)[:-1].astype(np.intp) + at))


def _distinct(texts: pa.Array, read: Callable[[str], T | None], require: Require) -> tuple[list[T], Indices]:
    """What each distinct text means, and each text's position among those."""
    written, positions = distinct(texts.view(pa.binary()))
    meant = [read(text.translate(_UNMASK).decode()) for text in written]
    require(np.array([each is not None for each in meant], np.bool_)[positions])
    return [each for each in meant if each is not None], positions


@cached  # a collector sends the same series with every batch
def _prefix(series: str) -> str | None:
    found = None if series.startswith("#") else _SERIES.fullmatch(series)
    return _unescape(prefix_of(found[1], *_TAG.findall(found[2]))) if found else None


@cached
def _key(key: str) -> str | None:
    return _unescape(key) if _KEY.fullmatch(key) else None


def _unescape(name: str) -> str:
    return "".join(_ESCAPED_IN_NAME.split(name))


def _cell(value: str) -> Cell:
    if text := _TEXT.fullmatch(value):
        return "".join(_ESCAPED_IN_TEXT.split(text[1]))
    return bool(flag[1]) if (flag := _FLAG.fullmatch(value)) else None


def _unreadable(text: bytes, at: int) -> InvalidError:
    *above, line = text.split(b"\n", at + 1)[: at + 1]
    number = at + 1 + sum(each.count(_MASKED_BREAK) for each in above)
    written = line.translate(_UNMASK).decode().strip()
    return InvalidError(
        f"Line {number:,} cannot be read as line protocol: {quote(written)}. "
        'Write `measurement,tag=value field=1.5,state="on" 1715677200`, with a backslash before each '
        "space, comma or equals sign in a name."
    )
