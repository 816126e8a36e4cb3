"""InfluxDB's line protocol: `measurement,tag=value field=1.5,other=2i 1715677200000000000`."""

import re
from functools import cache

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.values import drop_infinities
from eigenwatch.tables.formats.metrics import Metric, prefix_of, read_metrics
from eigenwatch.tables.formats.records import Cell, Record
from eigenwatch.tables.formats.text import decode
from eigenwatch.tables.limits import check_cells
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import Parsing

# Every repeat is possessive, so that the time goes by the length of the text.
_MEASUREMENT = r"(?:[^\\, \n]++|\\.)++"
_KEY = r"(?:[^\\,= \n]++|\\.)++"
_TEXT = r'"(?:[^\\"]++|\\[\s\S])*+"'
_FIELDS = rf'(?:[^\\"\s]++|\\.|(?<==){_TEXT}|")++'
_METRIC = rf"({_MEASUREMENT})((?:,{_KEY}={_KEY})*+) ++({_FIELDS})(?: ++(-?[0-9]++))?+[ \t\r]*+$"
_LINE = re.compile(rf"(?=\S)(?:#.*|{_METRIC}|(.+))", re.MULTILINE)
_TAG = re.compile(rf",({_KEY})=({_KEY})")
# What is no field matches the last branch, and fails as a number.
_FIELD = re.compile(rf"({_KEY})=(?:([-+.0-9eE]++)[iu]?+|({_TEXT}|(?i:true|t|false|f)))(?:,(?=.)|\Z)|[\s\S]+")
_ESCAPED_IN_NAME, _ESCAPED_IN_TEXT = re.compile(r"\\([,= \\])"), re.compile(r'\\(["\\])')


def read(body: bytes, parsing: Parsing) -> Table:
    check_cells(body.count(b"="))
    text, prefix = decode(body, parsing.encoding), cache(_prefix)
    metrics: list[Metric] = []
    for line in _LINE.finditer(text):
        measurement, tags, fields, stamp, unreadable = line.groups()
        try:
            if fields or unreadable:
                cells = _fields(fields or " ")
                metrics.append((prefix(measurement, tags), cells, stamp and float(stamp)))
        except ValueError:
            number = text.count("\n", 0, line.start()) + 1
            raise InvalidError(
                f"Line {number:,} cannot be read as line protocol: {quote(line[0])}. Write "
                '`measurement,tag=value field=1.5,state="on" 1715677200`, with a backslash before each '
                "space, comma or equals sign in a name."
            ) from None
    table = read_metrics(metrics, parsing)
    drop_infinities(table.tags, table.values, parsing)  # such as 1e999
    return table


def _prefix(measurement: str, tags: str) -> str:
    return _unescape(prefix_of(measurement, dict(_TAG.findall(tags))))


def _fields(written: str) -> Record:
    cells = {key: _cell(other) if other else float(number) for key, number, other in _FIELD.findall(written)}
    return {_unescape(key): cell for key, cell in cells.items()} if "\\" in written else cells


def _unescape(name: str) -> str:
    return "".join(_ESCAPED_IN_NAME.split(name))


def _cell(text: str) -> Cell:
    return "".join(_ESCAPED_IN_TEXT.split(text[1:-1])) if text[0] == '"' else text[0] in "tT"
