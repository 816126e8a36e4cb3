"""The usual layout: a row per time, a column per tag."""

import re

import numpy as np

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Floats, Table
from eigenwatch.tables.cells.arrays import first_cell, is_number, is_text, to_floats, to_matrix
from eigenwatch.tables.cells.decimals import parse_numbers
from eigenwatch.tables.cells.quality import blank_bad_readings, find_qualities
from eigenwatch.tables.cells.values import filled_cells, read_columns
from eigenwatch.tables.cells.words import is_unit
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.layouts.time_column import is_dated, read_times
from eigenwatch.tables.names import quote, quote_all, tag_names
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import Role

_UNIT_IN_NAME = re.compile(r".+[\[(](.+)[\])]")


def read_wide(sheet: Sheet, time_columns: list[int], label: int | None, parsing: Parsing) -> Table:
    times = read_times(sheet, time_columns, parsing) if time_columns else None
    qualities = find_qualities(sheet.names, lambda at: None if at == label else sheet[at], parsing)
    taken = {*time_columns, *qualities, label}
    for at in sorted({*sheet.roles, *sheet.others} - taken):
        if reason := _why_no_tag(sheet, at, parsing):
            taken.add(at)
            if sheet.names[at]:
                parsing.ignored[sheet.names[at]] = reason

    positions = [at for at in range(len(sheet.names)) if at not in taken]
    names = tag_names(tuple([sheet.names[at] for at in positions]), parsing.known_tags)
    tags, values = _read_tags(sheet, dict(zip(positions, names, strict=True)), parsing)
    blank_bad_readings(qualities.values(), tags, values, parsing)

    table = Table(
        tuple(tags.values()), values, times, _delivered(sheet, tags) if parsing.blank_is_absent else None
    )
    parsing.units |= units_in_names(table.tags)
    parsing.units |= {tags[at]: unit for at, unit in enumerate(sheet.units) if unit and at in tags}
    if times is not None and parsing.ignored and 2 * len(np.unique(times)) <= len(times):
        parsing.warn(
            f"Most times appear more than once, and {quote_all(list(parsing.ignored), 4)} went unused. "
            "Join date and time; or, with a row per reading, call the columns `tag` and `value`."
        )
    return table


def _why_no_tag(sheet: Sheet, at: int, parsing: Parsing) -> str | None:
    name, column, role = sheet.names[at], sheet[at], sheet.roles.get(at)
    if is_dated(column) or (role is Role.TIME and not parsing.knows(name)):
        return "holds other times"
    if not (is_number(column) or is_text(column)):
        return f"holds {quote(column.type)}, not numbers"
    if not name:
        if at > 0 and (cell := first_cell(column)):
            raise InvalidError(
                f"Column {at + 1} has no name, but holds {quote(cell)}. Name it in the header; or, if "
                "numbers with decimal commas fell apart, separate the columns with semicolons."
            )
        return "has no name"
    if role is Role.COUNTER and not parsing.knows(name) and _counts_rows(sheet, at):
        return "counts the rows"
    return None


def _counts_rows(sheet: Sheet, at: int) -> bool:
    """By its values as well as its name, since "N" or "Step" may be a measurement."""
    numbers = to_floats(sheet[at]) if is_number(sheet[at]) else parse_numbers(sheet[at], "point")[0]
    if not ((np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))).all():
        return False
    if re.search("(?i)index|unnamed", sheet.names[at]):  # of a data frame, whose rows may be shuffled
        return True
    steps = np.diff(numbers)
    steps = np.sign(steps) if at == 0 else steps  # a leading counter may skip
    return bool((steps == 1).all() or (steps == -1).all())


def _read_tags(sheet: Sheet, tags: dict[int, str], parsing: Parsing) -> tuple[dict[int, str], Floats]:
    """The tags, by position, less those that turn out to be text; and their values."""
    if tags and tags.keys().isdisjoint(sheet.others):
        return tags, to_matrix(sheet.columns.select(list(tags)))
    positions = list(tags)
    kept, values = read_columns(list(tags.values()), [sheet[at] for at in positions], parsing)
    return {positions[at]: tags[positions[at]] for at in kept}, values


def _delivered(sheet: Sheet, tags: dict[int, str]) -> Flags | None:
    delivered = np.column_stack([filled_cells(sheet[at]) for at in tags])
    return None if delivered.all() else delivered


@cached
def units_in_names(tags: tuple[str, ...]) -> dict[str, str]:
    return {tag: match[1] for tag in tags if (match := _UNIT_IN_NAME.fullmatch(tag)) and is_unit(match[1])}
