"""Excel workbooks, old and new."""

import pickle
import re
import subprocess
import sys
import zlib
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from eigenwatch.domain.errors import InvalidError, TooLargeError
from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.arrays import from_cells, spell
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.layouts.header import find_header
from eigenwatch.tables.layouts.sheet import saved_sheet
from eigenwatch.tables.names import quote, shorten
from eigenwatch.tables.parsing import Parsing

_EFFORT = 10  # of reading XML, or a cell that becomes a Python object
_FREE_MEMORY, _MEMORY_PER_BYTE = 2**28, 200
# In an xls file, the record Date1904 and the start of CalcPrecision, which always follows it.
_FROM_1904 = re.compile(rb"""date1904\s*=\s*["'](1|true)|\x22\0\x02\0\x01\0\x0e\0\x02\0""")


def read(body: bytes, parsing: Parsing) -> Table:
    try:
        parsing.days_from_1904 = bool(_FROM_1904.search(_properties(body, parsing)))
        count, name, rows = _largest_sheet(body, parsing)
    except (BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, ValueError) as error:
        raise InvalidError(
            f"The body cannot be read as a workbook: {shorten(error, 160)}. Save it again as xlsx or CSV."
        ) from None
    if count > 1:  # beside the data, a workbook often has a cover or a list of tags
        parsing.warn(f"Of the workbook's {count} sheets only the largest, {quote(name)}, was read.")
    parsing.allowance.check_unpacked(8 * sum(map(len, rows)), _EFFORT)
    header = find_header((map(spell, row) for row in rows), parsing)
    columns = [from_cells(cells) for cells in zip(*rows[header.height :], strict=True)]
    del rows
    return read_sheet(saved_sheet(header, pa.table(columns, names=[""] * len(columns)), parsing), parsing)


def _properties(body: bytes, parsing: Parsing) -> bytes:
    if not body.startswith(b"PK"):
        return body
    archive = ZipFile(BytesIO(body))
    parsing.allowance.check_unpacked(sum(member.file_size for member in archive.infolist()), _EFFORT)
    return archive.read("xl/workbook.xml")


def _largest_sheet(body: bytes, parsing: Parsing) -> tuple[int, str, list[list[object]]]:
    """How many sheets there are, and the name and rows of the largest."""
    program, memory = (
        Path(__file__).with_name("excel_cells.py"),
        _FREE_MEMORY + _MEMORY_PER_BYTE * len(body),
    )
    run = subprocess.run([sys.executable, "-P", program, str(memory)], input=body, capture_output=True)
    if run.returncode < 0 or re.search(b"MemoryError|Cell limit", run.stderr):
        raise TooLargeError(
            "The workbook has too many cells. Delete stray ones far from the data, or send CSV."
        )
    if run.returncode:
        raise ValueError(run.stderr.decode(errors="replace").strip().rpartition("\n")[2].partition(": ")[2])
    parsing.allowance.check_unpacked(len(run.stdout))
    count, name, rows = pickle.loads(run.stdout)
    return count, name, rows
