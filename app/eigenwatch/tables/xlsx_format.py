"""Excel workbooks."""

import re
import zlib
from collections.abc import Sequence
from io import BytesIO
from xml.etree.ElementTree import ParseError, iterparse
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from eigenwatch.errors import InvalidError
from eigenwatch.tables.arrays import from_cells, spell
from eigenwatch.tables.header import find_header
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.limits import check_shape, check_unpacked
from eigenwatch.tables.names import quote, shorten
from eigenwatch.tables.reading import Reading
from eigenwatch.tables.sheet import Sheet, saved_sheet
from eigenwatch.tables.table import Table

# The addresses of the cells that hold something; an empty one closes itself, as in <c r="A1"/>.
_COLUMN = re.compile(rb"""r(?<=\sr)\s*=\s*["']([A-Za-z]+)[0-9]+["'][^<>]*(?<!/)>""")
_ROW = re.compile(rb"""r(?<=\sr)\s*=\s*["'][A-Za-z]*([0-9]{1,12})["'][^<>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""t\s*=\s*["']s["'][^<>]*>(?:<v>([0-9]{1,9})</v>)?""")  # and its number
_CHUNK_BYTES = 2**22
_DAMAGE = (
    CalamineError,
    BadZipFile,
    ParseError,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    ValueError,
)


def read(body: bytes, reading: Reading) -> Table:
    return read_sheet(_largest_sheet(body, reading), reading)


def _largest_sheet(body: bytes, reading: Reading) -> Sheet:
    """Beside the data, a workbook often has a cover or a list of tags."""
    try:
        _check_size(ZipFile(BytesIO(body)))
        workbook = CalamineWorkbook.from_filelike(BytesIO(body))
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        rows = largest.to_python(preserve_errors=True, empty_as_none=True)
    except _DAMAGE as error:
        raise InvalidError(
            f"The body cannot be read as a workbook: {shorten(error, 160)}. Save it again as xlsx or CSV."
        ) from None
    if len(names) > 1:
        reading.warn(
            f"Of the workbook's {len(names)} sheets only the largest, {quote(largest.name)}, was read."
        )

    header = find_header((map(spell, _plain(row)) for row in rows), reading)
    columns = [from_cells(_plain(cells)) for cells in zip(*rows[header.height :], strict=True)]
    return saved_sheet(header, pa.table(columns, names=[""] * len(columns)), reading)


def _plain(cells: Sequence[object]) -> Sequence[object]:
    """With errors as the text that Excel shows, such as #N/A."""
    if CellError not in set(map(type, cells)):
        return cells
    return [cell.value if isinstance(cell, CellError) else cell for cell in cells]


def _check_size(archive: ZipFile) -> None:
    """A sheet is loaded as a full rectangle, and a shared text is copied into each cell that has it.

    So one far-off cell, or one long text, could take all memory.
    """
    check_unpacked(sum(member.file_size for member in archive.infolist()))
    lengths, text_bytes = _shared_text_lengths(archive), 0
    longest = max(lengths.values(), default=0)
    for member in archive.infolist():
        rows = columns = 0
        chunk = b""
        with archive.open(member) as xml:
            while more := xml.read(_CHUNK_BYTES):
                chunk = chunk[-256:] + more  # an address may straddle two chunks
                rows = max([rows, *map(int, set(_ROW.findall(chunk)))])
                columns = max([columns, *map(_column_number, set(_COLUMN.findall(chunk)))])
                text_bytes += sum(lengths.get(number, longest) for number in _SHARED_TEXT.findall(chunk))
        check_shape(rows, columns)
        check_unpacked(text_bytes)


def _shared_text_lengths(archive: ZipFile) -> dict[bytes, int]:
    """By their numbers, as cells spell them."""
    lengths: dict[bytes, int] = {}
    for member in archive.infolist():
        if member.filename.lower().endswith("sharedstrings.xml"):
            with archive.open(member) as xml:
                texts = (element for _, element in iterparse(xml) if element.tag.rpartition("}")[2] == "si")
                for number, text in enumerate(texts):
                    lengths[b"%d" % number] = len("".join(text.itertext()).encode())
                    text.clear()
    return lengths


def _column_number(letters: bytes) -> int:
    """A is 1, AA is 27."""
    return sum(
        (letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper()[:8]))
    )
