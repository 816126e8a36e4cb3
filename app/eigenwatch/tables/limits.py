"""How large a table may be. Readers ask before they allocate."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from eigenwatch.domain.errors import TooLargeError

MAX_ROWS = 20_000_000
MAX_TAGS = 10_000
MAX_SITE_TAGS = 250_000
MAX_CELLS = 100_000_000  # 800 MB as a matrix
MAX_NAME_LENGTH = 256
MAX_HEADER_ROWS = 200  # how far down a header is looked for
MAX_UNPACKED_BYTES = 2**31  # of a compressed Arrow, Parquet or xlsx body

# What a body may become, in proportion to its size. Measurements do not pack nearly so tightly.
_FREE_CELLS, _CELLS_PER_BYTE = 1_000_000, 100
_FREE_BYTES, _BYTES_PER_BYTE = 2**24, 1000
_CELLS_PER_ROW_READ, _CELLS_PER_ROW_SCORED = 10, 50  # what even the narrowest row costs

is_site = ContextVar("is_site", default=False)


@contextmanager
def for_site() -> Iterator[None]:
    """The table read in this block is a whole site's: far wider than a unit's, and scored only in parts."""
    token = is_site.set(True)
    try:
        yield
    finally:
        is_site.reset(token)


def check_shape(rows: int, columns: int) -> None:
    most, fewer = (
        (MAX_SITE_TAGS, "Send it in parts") if is_site.get() else (MAX_TAGS, "Send the tags of one unit only")
    )
    if columns > most:
        raise TooLargeError(f"The table has {columns:,} columns; the limit is {most:,}. {fewer}.")
    if rows > MAX_ROWS:
        raise TooLargeError(f"The table has {rows:,} rows; the limit is {MAX_ROWS:,}. Send a shorter period.")
    check_cells(rows * columns)


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise TooLargeError(
            f"The table has {cells:,} cells; the limit is {MAX_CELLS:,}. Send a shorter period or fewer tags."
        )


class Allowance(NamedTuple):
    """The limits for one body: a small one may not cost what a large one does."""

    body_bytes: int

    def check_shape(self, rows: int, columns: int) -> None:
        """Of any table on the way."""
        check_shape(rows, columns)
        self._check_proportion(rows, columns, _CELLS_PER_ROW_READ)

    def check_samples(self, rows: int, tags: int) -> None:
        """Of the table that comes out, at the width at which it will be scored."""
        if is_site.get():
            return
        check_cells(rows * tags)
        self._check_proportion(rows, tags, _CELLS_PER_ROW_SCORED)

    def check_unpacked(self, size: int, effort: int = 1) -> None:
        """`effort` is how many times more these bytes cost to read than an array's."""
        most = min((_FREE_BYTES + _BYTES_PER_BYTE * self.body_bytes) // effort, MAX_UNPACKED_BYTES)
        if size > most:
            raise TooLargeError(
                f"The file unpacks to {size:,} bytes; the limit for one of {self.body_bytes:,} is {most:,}. "
                "Delete stray cells far from the data, or send a shorter period, fewer tags or CSV."
            )

    def _check_proportion(self, rows: int, columns: int, least_width: int) -> None:
        most = (_FREE_CELLS + _CELLS_PER_BYTE * self.body_bytes) // max(columns, least_width)
        if rows > most:
            raise TooLargeError(
                f"A body of {self.body_bytes:,} bytes may make {most:,} rows of {columns:,} cells, and this "
                f"one makes {rows:,}. Leave out empty rows and stray cells, or send it in parts or as CSV "
                "with a column per tag."
            )
