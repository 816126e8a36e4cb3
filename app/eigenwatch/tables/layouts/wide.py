"""The usual layout: a row per time, a column per tag."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Floats, Table, Times
from eigenwatch.tables.cells.arrays import first_cell, from_numpy, is_number, is_text, to_flags, to_matrix
from eigenwatch.tables.cells.decimals import find_mark
from eigenwatch.tables.cells.quality import blank_bad_readings, find_qualities
from eigenwatch.tables.cells.units import units_in_names
from eigenwatch.tables.cells.values import no_tags, read_values
from eigenwatch.tables.layouts.counters import is_counter, may_count
from eigenwatch.tables.layouts.sheet import Sheet
from eigenwatch.tables.layouts.time_column import is_dated
from eigenwatch.tables.limits import is_site
from eigenwatch.tables.names import fold, quote, quote_all, tag_names
from eigenwatch.tables.parsing import ENOUGH_ROWS, Parsing
from eigenwatch.tables.roles import Role, role_of


def read_wide(sheet: Sheet, free: list[int], times: Times | None, parsing: Parsing) -> Table:
    """`free` are the columns that hold neither the times nor the labels."""
    is_free = set(free)
    qualities = find_qualities(sheet.names, lambda at: sheet[at] if at in is_free else None, parsing)
    positions = usable_columns(sheet, [at for at in free if at not in qualities], times, parsing)
    names = tag_names(tuple([sheet.names[at] for at in positions]), parsing.known_tags)
    tags, values = _read_tags(sheet, dict(zip(positions, names, strict=True)), parsing)
    tags, values = without_counters(sheet, tags, values, times, parsing)
    blank_bad_readings(qualities.values(), tags, values, parsing)

    table = Table(
        tuple(tags.values()), values, times, _delivered(sheet, tags) if parsing.blank_is_absent else None
    )
    parsing.units |= units_in_names(table.tags)
    parsing.units |= {tags[at]: unit for at, unit in enumerate(sheet.units) if unit and at in tags}
    return table


def usable_columns(sheet: Sheet, free: list[int], times: Times | None, parsing: Parsing) -> list[int]:
    """Less those that hold other times, or nothing at all."""
    rows, usable, unusual = len(sheet.columns), [], {*sheet.roles, *sheet.others}
    spare = set(sheet.names if rows >= ENOUGH_ROWS else parsing.dialect.spare_columns)
    for at in free:
        name = sheet.names[at]
        reason = _why_no_tag(sheet, at, times, parsing) if at in unusual else None
        if name in spare and not parsing.knows(name) and sheet[at].null_count == rows and len(free) > 1:
            reason = "is empty"
        if not reason:
            usable.append(at)
        elif name:
            parsing.ignored[name] = reason
    return usable


def _why_no_tag(sheet: Sheet, at: int, times: Times | None, parsing: Parsing) -> str | None:
    name, column = sheet.names[at], sheet[at]
    if is_dated(column):
        return "holds other times"
    if sheet.roles.get(at) is Role.TIME and not parsing.knows(name):
        if times is not None and ENOUGH_ROWS * len(np.unique(times)) <= len(times):
            raise InvalidError(
                f"Column {quote(name)} seems to hold the time of day, but {quote(first_cell(column))} "
                "cannot be read as one. Write it as 09:30:00."
            )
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
    return None


def without_counters(
    sheet: Sheet, tags: dict[int, str], values: Floats, times: Times | None, parsing: Parsing
) -> tuple[dict[int, str], Floats]:
    """`tags` are those of the columns of `values`, by their position in the sheet."""
    settled, asked = set(parsing.dialect.counter_columns), fold(parsing.dialect.value_column or "")
    kept: dict[int, int] = {}
    suspects, roles, counters = set(may_count(values)), sheet.roles, []
    for column, (at, name) in enumerate(tags.items()):
        is_suspect = column in suspects or at in roles or name in settled
        is_last = not kept and column == len(tags) - 1
        may_go = is_suspect and not is_last and not parsing.knows(name) and fold(name) != asked
        # A database's key rises by any amount, but it stands before the times.
        is_key = at == 0 and column in suspects and times is not None and 1 in sheet.others and 1 not in tags
        if may_go and (name in settled or is_counter(name, values[:, column], times, not kept, is_key)):
            counters.append(name)
        else:
            kept[column] = at
    if not counters:
        return tags, values
    parsing.ignored |= dict.fromkeys(counters, "counts the rows or tells the time")
    if new := [name for name in counters if name not in settled and role_of(name) is not Role.COUNTER]:
        parsing.warn(
            f"Columns that only count the rows or tell the time are no tags: {quote_all(new)}. "
            "If one is a measurement, name it in `value_column`."
        )
        parsing.remember("counter_columns", *new)
    return {at: tags[at] for at in kept.values()}, values.take(list(kept), axis=1)


def _read_tags(sheet: Sheet, tags: dict[int, str], parsing: Parsing) -> tuple[dict[int, str], Floats]:
    """The tags, by position, less those that turn out to be text; and their values."""
    if tags and tags.keys().isdisjoint(sheet.others):
        return tags, to_matrix(sheet.columns.select(list(tags)))
    columns = {at: sheet[at] for at in tags}
    texts = [at for at in tags if is_text(columns[at])]
    mark = find_mark([(tags[at], columns[at]) for at in texts], parsing)
    for at in texts:
        try:
            values = read_values(tags[at], columns[at], mark, parsing)
        except InvalidError as refusal:
            if not is_site.get():
                raise
            parsing.unreadable[tags[at]], values = str(refusal), np.full(len(sheet.columns), np.nan)
        if values is None:
            del columns[at]
        else:
            columns[at] = from_numpy(values)
    if not columns:
        raise no_tags(parsing)
    return {at: tags[at] for at in columns}, to_matrix(
        pa.table([*columns.values()], names=[""] * len(columns))
    )


def _delivered(sheet: Sheet, tags: dict[int, str]) -> Flags | None:
    delivered = np.ones((len(sheet.columns), len(tags)), dtype=np.bool_)
    for column, cells in enumerate(sheet[at] for at in tags):
        if is_text(cells) or cells.null_count:
            filled = pc.match_substring_regex(cells, r"\S") if is_text(cells) else cells.is_valid()
            delivered[:, column] = to_flags(filled)
    return None if delivered.all() else delivered
