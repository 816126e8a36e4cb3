"""Excel workbooks."""

import zlib
from collections.abc import Sequence
from io import BytesIO
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from eigenwatch.domain.errors import InvalidError, UnsupportedFormatError
from eigenwatch.domain.table import Table
from eigenwatch.tables.cells.arrays import from_cells, spell
from eigenwatch.tables.formats.xlsx_extent import measure_sheets
from eigenwatch.tables.layouts import read_sheet
from eigenwatch.tables.layouts.header import find_header
from eigenwatch.tables.layouts.sheet import Sheet, saved_sheet
from eigenwatch.tables.names import quote, shorten
from eigenwatch.tables.parsing import Parsing

_DAMAGE = (
    CalamineError,
    BadZipFile,
    ExpatError,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    ValueError,
)


def read(body: bytes, parsing: Parsing) -> Table:
    return read_sheet(_largest_sheet(body, parsing), parsing)


def _largest_sheet(body: bytes, parsing: Parsing) -> Sheet:
    """Beside the data, a workbook often has a cover or a list of tags."""
    try:
        archive = ZipFile(BytesIO(body))
        # calamine would open these too, and fill whatever extent they claim.
        if any(name.lower().endswith(("content.xml", "workbook.bin")) for name in archive.namelist()):
            raise UnsupportedFormatError("The body is an ods or xlsb workbook. Save it as xlsx or CSV.")
        measured = measure_sheets(archive, parsing.allowance)
        workbook = CalamineWorkbook.from_filelike(BytesIO(body))
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if len(names) > measured:
            raise ValueError("it lists more sheets than it has")
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        rows = largest.to_python(preserve_errors=True, empty_as_none=True)
    except _DAMAGE as error:
        raise InvalidError(
            f"The body cannot be read as a workbook: {shorten(error, 160)}. Save it again as xlsx or CSV."
        ) from None
    if len(names) > 1:
        parsing.warn(
            f"Of the workbook's {len(names)} sheets only the largest, {quote(largest.name)}, was read."
        )

    header = find_header((map(spell, _plain(row)) for row in rows), parsing)
    columns = [from_cells(_plain(cells)) for cells in zip(*rows[header.height :], strict=True)]
    return saved_sheet(header, pa.table(columns, names=[""] * len(columns)), parsing)


def _plain(cells: Sequence[object]) -> Sequence[object]:
    """With errors as the text that Excel shows, such as #N/A."""
    if CellError not in set(map(type, cells)):
        return cells
    return [cell.value if isinstance(cell, CellError) else cell for cell in cells]
