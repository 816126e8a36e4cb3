"""Finds the header among the title, export details and units that people keep above a table."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from eigenwatch.domain.errors import InvalidError
from eigenwatch.tables.cells.words import STATES, bare_unit, is_status, is_unit
from eigenwatch.tables.limits import MAX_HEADER_ROWS, check_shape
from eigenwatch.tables.names import quote_all, shorten, tidy, tidy_all
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import Role, role_of
from eigenwatch.tables.times.dates import looks_like_date

TextRow = tuple[str, ...]

_MEASUREMENT = re.compile(r"[-+]?(\d[\d.,\s]*)?[.,]\d+([eE][-+]?\d+)?|\d{9,}|\d\d?:\d\d.*")
_INTEGER = re.compile(r"[-+]?\d+([eE][-+]?\d+)?")
_LONGEST_UNIT = 16


@dataclass(frozen=True, slots=True)
class Header:
    names: TextRow  # empty where a column has none
    units: TextRow
    height: int  # how many rows come before the data


@dataclass(slots=True)
class _Block:
    """Adjacent rows of text, with data (or a detail such as "Exported, 2024-03-01") below."""

    rows: list[TextRow]
    end: int
    follows_blank: bool

    @property
    def width(self) -> int:
        return max(map(_width, self.rows))


def find_header(rows: Iterable[Iterable[str]], parsing: Parsing) -> Header:
    """Reads no more of `rows` than it must."""
    best = None
    for block in _blocks(islice(rows, MAX_HEADER_ROWS)):
        # An equally wide block counts only when it is set apart; otherwise it is text inside the data.
        if best is None or (
            block.width + block.follows_blank > best.width and block.rows[-1] not in best.rows
        ):
            best = block
        if best.width >= 3 and _names_a_time(best.rows[-1]):
            break
    if best is None:
        raise InvalidError("The table has no rows. Send a header row, and at least one row below it.")
    names, units = _names_and_units(best.rows, parsing) if len(best.rows) > 1 else (best.rows[0], ())
    return Header(
        tidy_all(names), tuple(shorten(tidy(bare_unit(unit)).strip("-")) for unit in units), best.end
    )


def _blocks(rows: Iterable[Iterable[str]]) -> Iterator[_Block]:
    block, follows_blank, headed, first = None, False, False, None
    for at, cells in enumerate(rows):
        row = tuple(map(str.strip, cells))
        check_shape(0, len(row))
        if not any(row):
            follows_blank = True
            continue
        if not _is_data(row, headed):
            block = block or _Block([], at, follows_blank)
            block.rows.append(row)
            block.end, headed = at + 1, True
        elif block:
            yield block
            block = None
        first, follows_blank = first or _Block([row], at + 1, False), False
    if block:
        yield block
    if first and not headed:
        yield _numbered_header(first)


def _numbered_header(first: _Block) -> _Block:
    """Without a row of text, the first row must do: unless it is plainly data, like the rest."""
    cells = [cell for cell in first.rows[0] if cell]
    numbers = [cell for cell in cells if _INTEGER.fullmatch(cell)]
    counts_up = numbers in ([str(n + start) for n in range(len(numbers))] for start in (0, 1))
    if any(map(_is_measurement, cells)) or not counts_up:
        raise InvalidError(
            f"The table has no header: its first row is {quote_all(cells, 4)}. Add a row of column names."
        )
    return first


def _is_measurement(cell: str) -> bool:
    return len(cell) < 64 and (looks_like_date(cell) or bool(_MEASUREMENT.fullmatch(cell)))


def _is_data(row: TextRow, is_below_text: bool) -> bool:
    if _is_measurement(row[0]):
        return True
    if role_of(row[0]) is Role.TIME:  # then the tags may well be numbered
        return any(looks_like_date(cell) for cell in row[1:3])
    cells = [cell for cell in row if cell]
    if any(map(_is_measurement, cells)):
        return True
    if not "".join(cells).strip("-") or (not row[0] and any(map(is_unit, set(cells) - {"-"}))):
        return False  # a rule, or units
    integers = sum(bool(_INTEGER.fullmatch(cell)) for cell in cells)
    if integers:  # which may also be a tag's name
        return (is_below_text or 2 * integers >= len(cells)) and not _names_a_time(row)
    return all(is_status(cell) or cell.lower() in STATES for cell in cells)


def _width(row: TextRow) -> int:
    """How many columns a row tells apart. The first is left out, since times often go unnamed."""
    return len(set(row[1:]) - {""})


def _names_a_time(row: TextRow) -> bool:
    return any(role_of(cell) is Role.TIME for cell in row[:3] + row[-1:])


def _is_units(row: TextRow) -> bool:
    # A lone letter is as likely a tag as a unit.
    cells = [cell for cell in row[1:] if len(cell) > 1 or cell == "%"]
    return role_of(row[0]) is Role.UNIT or 2 * sum(map(is_unit, cells)) > len(cells)


def _names_and_units(rows: list[TextRow], parsing: Parsing) -> tuple[TextRow, TextRow]:
    widest = max(map(_width, rows))
    candidates = [row for row in rows if _width(row) > widest / 2 or _names_a_time(row)] or rows
    names = max(
        candidates,
        key=lambda row: (
            _width(row) > 0,
            row is rows[0] or not _is_units(row),
            _names_a_time(row),
            _width(row),
        ),
    )
    below = rows[rows.index(names) + 1 :]
    short = [row for row in below if max(map(len, row[1:] or row)) <= _LONGEST_UNIT]
    units = max(short, key=_is_units, default=())
    if others := [row for row in below if row is not units]:
        parsing.warn(f"Text between the header and the data was left out, such as {quote_all(others[0], 3)}.")
    return names, units
