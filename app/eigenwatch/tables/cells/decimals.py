"""Numbers written as text, with either decimal mark and with or without thousands."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Floats
from eigenwatch.tables.cells.arrays import Column, first_cell, to_flags, to_floats
from eigenwatch.tables.dialect import DecimalMark
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import Parsing

OTHER_MARK: dict[DecimalMark, DecimalMark] = {"point": "comma", "comma": "point"}

_THOUSANDS: dict[DecimalMark, str] = {"point": "[, '’]", "comma": "[. '’]"}
_NUMBER: dict[DecimalMark, str] = {
    mark: rf"^[-+]?(([0-9]+|[1-9][0-9]?[0-9]?({_THOUSANDS[mark]}[0-9]{{3}})+)({sign}[0-9]*)?|{sign}[0-9]+)"
    r"([eE][-+]?[0-9]+)?$"
    for mark, sign in zip(OTHER_MARK, (r"\.", ","), strict=True)
}
_IS_NUMBER = {mark: re.compile(pattern).match for mark, pattern in _NUMBER.items()}
UNIT_SUFFIX = re.compile(r"(?<=\d)\s*([^\d\s.,:'’/+-]\S{0,8})$")
_EITHER_WAY = r"^[-+]?[1-9][0-9]?[0-9]?{}[0-9]{{3}}$"


def is_number(text: str, mark: DecimalMark) -> bool:
    return bool(_IS_NUMBER[mark](text))


def mark_shown_by(cells: Iterable[str]) -> DecimalMark | None:
    """The mark of the first cell that is a number by one mark only: 12,5 is, 1,234 is not."""
    for cell in (UNIT_SUFFIX.sub("", cell) for cell in cells):
        if (point := is_number(cell, "point")) != is_number(cell, "comma"):
            return "point" if point else "comma"
    return None


def remembered_mark(parsing: Parsing) -> DecimalMark | None:
    """The dialect's mark, if the user gave it or it was learnt from a file like this one."""
    return parsing.dialect.decimal if parsing.dialect.delimiter in (None, parsing.delimiter) else None


def settle_mark(mark: DecimalMark, parsing: Parsing) -> None:
    parsing.decimal = mark
    parsing.settle(decimal=mark, delimiter=parsing.delimiter)


def find_mark(columns: Sequence[tuple[str, Column]], parsing: Parsing) -> DecimalMark:
    """The decimal mark of a file's text columns: by their own evidence, or else by the dialect."""
    if parsing.decimal is not None:
        return parsing.decimal
    mark = mark_shown_by(first_cell(column) for _, column in columns)
    doubtful: dict[str, tuple[str, str]] = {}  # by sign: a column, and its cell that reads either way
    for name, column in columns:
        if mark is not None:
            break
        texts = normalize(column.filter(pc.match_substring_regex(column, "[0-9][.,]|[.,][0-9]")))
        mark = mark_shown_by(texts.unique().to_pylist())
        for sign in ".,":
            if cell := first_cell(
                texts.filter(pc.match_substring_regex(texts, _EITHER_WAY.format(f"[{sign}]")))
            ):
                doubtful.setdefault(sign, (name, cell))
    if mark := mark or remembered_mark(parsing):
        settle_mark(mark, parsing)
        return mark
    if "," in doubtful:
        name, cell = doubtful[","]
        raise InvalidError(
            f"In column {quote(name)}, the comma in {quote(cell)} may mark decimals or thousands. "
            "Set `decimal=comma` or `decimal=point`."
        )
    if doubtful and parsing.delimiter == ";":
        parsing.warn(
            f"{quote(doubtful['.'][1])} was read as a decimal. If it is thousands, set `decimal=comma`."
        )
    return "point"


def normalize(texts: Column) -> Column:
    """Without padding, and with plain spaces, digits and minus signs."""
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")
    return pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), r"^([-+]) +([0-9.,])", r"\1\2")


def parse_numbers(texts: Column, mark: DecimalMark) -> tuple[Floats, Column]:
    """The numbers of a column, with NaN for all other cells; and the text of those."""
    if mark == "point":
        with suppress(pa.ArrowInvalid):
            return to_floats(texts.cast(pa.float64())), texts[:0]
    texts = normalize(texts)
    is_numeric = pc.match_substring_regex(texts, _NUMBER[mark])
    values = np.full(len(texts), np.nan)
    values[to_flags(is_numeric)] = _to_floats(texts.filter(is_numeric), mark)
    return values, texts.filter(pc.invert(is_numeric))


def _to_floats(numbers: Column, mark: DecimalMark) -> Floats:
    if pc.any(pc.match_substring_regex(numbers, _THOUSANDS[mark])).as_py():
        numbers = pc.replace_substring_regex(numbers, _THOUSANDS[mark], "")
    if mark == "comma":
        numbers = pc.replace_substring(numbers, ",", ".")
    return to_floats(numbers.cast(pa.float64()))
