"""How large a table may be. Readers ask before they allocate."""

from eigenwatch.errors import TooLargeError

MAX_ROWS = 20_000_000
MAX_TAGS = 10_000
MAX_CELLS = 100_000_000  # 800 MB as a matrix
MAX_NAME_LENGTH = 256
MAX_HEADER_ROWS = 200  # how far down a header is looked for
MAX_UNPACKED_BYTES = 2**31  # of a compressed Arrow, Parquet or xlsx body


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_TAGS:
        raise TooLargeError(
            f"The table has {columns:,} columns; the limit is {MAX_TAGS:,}. Send the tags of one unit only."
        )
    if rows > MAX_ROWS:
        raise TooLargeError(f"The table has {rows:,} rows; the limit is {MAX_ROWS:,}. Send a shorter period.")
    check_cells(rows * columns)


def check_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise TooLargeError(
            f"The table has {cells:,} cells; the limit is {MAX_CELLS:,}. Send a shorter period or fewer tags."
        )


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(
            f"The file unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}. "
            "Send a shorter period or fewer tags."
        )
