"""What most feeds send: one time column, and tags that hold plain numbers.

Such a header leaves nothing to find out, and finding out would cost more than scoring a hundred samples.
"""

from typing import NamedTuple

import pyarrow as pa

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import EigenwatchError
from eigenwatch.domain.table import Floats, Table
from eigenwatch.tables.cells.units import units_in_names
from eigenwatch.tables.cells.values import drop_infinities
from eigenwatch.tables.layouts.time_column import is_dated, read_time_column
from eigenwatch.tables.limits import is_site
from eigenwatch.tables.names import fold, fold_all, tag_names, tidy_all
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.roles import Role, quality_owners, roles_of

MOST_NAME_BYTES = 500  # for each of the monitor's tags; a longer header is not remembered


class FeedLayout(NamedTuple):
    time: int  # the column's position
    time_name: str
    tags: tuple[str, ...]  # of the other columns


def find_feed_layout(names: tuple[str, ...], parsing: Parsing) -> FeedLayout | None:
    """None where a name, or an option, calls for a closer look."""
    if parsing.label is not None or parsing.blank_is_absent or not parsing.known_tags:
        return None
    if len(names) > 2 * len(parsing.known_tags) + 10 and not is_site.get():  # and not worth remembering
        return None
    dialect = parsing.dialect
    aside = (*dialect.counter_columns, *dialect.clock_columns, *dialect.series_columns, dialect.tag_column)
    return _layout_of(names, parsing.known_tags, dialect.time_column, aside)


@cached
def _layout_of(
    written: tuple[str, ...], known: tuple[str, ...], wanted: str | None, aside: tuple[str | None, ...]
) -> FeedLayout | None:
    try:
        names = tidy_all(written)
        roles = {at: role for at, role in roles_of(names).items() if fold(names[at]) not in fold_all(known)}
        if list(roles.values()) != [Role.TIME] or quality_owners(names) or set(aside) & set(names):
            return None
        (time,) = roles
        tags = tag_names(names[:time] + names[time + 1 :], known)
    except EigenwatchError:
        return None
    return FeedLayout(time, names[time], tags) if tags and wanted in (None, names[time]) else None


def feed_table(cells: pa.Array, values: Floats, layout: FeedLayout, parsing: Parsing) -> Table | None:
    """None unless the time column's `cells` are all dates."""
    stamps = pa.chunked_array([cells])
    if not len(stamps) or stamps.null_count or not is_dated(stamps):
        return None
    try:
        times = read_time_column(layout.time_name, stamps, parsing)
    except EigenwatchError:  # such as a row of totals, which is no fault
        return None
    if times is None:
        return None
    drop_infinities(layout.tags, values, parsing)
    parsing.units |= units_in_names(layout.tags)
    return Table(layout.tags, values, times)
