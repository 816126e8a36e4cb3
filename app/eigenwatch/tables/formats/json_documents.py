"""JSON as other programs write it: flat objects, pandas' frames, and Telegraf's and Ignition's metrics."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from msgspec import Struct, ValidationError, convert
from msgspec.json import Decoder

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Table
from eigenwatch.tables.cells.arrays import from_cells
from eigenwatch.tables.formats.metrics import Metric, Readings, prefix_of, read_metrics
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
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.layouts.feed import find_feed_layout
from eigenwatch.tables.layouts.sheet import typed_sheet
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.times.dates import looks_like_date


class _Telegraf(Struct, gc=False):
    name: str
    fields: Record
    tags: dict[str, str] | None = None
    timestamp: Stamp = None


class _TelegrafBatch(Struct, gc=False):
    metrics: list[_Telegraf]


_DOCUMENTS, _TELEGRAF = Decoder(), (Decoder(_TelegrafBatch | list[_Telegraf]), Decoder(_Telegraf))


def read_documents(text: str, parsing: Parsing) -> Table:
    """Raises msgspec's `DecodeError` on a misfit."""
    if metrics := _telegraf(text):
        return read_metrics(Readings.of(metrics), parsing)
    return _read(_DOCUMENTS.decode_lines(text), parsing)


def _telegraf(text: str) -> list[Metric]:
    """None of them if the text has another form, which mostly shows in its first object."""
    for decoder in _TELEGRAF:
        with suppress(ValidationError):
            return [
                (prefix_of(each.name, *(each.tags or {}).items()), each.fields, each.timestamp)
                for document in decoder.decode_lines(text)
                for each in _within(document)
            ]
    return []


def _within(document: _Telegraf | _TelegrafBatch | list[_Telegraf]) -> list[_Telegraf]:
    if isinstance(document, _TelegrafBatch):
        return document.metrics
    return document if isinstance(document, list) else [document]


def _read(documents: list[Any], parsing: Parsing) -> Table:
    """Several documents, as in JSON Lines, are the items of a list."""
    match documents:
        case [[*items]]:
            documents = items
    match documents:
        case [{"fields": {}} | {"metrics": [*_]} | {"payload": {"metrics": [*_]}}, *_]:
            return read_metrics(Readings.of(list(_ignition({"metrics": documents}))), parsing)
        case [{"schema": {}, "data": [*records]}]:  # orient="table"
            return _read([convert(records, list[Record])], parsing)
        case [{"columns": [*names], "data": [*rows]} as split]:
            frame = tuple(map(str, convert(names, list[str | int]))), convert(rows, list[list[Cell]]), None
            return _read_frame(*frame, convert(split.get("index"), list[Stamp] | None), parsing)
        case [[*first], *_]:  # orient="values"; the names are those that pandas reads it with
            return _read([{"columns": list(range(len(first))), "data": documents}], parsing)
        case [{**nested}] if nested and all(isinstance(inner, dict) for inner in nested.values()):
            return _read_nested(convert(nested, dict[str, Record]), parsing)
    return _read_frame(*align(convert(documents, list[Record]), parsing.allowance), None, parsing)


def _ignition(document: Any, path: str = "", stamp: Any = None) -> Iterator[Metric]:
    match document:
        case {"topic": {**topic}, "payload": payload}:  # from Ignition's cloud injectors
            parts = [topic.get(key) for key in ("groupId", "edgeNodeId", "deviceId")]
            yield from _ignition(payload, "".join(f"{part}/" for part in parts if part))
        case {"metrics": [*metrics]}:
            for metric in metrics:
                yield from _ignition(metric, path, document.get("timestamp"))
        case {"value": dict() | list()}:
            pass  # a data set or a template's definition
        case {"name": str(name), "dataType": _}:
            fields = {name: document.get("value")}
            with suppress(LookupError, TypeError):  # a good quality is mostly left out
                fields["Quality"] = document["properties"]["Quality"]["value"]
            yield path, convert(fields, Record), convert(document.get("timestamp", stamp), Stamp)
        case _:
            raise ValidationError(
                "A metric needs a `name`, and a `dataType` or `fields` of numbers and texts"
            )


def _read_nested(nested: dict[str, Record], parsing: Parsing) -> Table:
    """orient="columns" or "index". The index is the level whose keys are more like times."""
    outer = tuple(nested)
    inner, rows, _ = align(list(nested.values()), parsing.allowance)
    outer_rank, inner_rank = (_likeness_to_times(keys[0] if keys else "") for keys in (outer, inner))
    if not outer_rank + inner_rank:
        raise ValidationError("Objects within an object need times or row numbers as the keys of one level")
    if outer_rank > inner_rank:
        return _read_frame(inner, rows, None, outer, parsing)
    return _read_frame(outer, list(zip(*rows, strict=True)), None, inner, parsing)


def _likeness_to_times(key: str) -> int:
    is_number = key.replace(".", "", 1).isdecimal()
    return 2 if looks_like_date(key) or (is_number and len(key) >= 10) else is_number


def _read_frame(
    names: tuple[str, ...],
    rows: Rows,
    delivered: Flags | None,
    index: Sequence[Stamp] | None,
    parsing: Parsing,
) -> Table:
    """As the same rows would be read from CSV, where pandas writes the index as an unnamed column."""
    check_rows(names, rows, index)
    if delivered is None and (layout := find_feed_layout(names, parsing)):
        at = layout.time
        with suppress(InvalidError):  # such as elapsed time, which needs the closer look
            if (times := read_stamps([row[at] for row in rows], parsing, layout.time_name)) is not None:
                return read_rows(
                    layout.tags, [(*row[:at], *row[at + 1 :]) for row in rows], None, times, parsing
                )
    columns: list[Sequence[Cell]] = list(zip(*rows, strict=True))
    if (
        "index" in names and _likeness_to_times(str(rows[0][names.index("index")])) == 2
    ):  # after reset_index()
        names = tuple("" if name == "index" else name for name in names)
    elif index is not None:
        names, columns = ("", *names), [index, *columns]
    parsing.blank_is_absent |= delivered is not None
    sheet = typed_sheet(pa.table(list(map(from_cells, columns)), names=names), parsing.allowance)
    return read_sheet(sheet, parsing)
