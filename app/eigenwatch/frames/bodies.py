"""A table as a request's body. A data frame becomes Arrow, which the service reads as it would any file."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from eigenwatch.frames.zones import Zone

if TYPE_CHECKING:
    import pyarrow
    from pandas import DataFrame

Table: TypeAlias = "DataFrame | pyarrow.Table | str | PathLike[str]"


class Body(NamedTuple):
    content: bytes
    timezone: str | None = None  # of a frame's times, if they or their column name one
    naive: bool = False  # if the times themselves name none
    row_numbers: Any = None  # a frame's index, if that is of numbers

    def zone(self, otherwise: Callable[[], str | None]) -> Zone:
        """`otherwise` gives the zone in which times without one are read."""
        return Zone.named(self.timezone or otherwise(), self.naive)


def body_of(table: Table, time_column: Any = None) -> Body:
    if isinstance(table, str | PathLike):
        return Body(Path(table).expanduser().read_bytes())
    from eigenwatch.frames import arrow  # slow to load, and the command line has no use for it

    columns = arrow.columns_of(table, time_column)
    if (times := arrow.time_field(columns, time_column)) is None:
        return Body(arrow.serialised(columns), row_numbers=arrow.row_numbers(table))
    timezone = times.type.tz or ("UTC" if "utc" in times.name.lower() else None)
    return Body(arrow.serialised(columns), timezone, times.type.tz is None)
